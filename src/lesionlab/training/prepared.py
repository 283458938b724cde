"""Images decoded once, taken through the steps that need no fitting, and kept on disk."""

import mmap
import pickle
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from lesionlab.core.errors import UnreadableImageError
from lesionlab.core.progress import Progress, log, tracked
from lesionlab.core.types import Array, Mask, Size
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.rows import Row, rows_of
from lesionlab.features.frame import Frame, look_at_frame
from lesionlab.images.decode import read_image, read_mask
from lesionlab.images.fingerprint import fingerprint
from lesionlab.images.geometry import resize, shape_of
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.runner import run_steps, sample_of
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Step


def preparation(recipe: Recipe) -> tuple[tuple[Step, ...], Size | None, bool]:
    """What is prepared: the steps, the decoding size, and whether later steps need the image."""
    steps = recipe.unfitted_start()
    return (
        steps,
        recipe.input_size(),
        not all(s.needs() & {"features", "matrix"} for s in recipe.steps[len(steps) :]),
    )


class Prepared:
    """Samples by image path. The file has no name, so only this process can read it and even a
    killed run leaves no patient's pixels behind."""

    def __init__(self, recipe: Recipe, folder: Path, *, frames: bool = False) -> None:
        steps, self.size, self._keep_images = preparation(recipe)
        self.actions = [step.start({}) for step in steps]
        self.seconds_each = 0.0
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - see close()
        self._lock = threading.Lock()
        self._spans: dict[str, tuple[int, int]] = {}
        self.fingerprints: dict[str, Array] = {}
        self.frames: dict[str, Frame] | None = {} if frames else None  # for the input check
        self.unreadable: dict[str, str] = {}
        self.unlearned: dict[tuple[Step, ...], Any] = {}  # later steps that folds may share

    def add(self, data: Dataset, progress: Progress) -> None:
        rows = [
            row
            for row in rows_of(data)
            if row.path not in self._spans and row.path not in self.unreadable
        ]
        started = time.monotonic()
        for _ in tracked(ordered_map(self._prepare, rows), len(rows), "Reading images", progress):
            pass
        if len(rows) > len(self._spans) / 2:
            self.seconds_each = (time.monotonic() - started) / len(rows)

    def _prepare(self, row: Row) -> None:
        path, mask_path, metadata = row
        try:
            decoded = read_image(path, self.size)
            truth = read_mask(mask_path, decoded) if mask_path else None
        except UnreadableImageError as error:
            self.unreadable[path] = str(error)
            log.warning("Left out %s.", error)
            return
        self.fingerprints[path] = fingerprint(decoded.image)
        if self.frames is not None:
            self.frames[path] = look_at_frame(decoded.image).without_pixels()
        sample = run_steps(self.actions, sample_of(decoded, metadata))
        if truth is not None:
            truth = resize(truth, shape_of(sample.image))
        if not self._keep_images:
            sample.image, sample.region, truth = sample.image[:1, :1], None, None
        record = pickle.dumps((sample, None if truth is None else np.packbits(truth, axis=1)))
        with self._lock:
            self._spans[path] = self._file.seek(0, 2), self._file.write(record)
            self._file.flush()

    def get(self, path: str) -> tuple[Sample, Mask | None]:
        """A fresh copy of the sample, and its true mask at the size of its image."""
        offset, length = self._spans[path]
        # Mapped, not sought, since forked workers share the file's position.
        slack = offset % mmap.ALLOCATIONGRANULARITY
        with mmap.mmap(
            self._file.fileno(), slack + length, offset=offset - slack, access=mmap.ACCESS_READ
        ) as mapped:
            sample, packed = pickle.loads(mapped[slack:])
        if packed is None:
            return sample, None
        return sample, np.unpackbits(packed, axis=1, count=sample.image.shape[1]).view(bool)

    def fingerprints_of(self, data: Dataset) -> list[Array]:
        return [self.fingerprints[path] for path in data.table["path"]]

    def close(self) -> None:
        self._file.close()
