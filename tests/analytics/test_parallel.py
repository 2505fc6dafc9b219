import itertools

import pytest
from threadpoolctl import threadpool_info

from arrayhouse.analytics.errors import AnalysisError
from arrayhouse.analytics.parallel import map_on_threads, row_blocks, thread_count


def test_thread_count_prefers_the_request_to_the_environment(monkeypatch):
    monkeypatch.setenv("ARRAYHOUSE_THREADS", "5")
    assert (thread_count(), thread_count(3)) == (5, 3)


@pytest.mark.parametrize("setting", ["0", "-1", "many"])
def test_bad_thread_counts_are_refused(monkeypatch, setting):
    monkeypatch.setenv("ARRAYHOUSE_THREADS", setting)
    with pytest.raises(AnalysisError, match="ARRAYHOUSE_THREADS"):
        thread_count()


def test_blocks_cover_every_row_once():
    assert row_blocks(5, 10, cells=20) == [slice(0, 2), slice(2, 4), slice(4, 5)]


@pytest.mark.parametrize("threads", [1, 3])
def test_results_keep_their_order(threads):
    assert list(map_on_threads(str, range(50), threads)) == [str(piece) for piece in range(50)]


def test_an_interruption_stops_the_work_and_restores_blas():
    before = threadpool_info()
    started = []

    def work(piece):
        started.append(piece)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(map_on_threads(work, itertools.count(), threads=2))
    assert len(started) <= 5
    assert threadpool_info() == before
