"""DuckDB instances. Starting one takes longer than most queries, so a command reuses its own."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

import duckdb

from arrayhouse.schema.format import OLDEST_DUCKDB

Instance = duckdb.DuckDBPyConnection

# Only closing an instance gives its memory back to the system.
_IS_SMALL = "SELECT sum(memory_usage_bytes) < 200e6 FROM duckdb_memory()"

_spares: ContextVar[list[Callable[[], Instance]] | None] = ContextVar("spares", default=None)


def connect() -> Instance:
    """An empty in-memory database that downloads nothing and sees no Python variables."""
    spares = _spares.get()
    return spares.pop()() if spares else _start()


def release(instance: Instance, is_reusable: bool) -> None:
    """Let go of the attached warehouse. An instance is reusable unless its settings changed."""
    spares = _spares.get()
    with ExitStack() as cleanup:
        cleanup.callback(instance.close)
        if is_reusable and spares == []:
            with suppress(duckdb.Error):  # a failed checkpoint, which closing also passes over
                if instance.execute(_IS_SMALL).fetchall() == [(True,)]:
                    instance.execute("USE memory; DETACH warehouse")
                    spares.append(lambda: instance)
                    cleanup.pop_all()


@contextmanager
def reusing_instances() -> Iterator[None]:
    """Start an instance while the command imports its modules, and keep it until the end."""
    with ThreadPoolExecutor(1) as pool:
        spares: list[Callable[[], Instance]] = []
        if threading.current_thread() is threading.main_thread():  # others may outlive the pools
            spares.append(pool.submit(_start).result)
        token = _spares.set(spares)
        try:
            yield
        finally:
            _spares.reset(token)
            for spare in spares:
                spare().close()


def _start() -> Instance:
    spill = os.path.join(tempfile.gettempdir(), f"arrayhouse-{os.urandom(8).hex()}")
    instance = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "storage_compatibility_version": OLDEST_DUCKDB,
            "temp_directory": spill,
        }
    )
    instance.execute("SET enable_progress_bar = false")
    return instance
