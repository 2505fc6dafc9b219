"""Timing whole commands and calls, and printing what was measured as Markdown."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ARRAYHOUSE = Path(sys.executable).with_name("arrayhouse")

# A child inherits its parent's peak memory, so a small process in between does the measuring.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def process(
    *arguments: object, repeats: int = 1, before: Callable[[], object] = lambda: None
) -> Cost:
    """The best of `repeats` runs of a program, from its start to its exit."""
    costs = []
    for _ in range(repeats):
        before()
        command = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        seconds, kilobytes = map(float, done.stdout.split())
        costs.append(Cost(seconds, kilobytes * 1024 / 1e6))
    return min(costs)


def best_of(
    work: Callable[[], object], repeats: int = 1, before: Callable[[], object] = lambda: None
) -> float:
    def seconds() -> float:
        before()
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(seconds() for _ in range(repeats))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 0.1:
        return f"{_figure(seconds)} s"
    return f"{_figure(seconds * 1e3)} ms" if seconds >= 1e-3 else f"{_figure(seconds * 1e6)} µs"


def times(slower: float | None, faster: float | None) -> str:
    return _figure(slower / faster) if slower and faster else ""


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _figure(number: float) -> str:
    return (
        f"{number:,.0f}" if number >= 100 else f"{number:.1f}" if number >= 10 else f"{number:.2f}"
    )
