"""What is stored under each name, and what depends on it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from arrayhouse.warehouse.errors import ArrayhouseError, unknown
from arrayhouse.warehouse.storage.session import Record, Session

# (owner, part) to a digest of that part's content.
Inputs = Mapping[tuple[str, str], str]

# Selects one effect's rows, given its term, level and reference as the second to fourth parameters.
SAME_EFFECT = "term = $2 AND level IS NOT DISTINCT FROM $3 AND reference IS NOT DISTINCT FROM $4"


@dataclass(frozen=True)
class Experiment:
    experiment_id: int
    name: str
    organism: str | None
    platform: str | None
    scale: str
    probes: int
    samples: int
    apparent_scale: str
    map_id: int | None


@dataclass(frozen=True)
class Run:
    run_id: int
    name: str
    kind: str
    experiment: str
    parameters: Record
    request: Record
    details: Record
    is_stale: bool


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)


def kinds(session: Session) -> dict[str, str]:
    """Every name, with its kind. Experiments, collections and runs share one set of names."""
    return dict(
        session.rows(
            """SELECT experiment, 'experiment' FROM _store.experiments
            UNION ALL SELECT collection, 'collection' FROM _store.collections
            UNION ALL SELECT run, kind FROM _store.runs WHERE kind <> 'diagnose' ORDER BY 1"""
        )
    )


def kind_of(session: Session, name: str) -> str:
    known = kinds(session)
    if name not in known:
        raise unknown("experiment, run or collection", name, known)
    return known[name]


def claim_name(session: Session, name: str, kind: str, replace: bool) -> bool:
    """Refuse a name that is taken, unless it is to be replaced. True if it is taken."""
    holder = kinds(session).get(name)
    if holder not in (None, kind):
        raise ArrayhouseError(
            f"The name '{name}' is taken by {described(holder)}; choose another, or drop that."
        )
    if holder and not replace:
        append = " or --append" if kind == "experiment" else ""
        raise ArrayhouseError(
            f"The name '{name}' is taken by {described(kind)}; choose another, or give "
            f"--replace{append}."
        )
    return holder is not None


def described(kind: str | None) -> str:
    special = {"experiment": "an experiment", "test": "a set test", "compare": "a comparison"}
    return special.get(kind or "", f"a {kind}")


def find_experiment(session: Session, name: str) -> Experiment:
    rows = session.rows(
        "SELECT * EXCLUDE (created_at) FROM _store.experiments WHERE experiment = ?", name
    )
    if not rows:
        raise unknown("experiment", name, _named(session, ["experiment"]))
    return Experiment(*rows[0])


def find_runs(session: Session, condition: str, *parameters: object) -> list[Run]:
    """The runs, diagnoses included, that meet a SQL condition, oldest first."""
    rows = session.rows(
        f"""SELECT run_id, run, kind, r.experiment, r.parameters, r.request, r.details, is_stale
        FROM _store.runs r JOIN (
            SELECT run, kind, is_stale FROM main.runs
            UNION ALL SELECT run, 'diagnose', is_stale FROM diagnoses) USING (run, kind)
        WHERE {condition} ORDER BY run_id""",
        *parameters,
    )
    return [
        Run(run_id, name, kind, experiment, json.loads(a), json.loads(b), json.loads(c), is_stale)
        for run_id, name, kind, experiment, a, b, c, is_stale in rows
    ]


def find_run(session: Session, name: str, *wanted: str, current: bool = False) -> Run:
    """The run of that name, which must be of a `wanted` kind, and not stale if `current`."""
    wanted = wanted or ("fit", "test", "pick", "compare")
    found = find_runs(session, "run = ? AND list_contains(?, kind)", name, list(wanted))
    if not found:
        label = wanted[0] if len(wanted) == 1 else "run"
        if holder := kinds(session).get(name):
            needed = " or ".join(map(described, wanted))
            raise ArrayhouseError(f"'{name}' is {described(holder)}, but this needs {needed}.")
        raise unknown(label, name, _named(session, wanted))
    if current and found[0].is_stale:
        raise ArrayhouseError(
            f"The run '{name}' is stale, because its input has changed; run refresh first."
        )
    return found[0]


def find_diagnosis(session: Session, fit: str) -> Run | None:
    return next(iter(find_runs(session, "run = ? AND kind = 'diagnose'", fit)), None)


def _named(session: Session, wanted: Iterable[str]) -> list[str]:
    return [name for name, kind in kinds(session).items() if kind in wanted]


def set_revisions(session: Session, owner: str, revisions: Mapping[str, str]) -> None:
    parts = list(revisions)
    session.execute(
        "DELETE FROM _store.revisions WHERE owner = ? AND list_contains(?, part)", owner, parts
    )
    session.insert("revisions", {"part": parts, "revision": list(revisions.values())}, owner=owner)


def read_revisions(session: Session, owner: str, *parts: str) -> dict[tuple[str, str], str]:
    found = dict(session.rows("SELECT part, revision FROM _store.revisions WHERE owner = ?", owner))
    return {(owner, part): found[part] for part in parts}


def inherited_inputs(session: Session, run: Run) -> dict[tuple[str, str], str]:
    """What a run that builds on `run` depends on: it, and all that it depends on."""
    rows = session.rows(
        "SELECT owner, part, revision FROM _store.run_inputs WHERE run_id = ?", run.run_id
    )
    inputs = {(owner, part): revision for owner, part, revision in rows}
    return inputs | read_revisions(session, run.name, "run")


def dependents(session: Session, name: str) -> list[Run]:
    return find_runs(
        session, "run_id IN (SELECT run_id FROM _store.run_inputs WHERE owner = ?)", name
    )
