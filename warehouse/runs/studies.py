"""Bringing the compared runs to one effect and one direction."""

from dataclasses import dataclass

from arrayhouse.warehouse.errors import ArrayhouseError, listing
from arrayhouse.warehouse.requests import CompareRequest
from arrayhouse.warehouse.storage.catalog import Experiment, Run, find_experiment, find_run
from arrayhouse.warehouse.storage.session import Record, Session
from arrayhouse.warehouse.summaries.summary import direction

# For each variable of a term, its level and reference, under the names that all runs share.
Label = dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Study:
    """A compared run and its chosen effect. `source` has the results per gene: it, or its fit."""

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
    target: Label = {}
    for name in request.runs:
        run = find_run(session, name, "fit", "test", "pick", current=True)
        source = find_run(session, run.parameters["fit"], "fit") if run.kind == "test" else run
        effects = _effects(session, run)
        labels = [renamed.label(name, source, effect) for effect in effects]
        own_term = run.details.get("first_term", effects[0]["term"])
        own = [index for index, effect in enumerate(effects) if effect["term"] == own_term]
        if not studies:
            index, flipped = _first_effect(request, effects, labels, own, pooling), False
            target = labels[index]
        elif found := _matching(labels, target):
            index, flipped = found
        elif pooling or request.term:
            raise ArrayhouseError(
                f"'{name}' has no effect like {direction(studies[0].effect)} of "
                f"'{request.runs[0]}', only {listing(map(direction, effects))}; choose one with "
                "--term, or say which names mean the same with --map THEIRS=OURS."
            )
        else:
            index, flipped = own[0], False
        experiment = find_experiment(session, run.experiment)
        studies.append(Study(run, source, experiment, effects[index], flipped))
    if unused := sorted(request.map.keys() - renamed.used):
        raise ArrayhouseError(f"--map names {listing(unused)}, which is no term or level here.")
    return studies


class _Renaming:
    """--map THEIRS=OURS for every run, or RUN:THEIRS=OURS for one. Case does not matter."""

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

    def label(self, run: str, source: Run, effect: Record) -> Label:
        term = effect["term"] or effect["contrast"]
        sides = {term: (effect["level"], effect["reference"])}
        variables = term.split(":")
        factors = [name for name in variables if name in source.details.get("levels", ())]
        levels, references = ((side or "").split(":") for side in sides[term])
        if len(variables) > 1 and len(factors) == len(levels) == len(references):
            sides = dict.fromkeys(variables, ("", ""))
            sides |= zip(factors, zip(levels, references, strict=True), strict=True)
        return {
            self.name(run, variable): (self.name(run, level), self.name(run, reference))
            for variable, (level, reference) in sides.items()
        }


def _effects(session: Session, run: Run) -> list[Record]:
    if run.kind != "pick":
        return list(run.details["effects"])
    return session.records(
        "SELECT term, level, reference, contrast FROM _store.pick_contrasts WHERE run_id = ? "
        "ORDER BY position",
        run.run_id,
    )


def _first_effect(
    request: CompareRequest,
    effects: list[Record],
    labels: list[Label],
    own: list[int],
    pooling: bool,
) -> int:
    def means(given: str, *spellings: str | None) -> bool:
        parts = [sorted(text.casefold().split(":")) for text in (given, *spellings) if text]
        return parts[0] in parts[1:]

    chosen = own
    if request.term:
        chosen = [
            index
            for index, (effect, label) in enumerate(zip(effects, labels, strict=True))
            if means(request.term, effect["term"], effect.get("contrast"), ":".join(label))
        ]
    if request.level:
        chosen = [index for index in chosen if means(request.level, effects[index]["level"])]
    name = request.runs[0]
    if not chosen:
        wanted = " ".join(filter(None, (request.term, request.level)))
        raise ArrayhouseError(
            f"'{name}' has no effect '{wanted}'; it has {listing(map(direction, effects))}."
        )
    if pooling and len({effects[index]["level"] for index in chosen}) > 1:
        choices = listing(direction(effects[index]) for index in chosen)
        raise ArrayhouseError(f"'{name}' has several effects ({choices}); choose one with --level.")
    return chosen[0]


def _matching(labels: list[Label], target: Label) -> tuple[int, bool] | None:
    """The effect that compares the same levels, and whether its sign is the opposite."""
    for index, label in enumerate(labels):
        if label.keys() == target.keys() and all(set(label[v]) == set(target[v]) for v in label):
            # An interaction changes sign once for each factor that is turned around.
            return index, sum(label[name] != target[name] for name in label) % 2 == 1
    return None
