"""The part of a cluster run that lives on the workers."""

from collections.abc import Callable, Sequence
from typing import Any

import distributed


class Holder(distributed.WorkerPlugin):
    """Carries the function, and with it the model, to every worker, also those that join later."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    @staticmethod
    async def forget(name: str, dask_scheduler: Any) -> None:
        if name in dask_scheduler.worker_plugins:
            await dask_scheduler.unregister_worker_plugin(None, name)


def run_chunk(name: str, items: Sequence[Any]) -> list[Any]:
    holder: Any = distributed.get_worker().plugins[name]
    return [holder.function(item) for item in items]
