"""Analysing files, folders and images in memory."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack, overload

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.progress import Progress, silent
from lesionlab.images.decode import Decoded
from lesionlab.images.sources import Images, Pixels, as_images, is_path
from lesionlab.inference.analysis import Analysis
from lesionlab.inference.in_memory import one_or_many, results_in_memory
from lesionlab.inference.result import Result, Results
from lesionlab.model.model import Model

if TYPE_CHECKING:
    from lesionlab.datasets.frames import Table


class AnalyzeOptions(TypedDict, total=False):
    out: AnyPath | None
    table: "Table | None"
    inputs: Mapping[str, object] | None
    prior: AnyPath | Mapping[str, float]
    classes: Sequence[str] | None
    input_check: bool
    scores_only: bool
    mm_per_pixel: float | None
    masks: AnyPath | None
    views: int
    stages: bool
    stored_frame: bool
    isic_submission: bool
    device: str
    workers: int | None
    scheduler: str | None
    progress: Progress


# Arrays and text are iterable too; the first match counts.
@overload
def analyze(  # type: ignore[overload-overlap]
    source: Pixels, model: Model | AnyPath | None = None, **options: Unpack[AnalyzeOptions]
) -> Result: ...
@overload
def analyze(  # type: ignore[overload-overlap]
    source: AnyPath, model: Model | AnyPath | None = None, **options: Unpack[AnalyzeOptions]
) -> Result | Results: ...
@overload
def analyze(
    source: Images, model: Model | AnyPath | None = None, **options: Unpack[AnalyzeOptions]
) -> Results: ...
def analyze(
    source: AnyPath | Pixels | Images,
    model: Model | AnyPath | None = None,
    *,
    out: AnyPath | None = None,
    table: "Table | None" = None,
    inputs: Mapping[str, object] | None = None,
    prior: AnyPath | Mapping[str, float] = "equal",
    classes: Sequence[str] | None = None,
    input_check: bool = True,
    scores_only: bool = False,
    mm_per_pixel: float | None = None,
    masks: AnyPath | None = None,
    views: int = 1,
    stages: bool = False,
    stored_frame: bool = False,
    isic_submission: bool = False,
    device: str = "cpu",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Result | Results:
    """Outline, measure and score images.

    Parameters
    ----------
    source
        A file, a folder, an RGB array or a Pillow image, or a list of those.
    model
        A model or its path. The default is the bundled model.
    out
        A folder for `results.csv`, `masks/` and `report.html`. The same call resumes there.
    table
        A table or DataFrame that gives each image's `lesion_id` and inputs, such as the age. The
        photos of each lesion are then also judged together, in `lesions.csv` and `Results.lesions`.
    inputs
        The same inputs for every image instead, such as `{"age": 61, "sex": "female"}`.
    prior
        `equal`, `training`, a table, or a share for each class. It reweights the scores.
    classes
        Score among these classes only. Like `prior`, this never changes the flag.
    input_check
        Whether to refuse what the model cannot judge.
    scores_only
        Skip outlines, measurements and the report.
    mm_per_pixel
        The scale, for measurements in millimetres.
    masks
        A folder of your own outlines to measure.
    views
        Average 1, 2, 4 or 8 flips and turns.
    stages
        Keep every intermediate picture.
    stored_frame
        Write masks as the pixels are stored, ignoring the EXIF turn.
    isic_submission
        Also write the ISIC challenge's table, and masks of refused images.
    device
        `cpu`, or `cuda` with `onnxruntime-gpu`.
    workers
        How many images to work on at once. The default is one for each core.
    scheduler
        The address of a Dask scheduler whose workers should do the work.
    progress
        Called with the phase, the share that is done and a detail.

    Returns
    -------
    Result | Results
        A `Result` for one file or image, and `Results` for a folder or list.

    Examples
    --------
    >>> import numpy as np
    >>> analyze(np.zeros((300, 400, 3), np.uint8)).reason
    'the frame is blank'
    """
    images = as_images(source)
    paths = [image for image in images if is_path(image)]
    in_memory = len(paths) < len(images)
    if in_memory and (out or masks or scheduler or table is not None):
        raise LesionlabError(
            "`out`, `table`, `masks` and `scheduler` need files; save the images first."
        )
    analysis = Analysis(
        [] if in_memory else paths,
        model,
        out=out,
        table=table,
        inputs=inputs,
        prior=prior,
        classes=classes,
        input_check=input_check,
        scores_only=scores_only,
        mm_per_pixel=mm_per_pixel,
        masks=masks,
        views=views,
        stages=stages,
        stored_frame=stored_frame,
        isic_submission=isic_submission,
        device=device,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
    )
    if not in_memory:
        found = one_or_many(source, analysis)
        if isinstance(found, Results) and analysis.lesions:
            found.lesions = list(analysis.lesions.rows())
        return found

    def run(name: str, decoded: Decoded) -> Result:
        return analysis.analyzer.analyze(name, decoded, metadata=analysis.metadata)[0]

    size = analysis.analyzer.model.recipe.input_size()
    return one_or_many(source, results_in_memory(images, run, size, workers))
