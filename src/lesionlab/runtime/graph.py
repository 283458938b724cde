"""The one place that opens ONNX Runtime sessions."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Array
from lesionlab.runtime.in_memory import InMemory

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_NO_CUDA = (
    "There is no CUDA device for ONNX Runtime here; install onnxruntime-gpu, or use --device cpu."
)
_device = ContextVar("device", default="cpu")


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """Graphs opened inside run on `device`."""
    if device not in _PROVIDERS:
        raise LesionlabError(f"There is no device {device!r}; use {' or '.join(_PROVIDERS)}.")
    token = _device.set(device)
    try:
        yield
    finally:
        _device.reset(token)


class Graph:
    """An ONNX graph with one input, run on one example at a time.

    Each call uses one thread: callers run an image per core, which beats sharing an image.
    """

    def __init__(self, content: bytes) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # only read at import
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # the user's code may have imported it first
        provider = _PROVIDERS[_device.get()]
        if provider not in onnxruntime.get_available_providers():
            raise LesionlabError(_NO_CUDA)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # No file lies under the null device, so a graph cannot pull in weights from elsewhere.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        self._session = onnxruntime.InferenceSession(
            content, options, providers=[provider], enable_fallback=False
        )
        if provider not in self._session.get_providers():
            raise LesionlabError(_NO_CUDA)
        self._input = self._session.get_inputs()[0].name
        self.outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, example: Array) -> dict[str, Array]:
        values = self._session.run(None, {self._input: example[None]})
        return {name: value[0] for name, value in zip(self.outputs, values, strict=True)}


def open_graph(part: bytes | InMemory) -> Graph | InMemory:
    return part if isinstance(part, InMemory) else Graph(part)
