"""What changes the whole process, which a library must leave to its caller."""

import ctypes
import io
import os
import platform
import sys
import warnings

from click import option


def _load_plugins(_: object, __: object, paths: tuple[str, ...]) -> None:
    for path in paths:
        from lesionlab.pipeline.registry import load_plugin

        load_plugin(path)


plugin = option(
    "--plugin",
    multiple=True,
    metavar="FILE.py",
    expose_value=False,
    callback=_load_plugins,
    help="Run this file first, for the steps that it registers.",
)


def set_up_process(*, training: bool) -> None:
    # Windows gives redirected output a code page that lacks most of the world's letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # We set the size limit, and give a damaged file its reason.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # We run an image per core; libraries that also spread each call would only compete.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # PyTorch's threads spin while they wait, which cripples training on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "20000")
    if training:
        keep_freed_memory()


def keep_freed_memory() -> None:
    """glibc hands large tensors back, and faulting them in again slows training by a fifth."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
