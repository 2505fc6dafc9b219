"""Turns the attributes of GEO samples into a sample sheet, leaving out the boilerplate."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.readers import names
from arrayhouse.warehouse.readers.model import SampleSheet
from arrayhouse.warehouse.readers.sheet_columns import NamedCells, make_sheet

# A record's values by lower-case label, less the entity's prefix: `title` for `!Sample_title`.
Attributes = Mapping[str, Sequence[str]]


def geo_sheet(source: str, ids: list[str], samples: Sequence[Attributes]) -> SampleSheet:
    """The sheet of `samples`, whose accessions are `ids`."""
    if not ids:
        raise ArrayhouseError(f"{source} describes no samples.")
    return make_sheet(source, ids, geo_columns(samples), id_name="geo_accession")


def geo_columns(samples: Sequence[Attributes]) -> list[NamedCells]:
    """Each characteristic under its own key, however the samples order or omit them."""
    columns: dict[str, tuple[str, list[str]]] = {}
    for row, sample in enumerate(samples):
        pairs = list(_variables(sample))
        keys = names.made_unique([key for key, _ in pairs])
        for key, (_, value) in zip(keys, pairs, strict=True):
            if value:
                columns.setdefault(key.casefold(), (key, [""] * len(samples)))[1][row] = value
    return sorted(columns.values(), key=lambda column: column[0] == "description")


def commonest(samples: Sequence[Attributes], label: str) -> str | None:
    """The value that most of `samples` have for an attribute."""
    counts = Counter(value for sample in samples for value in sample.get(label, ()) if value)
    return counts.most_common(1)[0][0] if counts else None


def no_values(source: str) -> ArrayhouseError:
    """The error for a GEO record whose tables are empty."""
    return ArrayhouseError(
        f"GEO holds no values for {source}, as is usual for sequencing; ingest a matrix from "
        "the series' supplementary files, and give this file as --samples."
    )


def _variables(sample: Attributes) -> Iterator[tuple[str, str]]:
    def whole(label: str) -> str:
        return "; ".join(filter(None, sample.get(label, ())))

    yield "title", whole("title")
    yield "description", whole("description")
    has_two_channels = bool(whole("source_name_ch2") or whole("label_ch2"))
    for channel, suffix in (("_ch1", ""), ("_ch2", "_ch2")):
        yield f"source_name{suffix}", whole(f"source_name{channel}")
        for cell in filter(None, sample.get(f"characteristics{channel}", ())):
            key, colon, value = (part.strip() for part in cell.partition(":"))
            yield (key + suffix, value) if colon and key else (f"characteristics{suffix}", cell)
        if has_two_channels:  # the dyes show which arrays are swapped
            yield f"label{suffix}", whole(f"label{channel}")
