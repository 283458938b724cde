"""Features of many images, as a table or an array file."""

import os
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, csv_writer, fitting_name, replacing
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, silent
from lesionlab.inference.analysis import JOURNAL
from lesionlab.inference.batch.outputs import images_in_table, plan_items
from lesionlab.inference.batch.runner import Batch
from lesionlab.inference.feature_sets import FeatureSet
from lesionlab.inference.result import Result
from lesionlab.inference.scale import own_scale_columns
from lesionlab.model.model import Model, as_model

if TYPE_CHECKING:
    import pandas as pd

_LEADING = ("image", "status", "reason")


def extract_features(
    source: AnyPath | Iterable[AnyPath],
    name: str,
    *,
    out: AnyPath | None = None,
    model: Model | AnyPath | None = None,
    masks: AnyPath | None = None,
    mm_per_pixel: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> "pd.DataFrame":
    """Describe each image file with numbers. `FeatureTransformer` also takes images in memory.

    Parameters
    ----------
    source
        A file, a folder, or a list of those.
    name
        `abcd`, `color-texture`, `edge-color-texture`, `embedding` or a step of your own.
    out
        A `.csv` or `.npz` file to write as well.
    model, masks, mm_per_pixel, workers, scheduler, progress
        As for `analyze`.

    Returns
    -------
    pd.DataFrame
        A row for each image: `image`, `status`, `reason`, and then the features.

    Examples
    --------
    >>> extract_features("photos", "abcd")["area_px"]  # doctest: +SKIP
    """
    import pandas as pd

    extraction = Extraction(
        [source] if isinstance(source, str | os.PathLike) else list(source),
        name,
        out=out,
        model=model,
        masks=masks,
        mm_per_pixel=mm_per_pixel,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
    )
    results = list(extraction)
    leading = pd.DataFrame(
        [[getattr(r, column) for column in _LEADING] for r in results], columns=_LEADING
    )
    return leading.join(
        pd.DataFrame(np.stack([extraction.vector(r) for r in results]), columns=extraction.names)
    )


class Extraction:
    """Iterate to get a Result per image. `out` (.csv or .npz) is whole when the iteration ends."""

    def __init__(
        self,
        paths: list[AnyPath],
        name: str,
        *,
        out: AnyPath | None = None,
        model: Model | AnyPath | None = None,
        masks: AnyPath | None = None,
        mm_per_pixel: float | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> None:
        self._set = FeatureSet(name, None if model is None else as_model(model), mm_per_pixel)
        self._out = None if out is None else Path(out)
        if (masks and not self._set.takes_mask) or (mm_per_pixel and name != "abcd"):
            raise LesionlabError(
                "--mm-per-pixel applies only to --set abcd, and --masks also to a step of your "
                "own that takes a mask."
            )
        if self._out:
            if self._out.suffix.lower() not in (".csv", ".npz"):
                raise LesionlabError(f"{out} must end in .csv or .npz.")
            self._outputs = Outputs("features", [self._out], paths, sources_of=images_in_table)
        self._items = plan_items(paths, given_masks=masks)
        if name == "abcd":
            added = own_scale_columns((item.path for item in self._items), mm_per_pixel)
            self._set = replace(self._set, own_scale=added)
        self._batch, self.names = Batch(workers, scheduler, progress), self._set.names()

    def vector(self, result: Result) -> np.ndarray:
        return np.full(len(self.names), np.nan) if result.features is None else result.features

    def __iter__(self) -> Iterator[Result]:
        if self._out is None:
            yield from self._batch.run(self._set, self._items)
            return
        # SQLite adds to the journal's name.
        name = fitting_name(f".{self._out.name}", f"{JOURNAL}-journal").removesuffix("-journal")
        journal = self._out.with_name(name)
        results = self._batch.run(self._set, self._items, journal, self._set.settings())
        write = self._to_csv if self._out.suffix.lower() == ".csv" else self._to_npz
        with self._outputs.writing():
            yield from write(results, self._out)

    def _to_csv(self, results: Iterator[Result], out: Path) -> Iterator[Result]:
        with csv_writer(out, [*_LEADING, *self.names]) as write:
            for result in results:
                values = np.empty(0) if result.features is None else result.features
                write(result.row() | dict(zip(self.names, values, strict=False)))
                yield result

    def _to_npz(self, results: Iterator[Result], out: Path) -> Iterator[Result]:
        texts: dict[str, list[str]] = {column: [] for column in _LEADING}
        header = {
            "descr": "<f4",
            "fortran_order": False,
            "shape": (len(self._items), len(self.names)),
        }
        with replacing(out) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            with archive.open("features.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                for result in results:
                    member.write(self.vector(result).astype("<f4").tobytes())
                    for column, cells in texts.items():
                        cells.append(getattr(result, column))
                    yield result
            for column, cells in (texts | {"names": self.names}).items():
                with archive.open(f"{column}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.array(cells))
