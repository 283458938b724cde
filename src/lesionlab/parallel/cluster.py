"""The ordered map of `threads`, on a Dask cluster."""

import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from lesionlab.core.errors import LesionlabError

_CONNECT_SECONDS = 5
_WORKER_WAIT_SECONDS = 600  # a batch queue may be slow to start them


def cluster_map[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    scheduler: str,
    on_death: Callable[[T], R],
    chunk: int = 16,
) -> Iterator[R]:
    """`function` reaches each worker once.

    An item that keeps killing its worker gives `on_death`.
    """
    if not find_spec("distributed"):
        raise LesionlabError(
            "--scheduler needs the dask extra; run pip install '.[dask]' in the lesionlab checkout."
        )
    import distributed

    from lesionlab.parallel.plugin import Holder, run_chunk

    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise LesionlabError(
            f"No Dask scheduler answers at {scheduler}; start one with `dask scheduler`."
        ) from None
    name = f"lesionlab-{uuid.uuid4().hex}"

    def submit(part: Sequence[T]) -> tuple[Sequence[T], Any]:
        return part, client.submit(run_chunk, name, part, pure=False)

    def collect(part: Sequence[T], future: Any) -> list[R]:
        try:
            return future.result()
        except distributed.KilledWorker:
            return (
                [on_death(part[0])]
                if len(part) == 1
                else [r for item in part for r in collect(*submit([item]))]
            )

    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
            client.register_plugin(Holder(function), name=name)
            pending: deque[tuple[Sequence[T], Any]] = deque()
            window = 0
            for number, start in enumerate(range(0, len(items), chunk)):
                if number % 64 == 0:  # workers may have joined
                    window = 4 * max(1, sum(client.nthreads().values()))
                pending.append(submit(items[start : start + chunk]))
                while len(pending) > window:
                    yield from collect(*pending.popleft())
            while pending:
                yield from collect(*pending.popleft())
        except TimeoutError, distributed.CancelledError, distributed.comm.CommClosedError:
            raise LesionlabError(
                f"The scheduler at {scheduler} has no workers or went away; "
                "the same command resumes."
            ) from None
        finally:
            if (
                client.status == "running"
                and client.scheduler_comm
                and not client.scheduler_comm.closed()
            ):
                client.run_on_scheduler(Holder.forget, name)
