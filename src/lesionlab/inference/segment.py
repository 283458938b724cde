"""Outlining images, by a model or by an algorithm that needs none."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypedDict, Unpack, overload

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath, check_writable, csv_writer
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, silent
from lesionlab.images.decode import Decoded, read_image
from lesionlab.images.geometry import resize
from lesionlab.images.sources import Images, Pixels, as_images, is_path
from lesionlab.inference.analysis import JOURNAL
from lesionlab.inference.analyzer import save_mask
from lesionlab.inference.batch.outputs import images_in_table, plan_items
from lesionlab.inference.batch.runner import Batch, Item
from lesionlab.inference.in_memory import one_or_many, results_in_memory
from lesionlab.inference.result import Result, Results
from lesionlab.model.model import Model, as_model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.registry import all_steps
from lesionlab.pipeline.runner import run_steps, sample_of
from lesionlab.segmentation.outline import fill_outline, largest_outline, trace_outline


def algorithms() -> list[str]:
    """The steps that find a lesion or the skin without training."""
    steps = (kind() for kind in all_steps().values())
    return [
        s.name for s in steps if s.provides() & {"mask", "region"} and not (s.fitted or s.needs())
    ]


@dataclass(frozen=True)
class Segmenter:
    algorithm: str | None
    model: Model | None
    stored_frame: bool = False

    @classmethod
    def of(
        cls, algorithm: str | None, model: Model | AnyPath | None, stored_frame: bool = False
    ) -> Segmenter:
        if algorithm is None:
            loaded = as_model(model)
            if "mask" not in loaded.recipe.provides():
                raise LesionlabError(
                    f"{loaded.name} draws no outlines; train it with masks, or use --algorithm."
                )
            return cls(None, loaded, stored_frame)
        if model is not None:
            raise LesionlabError("Give --algorithm or --model, not both.")
        if algorithm not in algorithms():
            raise LesionlabError(
                f"There is no algorithm {algorithm!r}; choose from {some(algorithms(), 20)}."
            )
        return cls(algorithm, None, stored_frame)

    @cached_property
    def recipe(self) -> Recipe:
        if self.model:
            return self.model.recipe
        from lesionlab.pipeline.building import run_alone  # Pydantic would slow a model's start

        return run_alone(all_steps()[str(self.algorithm)])

    def __call__(self, item: Item) -> Result:
        return self.outline(
            item.name, read_image(item.path, self.recipe.input_size()), item.mask_out
        )

    def outline(self, name: str, decoded: Decoded, mask_out: str = "") -> Result:
        sample = sample_of(decoded)
        if self.model:
            self.model.run(sample)
        else:
            run_steps((step.start({}) for step in self.recipe.steps), sample)
        result = Result(name, reason="; ".join(sample.notes), size=decoded.size)
        if sample.mask is None and sample.region is not None:  # skin may come in several pieces
            mask = resize(sample.region, decoded.size)
            result.outline = largest_outline(mask)
        else:
            assert sample.mask is not None
            result.outline = trace_outline(sample.mask, decoded.size)
            mask = fill_outline(result.outline, decoded.size)
        if sample.lesion_free:
            result.reason = "; ".join([*sample.notes, "the mask is empty"])
        elif result.outline is None:
            result.status, result.reason = "unsuitable", "no lesion was found, so the mask is empty"
        elif not sample.sees_lesion:
            result.reason = "no clear lesion was found; this is the likeliest region"
        if mask_out:
            save_mask(result, mask, mask_out, decoded.orientation if self.stored_frame else 1)
        return result


class SegmentOptions(TypedDict, total=False):
    model: Model | AnyPath | None
    out: AnyPath | None
    stored_frame: bool
    workers: int | None
    scheduler: str | None
    progress: Progress


# Arrays and text are iterable too; the first match counts.
@overload
def segment(  # type: ignore[overload-overlap]
    source: Pixels, algorithm: str | None = None, **options: Unpack[SegmentOptions]
) -> Result: ...
@overload
def segment(  # type: ignore[overload-overlap]
    source: AnyPath, algorithm: str | None = None, **options: Unpack[SegmentOptions]
) -> Result | Results: ...
@overload
def segment(
    source: Images, algorithm: str | None = None, **options: Unpack[SegmentOptions]
) -> Results: ...
def segment(
    source: AnyPath | Pixels | Images,
    algorithm: str | None = None,
    *,
    model: Model | AnyPath | None = None,
    out: AnyPath | None = None,
    stored_frame: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Result | Results:
    """Outline the lesion in images, without scoring them.

    Parameters
    ----------
    source
        A file, a folder, an RGB array or a Pillow image, or a list of those.
    algorithm
        `otsu`, `borders`, `grabcut`, `neutrosophic`, `skin` or a step of your own. Without one,
        `model` draws the outline.
    out
        A folder for `masks/` and `results.csv`.
    model, stored_frame, workers, scheduler, progress
        As for `analyze`.

    Returns
    -------
    Result | Results
        A `Result` for one file or image, and `Results` for a folder or list. Each has its `mask`.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.full((256, 256, 3), 200, np.uint8)
    >>> image[100:150, 100:150] = 60
    >>> bool(segment(image, "otsu").mask[125, 125])
    True
    """
    images = as_images(source)
    paths = [image for image in images if is_path(image)]
    if len(paths) == len(images):
        return one_or_many(
            source,
            segmenting(
                paths,
                algorithm,
                model=model,
                out=out,
                stored_frame=stored_frame,
                workers=workers,
                scheduler=scheduler,
                progress=progress,
            ),
        )
    if out or scheduler:
        raise LesionlabError("`out` and `scheduler` need files; save the images first.")
    task = Segmenter.of(algorithm, model)
    return one_or_many(
        source, results_in_memory(images, task.outline, task.recipe.input_size(), workers)
    )


def segmenting(
    paths: list[AnyPath],
    algorithm: str | None = None,
    *,
    model: Model | AnyPath | None = None,
    out: AnyPath | None = None,
    stored_frame: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[Result]:
    """Stream results. With `out`, write `masks/` and `results.csv` there."""
    task, batch = Segmenter.of(algorithm, model, stored_frame), Batch(workers, scheduler, progress)
    if out is None:
        yield from batch.run(task, plan_items(paths))
        return
    check_writable(folder := Path(out), folder=True)
    items = plan_items(paths, folder, masks=True)
    settings = f"segment {task.recipe.identity()} {task.model and task.model.digest} {stored_frame}"
    table = folder / "results.csv"
    outputs = Outputs("segment", [table], paths, sources_of=images_in_table)
    with outputs.writing(), csv_writer(table, ["image", "status", "reason", "mask"]) as write:
        for result in batch.run(task, items, folder / JOURNAL, settings):
            write(result.row(folder))
            yield result
