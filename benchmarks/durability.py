"""Stops every writing command at many random moments: `python -m benchmarks.durability`."""

import logging
import signal
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import print_table
from tests.interruptions import WRITING_COMMANDS, Trials, prepare

KILLS, INTERRUPTS = 12, 6


def rows(start: Path) -> Iterator[tuple[str, ...]]:
    size = start.stat().st_size
    for name, command in WRITING_COMMANDS.items():
        trials = Trials(start, command)
        found = (
            trials.stop(signal.SIGKILL, KILLS),
            trials.stop(signal.SIGINT, INTERRUPTS),
            Counter(map(trials.fill_disk, (0, 20_000, 1_000_000, size, size + 600_000))),
        )
        yield f"`{name}`", *(f"{n['old']} / {n['new']} / {n['mixed']}" for n in found)


if __name__ == "__main__":
    logging.getLogger("arrayhouse").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        print_table(
            "Trials that left the old state / the new state / a mixture",
            ("Command", "kill -9", "Ctrl-C", "Failing writes"),
            rows(prepare(Path(folder), probes=50_000)),
        )
