"""One read-only DuckDB instance for each file, shared by all the readers in this process.

POSIX drops a process's lock on a file as soon as it closes any descriptor of that file. With an
instance each, the first reader to finish would let a writer in under the others.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from arrayhouse.warehouse.storage.instances import release


@dataclass
class _Instance:
    lock: threading.RLock = field(default_factory=threading.RLock)
    root: duckdb.DuckDBPyConnection | None = None
    leases: int = 0
    has_run_users_sql: bool = False  # which can change settings and attach other files
    prepared: set[str] = field(default_factory=set)


_instances: dict[Path, _Instance] = {}


class Lease:
    """A connection of its own to the shared instance, which the last lease closes."""

    def __init__(
        self, path: Path, open_root: Callable[[], duckdb.DuckDBPyConnection], *, for_user: bool
    ) -> None:
        self._instance = instance = _instances.setdefault(path, _Instance())
        with instance.lock:
            instance.leases += 1
            try:
                if instance.root is None:
                    instance.root, instance.prepared = open_root(), set()
                    instance.has_run_users_sql = False
                instance.has_run_users_sql |= for_user
                self._root = instance.root
                self.connection = instance.root.cursor()
                self.connection.execute("USE warehouse")
            except BaseException:  # Ctrl-C in a notebook must not leave the file held
                self._leave()
                raise

    def prepare_once(
        self, key: str, prepare: Callable[[duckdb.DuckDBPyConnection], object]
    ) -> None:
        """Change the instance itself, as registering a function does."""
        with self._instance.lock:
            if key not in self._instance.prepared:
                prepare(self._root)
                self._instance.prepared.add(key)

    def close(self) -> None:
        try:
            self.connection.close()
        finally:
            self._leave()

    def _leave(self) -> None:
        instance = self._instance
        with instance.lock:
            instance.leases -= 1
            if not instance.leases and (root := instance.root):
                instance.root = None
                release(root, not instance.has_run_users_sql)
