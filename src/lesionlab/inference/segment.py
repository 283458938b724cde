"""Outlining images, by a model or by an algorithm that needs none."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath, check_writable, csv_writer
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, silent
from lesionlab.images.decode import read_image
from lesionlab.images.geometry import resize
from lesionlab.inference.analyze import JOURNAL, as_paths, one_or_many
from lesionlab.inference.analyzer import save_mask
from lesionlab.inference.batch.outputs import images_in_table, plan_items
from lesionlab.inference.batch.runner import Batch, Item
from lesionlab.inference.result import Result
from lesionlab.model.model import Model, as_model
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action
from lesionlab.pipeline.steps import step_class
from lesionlab.segmentation.outline import fill_outline, largest_outline, trace_outline

# Each runs at 256x256, after the hair removal that its paper uses.
ALGORITHMS = {
    "otsu": ("otsu",),
    "borders": ("borders",),
    "grabcut": ("close-hair", "fuzzy-enhance", "grabcut"),
    "neutrosophic": ("dullrazor", "neutrosophic"),
    "skin": ("dullrazor", "gaussian", "skin"),
}
_SIZE = (256, 256)


@dataclass(frozen=True)
class Segmenter:
    algorithm: str | None
    model: Model | None
    stored_frame: bool = False

    @classmethod
    def of(
        cls, algorithm: str | None, model: Model | AnyPath | None, stored_frame: bool = False
    ) -> "Segmenter":
        if algorithm is None:
            loaded = as_model(model)
            if "mask" not in loaded.recipe.provides():
                raise LesionlabError(
                    f"{loaded.name} draws no outlines; train it with masks, or use --algorithm."
                )
            return cls(None, loaded, stored_frame)
        if model is not None:
            raise LesionlabError("Give --algorithm or --model, not both.")
        if algorithm not in ALGORITHMS:
            raise LesionlabError(
                f"There is no algorithm {algorithm!r}; choose from {some(ALGORITHMS)}."
            )
        return cls(algorithm, None, stored_frame)

    @cached_property
    def _actions(self) -> list[Action]:
        if self.model:
            return self.model.actions
        return [
            step_class(name)().start({}) for name in ("resize", *ALGORITHMS[str(self.algorithm)])
        ]

    def __call__(self, item: Item) -> Result:
        decoded = read_image(item.path, self.model.recipe.input_size() if self.model else _SIZE)
        sample = Sample(decoded.image, decoded.size)
        for action in self._actions:
            action(sample)
        result = Result(
            item.name, reason="; ".join([*decoded.notes, *sample.notes]), size=decoded.size
        )
        if sample.mask is None and sample.region is not None:  # skin may come in several pieces
            mask = resize(sample.region, decoded.size)
            result.outline = largest_outline(mask)
        else:
            assert sample.mask is not None
            result.outline = trace_outline(sample.mask, decoded.size)
            mask = fill_outline(result.outline, decoded.size)
        if result.outline is None:
            result.status, result.reason = "unsuitable", "no lesion was found, so the mask is empty"
        elif not sample.sees_lesion:
            result.reason = "no clear lesion was found; this is the likeliest region"
        if item.mask_out:
            save_mask(result, mask, item.mask_out, decoded.orientation if self.stored_frame else 1)
        return result


def segment(
    source: AnyPath | Iterable[AnyPath], algorithm: str | None = None, **options: Any
) -> Any:
    """Outline a file, giving a Result, or a folder or list, giving Results. See `segmenting`."""
    return one_or_many(source, segmenting(as_paths(source), algorithm, **options))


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
    settings = f"segment {algorithm} {task.model and task.model.digest} {stored_frame}"
    table = folder / "results.csv"
    outputs = Outputs("segment", [table], paths, sources_of=images_in_table)
    with outputs.writing(), csv_writer(table, ["image", "status", "reason", "mask"]) as write:
        for result in batch.run(task, items, folder / JOURNAL, settings):
            write(result.row(folder))
            yield result
