"""Getting batches to the device as fast as it learns from them."""

import multiprocessing
import signal
import sys
from collections.abc import Iterable, Iterator

import cv2
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from lesionlab.parallel.threads import usable_cores
from lesionlab.training.networks.tasks import Task

_MOST_WORKERS = 12


class _Batches(Dataset[dict[str, Tensor]]):
    def __init__(self, task: Task) -> None:
        self.task = task

    def __getitem__(self, order: tuple[int, float]) -> dict[str, Tensor]:
        self.task.threads = 1  # this is a worker's own copy
        return self.task.batch(*order)


def feed(
    task: Task, orders: Iterable[tuple[int, float]], device: torch.device
) -> Iterator[dict[str, Tensor]]:
    """A batch for each order, which is its number and the share of the run done."""
    batches: Iterator[dict[str, Tensor]]
    # Threads would compete for the interpreter with the one that launches the GPU's kernels.
    if device.type == "cuda" and _may_fork():
        batches = forked_batches(task, orders, pinned=True)
    else:
        batches = (task.batch(*order) for order in orders)
    for batch in batches:
        yield {
            name: part.to(device, non_blocking=device.type == "cuda")
            for name, part in batch.items()
        }


def forked_batches(
    task: Task, orders: Iterable[tuple[int, float]], *, pinned: bool
) -> Iterator[dict[str, Tensor]]:
    task.before_forking()
    loader = DataLoader(
        _Batches(task),
        batch_size=None,
        sampler=orders,
        num_workers=max(1, min(_MOST_WORKERS, usable_cores() - 1)),
        pin_memory=pinned,
        multiprocessing_context="fork",
        worker_init_fn=_ignore_interrupts,
    )
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)  # OpenCV's threads do not survive a fork
    try:
        return iter(loader)
    finally:
        cv2.setNumThreads(threads)


def _may_fork() -> bool:
    """A Dask worker is a daemon, which may have no children."""
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


def _ignore_interrupts(_: int) -> None:
    """Ctrl-C reaches the workers too, but the loop still needs them to stop in good order."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
