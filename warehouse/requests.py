"""The arguments of each command that writes, checked as far as they can be without the data.

A request is stored with its run, read back by refresh, and written out in a batch plan.
"""

import csv
import io
import math
import os
import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from types import UnionType
from typing import Any, ClassVar, get_args

from arrayhouse.analytics.formula import parse_formula
from arrayhouse.warehouse.errors import ArrayhouseError, unknown

DEFAULT_SEED = 1
DEFAULT_PERMUTATIONS = 10_000
DEFAULT_MIN_SIZE = 5
MOST_PERMUTATIONS = 100_000_000
MOST_COMPARED = 500
LONGEST_NAME = 200
BAND_CHOICES = ("bands", "bands:leaves", "bands:chromosomes")

# A path, a GEO accession or a pandas frame.
Source = Any


@dataclass(frozen=True, kw_only=True)
class Request:
    kind: ClassVar[str]
    positional: ClassVar[tuple[str, ...]]
    choices: ClassVar[Mapping[str, Collection[str]]] = {}
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {}
    __pydantic_config__: ClassVar[Mapping[str, str]] = {"extra": "forbid"}

    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(self, each.name, _plain(each, getattr(self, each.name)))
        for name, allowed in self.choices.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise unknown(option(name), str(value), allowed)
        for name, (least, most) in self.ranges.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                span = f"at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
                raise ArrayhouseError(f"{option(name)} must be {span}, not {value}.")

    @property
    def command(self) -> str:
        """The shell command that makes this request."""
        options: list[str] = []
        for each in fields(self):
            value = getattr(self, each.name)
            default = each.default if each.default_factory is MISSING else each.default_factory()
            if each.name in self.positional or value == default:
                continue
            for word in _words(value):
                name = option(each.name)
                if isinstance(value, bool):
                    options.append(name if value else name.replace("--", "--no-"))
                else:
                    options += [name, word]
        words = [word for name in self.positional for word in _words(getattr(self, name))]
        dashed = any(word.startswith("-") for word in words)
        ordered = [*options, "--", *words] if dashed else [*words, *options]
        return " ".join(["arrayhouse", self.kind, *map(_for_shell, ordered)])


@dataclass(frozen=True, kw_only=True)
class NamedRequest(Request):
    name: str

    def __post_init__(self) -> None:
        super().__post_init__()
        require_name(self.name)


@dataclass(frozen=True, kw_only=True)
class IngestRequest(Request):
    kind = "ingest"
    positional = ("files",)
    choices: ClassVar = {
        "scale": ("log2", "linear"),
        "layout": ("wide", "transposed", "long"),
        "decimal": (".", ","),
    }

    files: tuple[Source, ...]
    experiment: str
    samples: Source = None
    probes: Source = None
    scale: str | None = None
    platform: str | None = None
    organism: str | None = None
    derive: Mapping[str, str] = field(default_factory=dict)
    layout: str = "wide"
    sheet: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_name(self.experiment)
        if not self.files:
            raise ArrayhouseError("Give at least one file to ingest.")


@dataclass(frozen=True, kw_only=True)
class GenesRequest(Request):
    kind = "genes"
    positional = ("file",)

    file: Source
    organism: str | None = None


@dataclass(frozen=True, kw_only=True)
class SetsRequest(NamedRequest):
    kind = "sets"
    positional = ("file",)
    ranges: ClassVar = {"min_score": (0, math.inf)}

    file: Source = None
    organism: str | None = None
    from_pick: str | None = None
    min_score: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.file is None) == (self.from_pick is None):
            raise ArrayhouseError("Give either a file of gene sets or --from-pick.")
        if self.min_score is not None and self.from_pick is None:
            raise ArrayhouseError("--min-score goes with --from-pick.")
        if self.name.partition(":")[0] == "bands":
            raise ArrayhouseError(f"The name '{self.name}' means chromosome bands; choose another.")


@dataclass(frozen=True, kw_only=True)
class FitRequest(NamedRequest):
    kind = "fit"
    positional = ("experiment", "formula")
    choices: ClassVar = {"transform": ("none", "log2", "normal-scores")}
    ranges: ClassVar = {"filter": (0, 1)}

    experiment: str
    formula: str
    where: str | None = None
    ref: Mapping[str, str] = field(default_factory=dict)
    filter: float | None = None
    transform: str | None = None
    trend: bool = False
    contrast: tuple[str, ...] = ()
    pairwise: tuple[str, ...] = ()
    block: str | None = None
    exclude: tuple[str, ...] = ()
    fill: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_formula(self.formula)


@dataclass(frozen=True, kw_only=True)
class DiagnoseRequest(Request):
    kind = "diagnose"
    positional = ("fit",)
    ranges: ClassVar = {"min_size": (1, math.inf), "seed": (0, 2**63 - 1)}

    fit: str
    sets: tuple[str, ...] = ("bands",)
    genes: bool = False
    min_size: int = DEFAULT_MIN_SIZE
    seed: int = DEFAULT_SEED

    @property
    def name(self) -> str:
        return self.fit

    def on_top_of(self, earlier: "DiagnoseRequest") -> "DiagnoseRequest":
        """A fit has one diagnosis, which keeps the collections and gene values stored so far."""
        choices = {collection_of(choice): choice for choice in (*earlier.sets, *self.sets)}
        return replace(self, sets=tuple(choices.values()), genes=self.genes or earlier.genes)


@dataclass(frozen=True, kw_only=True)
class SetTestRequest(NamedRequest):
    kind = "test"
    positional = ("fit",)
    choices: ClassVar = {"shift": ("median", "mean", "none")}
    ranges: ClassVar = {"permutations": (0, MOST_PERMUTATIONS), **DiagnoseRequest.ranges}

    fit: str
    term: str | None = None
    level: str | None = None
    sets: str = "bands"
    shift: str = "median"
    permutations: int = DEFAULT_PERMUTATIONS
    seed: int = DEFAULT_SEED
    min_size: int = DEFAULT_MIN_SIZE
    block: str | None = None


@dataclass(frozen=True, kw_only=True)
class PickRequest(NamedRequest):
    kind = "pick"
    positional = ("experiment",)
    choices: ClassVar = {
        "transform": ("normal-scores", "log"),
        "variance": ("shrunken", "smooth"),
        "alternative": ("two-sided", "greater", "less"),
    }
    ranges: ClassVar = {"top": (1, math.inf)}

    experiment: str
    by: tuple[str, ...] = ()
    ref: Mapping[str, str] = field(default_factory=dict)
    order: Mapping[str, str] = field(default_factory=dict)
    contrast: tuple[str, ...] = ()
    additive: bool = False
    where: str | None = None
    alpha: float = 0.05
    alternative: str = "two-sided"
    top: int | None = None
    transform: str = "normal-scores"
    offset: float = 0.0
    pooled_ranks: bool = False
    variance: str | None = None
    monotone: bool = True
    pooled_spread: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.alpha < 1:
            raise ArrayhouseError(f"--alpha must be between 0 and 1, not {self.alpha}.")
        if self.offset and self.transform != "log":
            raise ArrayhouseError("--offset goes with --transform log.")


@dataclass(frozen=True, kw_only=True)
class CompareRequest(NamedRequest):
    kind = "compare"
    positional = ("runs",)
    choices: ClassVar = {"method": ("reml", "dl", "fixed")}
    ranges: ClassVar = {"top": (1, math.inf)}

    runs: tuple[str, ...]
    term: str | None = None
    level: str | None = None
    reference: str | None = None
    method: str = "reml"
    map: Mapping[str, str] = field(default_factory=dict)
    top: int = 100
    concordance_only: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 <= len(self.runs) <= MOST_COMPARED:
            raise ArrayhouseError(f"Compare from 2 to {MOST_COMPARED} runs, not {len(self.runs)}.")
        if len(set(self.runs)) < len(self.runs):
            raise ArrayhouseError("A run is named twice; name each run once.")


RunRequest = FitRequest | DiagnoseRequest | SetTestRequest | PickRequest | CompareRequest

# In an order that puts every kind after those it can depend on.
RUN_REQUESTS: dict[str, type[RunRequest]] = {
    each.kind: each
    for each in (FitRequest, PickRequest, DiagnoseRequest, SetTestRequest, CompareRequest)
}


def restore(kind: str, stored: Mapping[str, Any]) -> Any:
    """A request as it was before it was stored as JSON."""
    arguments = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
    request_type: Any = RUN_REQUESTS[kind]
    return request_type(**arguments)


def collection_of(choice: str) -> str:
    return "bands" if choice in BAND_CHOICES else choice


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


def require_name(name: str) -> None:
    if not (name.strip() and name.isprintable()) or len(name) > LONGEST_NAME:
        raise ArrayhouseError(
            f"A name needs 1 to {LONGEST_NAME} printable characters, unlike {repr(name)[:40]}."
        )


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def as_path(source: Source) -> Path:
    return Path(source).expanduser()


def several(given: Any) -> tuple[Any, ...]:
    """One value or a list of them, as a tuple."""
    if given is None:
        return ()
    many = isinstance(given, list | tuple | set) or getattr(given, "ndim", None) == 1
    return tuple(given) if many else (given,)


def assignments(given: Any) -> tuple[str, ...]:
    """Texts of the form NAME=VALUE, from those or from a mapping."""
    if isinstance(given, Mapping):
        return tuple(f"{name}={value}" for name, value in given.items())
    return several(given)


def pairs(name: str, given: Mapping[str, object] | Iterable[str] | None) -> dict[str, str]:
    """A mapping, or texts of the form NAME=VALUE, as a mapping."""
    if isinstance(given, Mapping):
        return {str(key): _listed(value) for key, value in given.items()}
    found: dict[str, str] = {}
    for text in several(given):
        parts = re.fullmatch(r"\s*(`[^`]+`|[^=]*?)\s*=\s*(.*?)\s*", str(text), re.DOTALL)
        key, value = parts.groups() if parts else ("", "")
        if not (key and value):
            raise ArrayhouseError(f"{option(name)} takes NAME=VALUE, not '{text}'.")
        if found.setdefault(key.strip("`"), value) != value:
            raise ArrayhouseError(f"{option(name)} gives {key} two values; keep one.")
    return found


def _plain(declared: Field[Any], value: Any) -> Any:
    """`value` as its field's type, from the NumPy scalars and the like that Python callers have."""
    if declared.type == tuple[str, ...]:
        return tuple(map(str, several(value)))
    kind, *optional = (
        get_args(declared.type) if isinstance(declared.type, UnionType) else [declared.type]
    )
    if kind not in (str, int, float, bool) or (value is None and optional):
        return value
    if value is None and declared.default is not MISSING:
        return declared.default
    is_number = isinstance(value, Real) or (kind is bool and value in (True, False))
    if not (is_number or isinstance(value, kind)) or (kind is int and value % 1):
        wanted = {str: "one text", int: "a whole number", float: "a number"}.get(
            kind, "true or false"
        )
        raise ArrayhouseError(f"{option(declared.name)} takes {wanted}, not {value!r}.")
    return kind(value)


def _listed(value: object) -> str:
    """A value as text; a list as a line of CSV."""
    values = several(value)
    if len(values) < 2:
        return "".join(map(str, values))
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()


def _for_shell(word: str) -> str:
    """SQL is full of single quotes, and reads better in double ones where those are safe."""
    if "'" in word and not re.search(r"[$`\\!]", word):
        return '"' + word.replace('"', '\\"') + '"'
    return shlex.quote(word)


def _words(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, each in value.items()]
    return [str(each) for each in several(value)]
