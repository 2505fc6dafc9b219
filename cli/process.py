"""The entry point: a process that runs one command, with settings unfit for a user's Python."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def program() -> None:
    _tune()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must not fail in a narrow encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        with _ending_quickly():
            from arrayhouse.cli.main import main

            main()
    except (Exception, KeyboardInterrupt):
        if not interrupted:
            raise
        sys.exit(130)  # libraries turn Ctrl-C into errors of their own, during an import say
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _tune() -> None:
    gc.set_threshold(500_000)  # a command makes many objects, but hardly any cycles
    # The statistics run their own threads, and OpenBLAS's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Threads that leave Python only briefly would otherwise wait 5 ms for each turn.
    sys.setswitchinterval(5e-4)
    if sys.platform == "linux":
        _keep_freed_blocks()


def _keep_freed_blocks() -> None:
    """glibc returns each large block to the system at once, and pays to get the next one."""
    import ctypes

    with suppress(AttributeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


@contextmanager
def _ending_quickly() -> Iterator[None]:
    """Skip the interpreter's tear-down, once the other exit handlers have run."""
    code: object = None

    def end() -> None:
        if isinstance(code, int):
            for stream in filter(None, (sys.stdout, sys.stderr)):
                with suppress(OSError):  # the command has flushed, and reported any failure
                    stream.flush()
            os._exit(code)

    atexit.register(end)
    try:
        yield
    except SystemExit as exit:
        code = exit.code
        raise
