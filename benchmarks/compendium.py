"""A warehouse of 100 experiments of 54,675 x 100 against an empty one, and start-up times."""

import itertools
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from arrayhouse.warehouse import Warehouse
from benchmarks.measuring import ARRAYHOUSE, best_of, duration, print_table, process, times
from benchmarks.studies import simulate

EXPERIMENTS = 100


def fill(warehouse: Warehouse) -> None:
    for seed in range(1, EXPERIMENTS + 1):
        study = simulate(54_675, 100, seed)
        warehouse.ingest(study.values, f"study_{seed}", samples=study.samples, probes=study.probes)
        warehouse.fit(f"study_{seed}", "~ status + sex", f"fit_{seed}")


def report() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        full = Warehouse(folder / "full.duckdb")
        fill(full)
        title = (
            f"{EXPERIMENTS} experiments of 54,675 by 100 ({full.path.stat().st_size / 1e9:.1f} GB)"
        )
        print_table(
            title, ("Whole command", "Empty warehouse", "Full", "Ratio"), writing(full, folder)
        )
        print_table("Across its runs", ("Work", "CLI", "Python"), reading(full))


def writing(full: Warehouse, folder: Path) -> Iterator[tuple[str, ...]]:
    simulate(54_675, 100).write(folder)
    blank, empty = Warehouse(folder / "blank.duckdb"), folder / "empty.duckdb"
    blank.ingest(simulate(10, 4).values, "nothing")
    blank.drop("nothing")
    files = ("--samples", folder / "samples.csv", "--probes", folder / "probes.tsv")
    costs: dict[tuple[str, Path], list[float]] = {}
    for repeat, path in itertools.product(range(5), (empty, full.path)):
        shutil.copy(blank.path, empty)
        for command in (
            ("ingest", folder / "matrix.tsv", "--experiment", f"new_{repeat}", *files),
            ("fit", f"new_{repeat}", "~ status + sex", "--name", f"new_fit_{repeat}"),
        ):
            costs.setdefault((command[0], path), []).append(
                process(ARRAYHOUSE, *command, "--db", path).seconds
            )
    for command in ("ingest", "fit"):
        alone, among = (sorted(costs[command, path])[2] for path in (empty, full.path))
        yield f"{command}, median of 5", duration(alone), duration(among), times(among, alone)


def reading(full: Warehouse) -> Iterator[tuple[str, ...]]:
    twenty = [f"fit_{seed}" for seed in range(1, 21)]
    for work, method, argument in (
        ("A gene's rows of gene_stats, by symbol", "sql", "FROM gene_stats WHERE symbol = 'TP53'"),
        ("The same by id", "sql", "FROM gene_stats WHERE gene_id = '7157'"),
        ("search TP53", "search", "TP53"),
        ("similar", "similar", "fit_1"),
    ):
        cli = process(ARRAYHOUSE, method, argument, "--db", full.path, repeats=3).seconds
        call = getattr(full, method)
        yield work, duration(cli), duration(best_of(lambda c=call, a=argument: c(a), 3))
    cli = process(
        ARRAYHOUSE, "compare", *twenty, "--name", "pooled", "--replace", "--db", full.path
    )
    python = best_of(lambda: full.compare(twenty, "pooled", replace=True))
    yield "compare 20 fits", duration(cli.seconds), duration(python)


def report_start_up() -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "demo.duckdb")
        demo = process(
            ARRAYHOUSE, "demo", "--db", path, repeats=2, before=lambda: path.unlink(missing_ok=True)
        )
        bare = process(sys.executable, "-c", "import duckdb", repeats=20).seconds
        rows = [("`python -c 'import duckdb'`", duration(bare), "")]
        for words in (
            ["--help"],
            ["list", "--db", path],
            ["sql", "SELECT run FROM runs", "--db", path],
        ):
            seconds = process(ARRAYHOUSE, *words, repeats=20).seconds
            rows.append((f"`{words[0]}`", duration(seconds), times(seconds, bare)))
        print_table(
            "Start-up",
            ("Command", "Time", "Over the import"),
            [*rows, ("`demo`", duration(demo.seconds), "")],
        )
