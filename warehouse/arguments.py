"""Arguments as callers give them, turned into plain values and back into shell words."""

import csv
import io
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, Field
from numbers import Real
from pathlib import Path
from types import UnionType
from typing import Any, get_args

from arrayhouse.warehouse.errors import ArrayhouseError

# A path, a GEO accession or a pandas frame.
Source = Any


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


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


def as_declared(declared: Field[Any], value: Any) -> Any:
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


def for_shell(word: str) -> str:
    """SQL is full of single quotes, and reads better in double ones where those are safe."""
    if "'" in word and not re.search(r"[$`\\!]", word):
        return '"' + word.replace('"', '\\"') + '"'
    return shlex.quote(word)


def as_words(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, each in value.items()]
    return [str(each) for each in several(value)]
