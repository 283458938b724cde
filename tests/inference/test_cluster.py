import os
import socket

import pytest

import lesionlab as ll
from lesionlab.parallel.cluster import cluster_map

distributed = pytest.importorskip("distributed", reason="needs the dask extra")


@pytest.fixture(scope="module")
def scheduler():
    settings = {"allowed_failures": 0, "dashboard": False}
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs=settings,
    ) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_gives_the_local_results(scheduler, photos, halves):
    assert [r.row() for r in ll.analyze(photos, scheduler=scheduler)] == [
        r.row() for r in ll.analyze(photos)
    ]
    remote, local = (
        ll.compare(halves[0], ["naive-bayes"], folds=2, scheduler=s) for s in (scheduler, None)
    )
    assert remote.evaluations["naive-bayes"].scores == pytest.approx(
        local.evaluations["naive-bayes"].scores
    )


def test_a_worker_that_dies_costs_only_its_item(scheduler):
    found = cluster_map(
        lambda n: os._exit(1) if n == 2 else n, range(6), scheduler, lambda _: "lost", chunk=3
    )
    assert list(found) == [0, 1, "lost", 3, 4, 5]


def test_an_unreachable_scheduler_gets_a_sentence(photos):
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(ll.LesionlabError, match="No Dask scheduler answers"):
            ll.analyze(photos, scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
