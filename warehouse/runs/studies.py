"""Bringing the compared runs to one effect and one direction."""

from dataclasses import dataclass

from arrayhouse.warehouse.errors import ArrayhouseError, listing
from arrayhouse.warehouse.requests import CompareRequest
from arrayhouse.warehouse.storage.catalog import Experiment, Run, find_experiment, find_run
from arrayhouse.warehouse.storage.session import Record, Session
from arrayhouse.warehouse.summaries.summary import direction


@dataclass(frozen=True)
class Study:
    """A compared run and its chosen effect. `source` has its per-gene results: itself or its fit."""

    run: Run
    source: Run
    experiment: Experiment
    effect: Record  # term, level and reference; and contrast, for a pick
    flipped: bool

    @property
    def samples(self) -> list[str]:
        return list(self.source.parameters["samples"])

    @property
    def annotated(self) -> bool:
        return bool(self.source.details["annotated"])

    @property
    def sign(self) -> int:
        return -1 if self.flipped else 1


def align_studies(session: Session, request: CompareRequest, pooling: bool) -> list[Study]:
    """Find in each run the effect of the first. Without pooling, a run may keep its own."""
    studies: list[Study] = []
    renamed = _Renaming(request)
    for name in request.runs:
        run = find_run(session, name, "fit", "test", "pick", current=True)
        source = find_run(session, run.parameters["fit"], "fit") if run.kind == "test" else run
        effects = _effects(session, run)
        own_term = run.details.get("first_term", effects[0]["term"])
        if not studies:
            effect = _first_effect(request, run, effects, own_term, renamed, pooling)
            flipped, target = False, renamed.label(name, effect)
        elif found := _matching(name, source, effects, target, renamed):
            effect, flipped = found
        elif pooling or request.term:
            raise ArrayhouseError(
                f"'{name}' has no effect like {direction(studies[0].effect)} of "
                f"'{studies[0].run.name}', only {listing(map(direction, effects))}; choose one with "
                "--term, or say which names mean the same with --map THEIRS=OURS."
            )
        else:
            effect, flipped = next(each for each in effects if each["term"] == own_term), False
        studies.append(
            Study(run, source, find_experiment(session, run.experiment), effect, flipped)
        )
    if unused := request.map.keys() - renamed.used:
        raise ArrayhouseError(
            f"--map names {listing(sorted(unused))}, which is no term or level of these runs."
        )
    return studies


class _Renaming:
    """--map THEIRS=OURS for every run, or RUN:THEIRS=OURS for one."""

    def __init__(self, request: CompareRequest) -> None:
        self.keys = {key.casefold(): key for key in request.map}
        self.names = request.map
        self.used: set[str] = set()

    def name(self, run: str, name: str | None) -> str:
        for candidate in (f"{run}:{name}", name or ""):
            if key := self.keys.get(candidate.casefold()):
                self.used.add(key)
                return self.names[key].casefold()
        return (name or "").casefold()

    def label(self, run: str, effect: Record) -> tuple[str, str, str]:
        term = effect["term"] or effect["contrast"]
        return (
            self.name(run, term),
            self.name(run, effect["level"]),
            self.name(run, effect["reference"]),
        )


def _effects(session: Session, run: Run) -> list[Record]:
    if run.kind == "pick":
        return session.records(
            "SELECT term, level, reference, contrast FROM _store.pick_contrasts WHERE run_id = ? "
            "ORDER BY position",
            run.run_id,
        )
    return [
        {key: each[key] for key in ("term", "level", "reference")}
        for each in run.details["effects"]
    ]


def _first_effect(
    request: CompareRequest,
    run: Run,
    effects: list[Record],
    own_term: str | None,
    renamed: _Renaming,
    pooling: bool,
) -> Record:
    def means(given: str, *names: str | None) -> bool:
        spellings = [
            text
            for name in names
            if name
            for text in (name.casefold(), renamed.name(run.name, name))
        ]
        return given.casefold() in spellings

    chosen = [
        effect
        for effect in effects
        if (
            means(request.term, effect["term"], effect.get("contrast"))
            if request.term
            else effect["term"] == own_term
        )
        and (request.level is None or means(request.level, effect["level"]))
    ]
    if not chosen:
        wanted = " ".join(filter(None, (request.term, request.level)))
        raise ArrayhouseError(
            f"'{run.name}' has no effect '{wanted}'; it has {listing(map(direction, effects))}."
        )
    if pooling and len({effect["level"] for effect in chosen}) > 1:
        raise ArrayhouseError(
            f"'{run.name}' has several effects ({listing(map(direction, chosen))}); choose one "
            "with --level."
        )
    return chosen[0]


def _matching(
    name: str, source: Run, effects: list[Record], target: tuple[str, str, str], renamed: _Renaming
) -> tuple[Record, bool] | None:
    labels = [renamed.label(name, effect) for effect in effects]
    term, level, reference = target
    if target in labels:
        return effects[labels.index(target)], False
    if (term, reference, level) not in labels:
        return None
    # An interaction changes sign once for each of its factors, so two reversals cancel.
    effect = effects[labels.index((term, reference, level))]
    factors = set(source.details.get("levels", ())) & set(effect["term"].split(":"))
    return effect, len(factors) % 2 == 1 or not factors
