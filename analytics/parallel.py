"""Run independent pieces of array work on threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from arrayhouse.analytics.errors import AnalysisError

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")

BLOCK_CELLS = 1 << 17
"""A megabyte of doubles, so that repeated passes over a block stay in the processor's cache."""


def thread_count(requested: int | None = None) -> int:
    """The request, else $ARRAYHOUSE_THREADS, else the cores available to this process."""
    setting = os.environ.get("ARRAYHOUSE_THREADS", "") if requested is None else str(requested)
    if setting.strip():
        if not setting.strip().isdecimal() or int(setting) < 1:
            source = "ARRAYHOUSE_THREADS" if requested is None else "The number of threads"
            raise AnalysisError(f"{source} is {setting!r}; give a whole number of 1 or more.")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def row_blocks(rows: int, columns: int, cells: int = BLOCK_CELLS) -> list[slice]:
    """Consecutive slices of `rows` rows, each covering about `cells` cells."""
    step = max(1, cells // max(1, columns))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def map_on_threads(
    work: Callable[[Piece], Outcome], pieces: Iterable[Piece], threads: int | None = None
) -> Iterator[Outcome]:
    """Yield `work(piece)` for each piece, in order.

    Only a few pieces are in flight at a time. That bounds memory, and an error or Ctrl-C waits
    for no more than the pieces that are already running.
    """
    workers = thread_count(threads)
    with single_threaded_blas():
        if workers == 1:
            yield from map(work, pieces)
            return
        pool = ThreadPoolExecutor(workers)
        pending: deque[Future[Outcome]] = deque()
        try:
            for piece in pieces:
                pending.append(pool.submit(work, piece))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def run_row_blocks(
    work: Callable[[slice], None],
    rows: int,
    columns: int,
    *,
    cells: int = BLOCK_CELLS,
    threads: int | None = None,
) -> None:
    """Call `work` on every block of rows; it writes its results into arrays of the caller's."""
    blocks = row_blocks(rows, columns, cells)
    if len(blocks) == 1:
        work(blocks[0])
    else:
        deque(map_on_threads(work, blocks, threads), maxlen=0)


class _SharedLimit:
    """BLAS's thread count is global, so the first user lowers it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._restore.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._restore.close()


@cache
def _thread_pools() -> Any:
    import numpy  # noqa: F401  (the controller sees only libraries that are already loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


single_threaded_blas = _SharedLimit()
