"""Refitting a model's calibration and flag on a clinic's own images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lesionlab.core.errors import LesionlabError, UnreadableImageError, some
from lesionlab.core.files import AnyPath, folders_of
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, log, silent, tracked
from lesionlab.core.traits import as_names, columns_for
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.frames import Table
from lesionlab.datasets.label_sets import label_indices
from lesionlab.datasets.loading import as_dataset
from lesionlab.datasets.public import credits
from lesionlab.datasets.rows import Row, rows_of
from lesionlab.images.decode import read_image
from lesionlab.images.fingerprint import fingerprint
from lesionlab.model.file import check_model_name
from lesionlab.model.model import Model, as_model
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.runner import sample_of
from lesionlab.training.finishing import licence_of, merged_credits
from lesionlab.training.held_out import HeldOut
from lesionlab.training.inputs.choosing import check_inputs
from lesionlab.training.inputs.fitting import InputTable
from lesionlab.training.leakage import known_patients, marks_to_store, seen_rows
from lesionlab.training.operating_point import plan_flag, set_operating_point


def calibrate(
    data: Dataset | Table,
    model: Model | AnyPath | None = None,
    *,
    out: AnyPath | None = None,
    inputs: Sequence[str] | None = None,
    allow_giveaway: bool = False,
    concerning: Sequence[str] | None = None,
    target_sensitivity: float | None = None,
    progress: Progress = silent,
) -> Model:
    """Refit a model's calibration and flag on your own images, without training.

    Parameters
    ----------
    data
        Labelled images that the model has not seen. Rows marked `test` are left out.
    model
        A model or its path. The default is the bundled model.
    out
        A `.lesion` file to write.
    inputs, allow_giveaway, concerning, target_sensitivity
        As for `train`. The defaults are the model's, but the bundled model's inputs must be named.
    progress
        As for `analyze`.

    Returns
    -------
    Model
        A copy of the model with the new calibration and threshold.

    Examples
    --------
    >>> calibrate("clinic", out="ours.lesion")  # doctest: +SKIP
    """
    if out is not None:
        check_model_name(Path(out), [None if isinstance(model, Model) else model])
    base = as_model(model)
    flag = plan_flag(
        base.classes,
        concerning or base.flag.concerning or None,
        base.flag.target_sensitivity if target_sensitivity is None else target_sensitivity,
    )
    data = as_dataset(data)
    outputs = Outputs("calibrate", [Path(out)], folders_of(data.table["path"])) if out else None
    data = data.for_training()
    data = data.subset(data.table["label"] != "")
    labels = label_indices(data.table["label"], base.classes, "The model")
    names = [c.name for c in base.chosen_inputs(None)] if inputs is None else as_names(inputs)
    new = [name for name in names if not any(columns_for(c.name, [name]) for c in base.inputs)]
    giveaways = check_inputs(data, new, insist=allow_giveaway)

    def run(row: Row) -> tuple[HeldOut | None, Array | None]:
        try:
            decoded = read_image(row.path, base.recipe.input_size())
        except UnreadableImageError as error:
            log.warning("Left out %s.", error)
            return None, None
        base.raw_scores(sample := sample_of(decoded, row.metadata))
        return HeldOut.of(sample), fingerprint(decoded.image)

    done = list(tracked(ordered_map(run, rows_of(data)), len(data), "Scoring", progress))
    readable = np.array([held is not None for held, _ in done], bool)
    if len(set(labels[readable]) - {-1}) < 2:
        raise LesionlabError(
            "Calibration needs readable images of at least two classes that are not marked test."
        )
    seen = seen_rows(base.fingerprints, data, [found for _, found in done])
    if (seen := seen | known_patients(base, data)).any():
        raise LesionlabError(
            f"{seen.sum():,} of these images or their patients trained {base.name} "
            f"({some(data.table['path'][seen], 3)}); calibrate on others."
        )
    held, prints = [h for h, _ in done if h], [p for _, p in done if p is not None]
    data = data.subset(readable)
    sources = merged_credits(base.manifest["data"], credits(data.table))
    training = base.manifest["training"] | {
        "leaky": base.manifest["training"]["leaky"] or data.leaky,
        "unreadable": int((~readable).sum()),
        "giveaway_inputs": giveaways
        + [name for name in base.manifest["training"]["giveaway_inputs"] if name in names],
    }
    table = InputTable(data, names, base.classes, base.inputs)
    for warning in table.warnings() if names != new else ():
        log.warning("%s", warning)
    manifest = base.manifest | set_operating_point(
        np.array([h.raw for h in held], float),
        data,
        np.array([h.image_type(base.type_rule) for h in held]),
        base.classes,
        flag,
        inputs=table.fitted(),
        evidence=table.cross_fitted(np.ones(len(data), bool)),
        start=base,
    )
    manifest |= {"data": sources, "licence": licence_of(sources), "training": training}
    seen_prints = np.unique([*base.fingerprints, *prints], axis=0)
    history = {
        "fingerprints": seen_prints,
        "learned": base.learned,
        "id_marks": marks_to_store(data, base),
    }
    calibrated = Model(manifest, base.parts | history)
    if out and outputs:
        with outputs.writing():
            calibrated.save(out)
    return calibrated
