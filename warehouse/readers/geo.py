"""Downloads GEO records into a cache that only ever holds complete files."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from arrayhouse.warehouse.errors import ArrayhouseError

Progress = Callable[[int, int | None], None]

TIMEOUT_SECONDS = 60.0
_ACCESSION = re.compile(r"(GSE|GDS|GPL|GSM)[0-9]{1,12}", re.IGNORECASE)
_FILES_URL = "https://ftp.ncbi.nlm.nih.gov/geo"
_QUERY_URL = "https://www.ncbi.nlm.nih.gov/geo"
_QUERY = "query/acc.cgi?acc={accession}&targ=self&form=text&view=full"
# Where each kind of record may be, the most useful first.
_PLACES = {
    "GSE": ["series/{group}/{accession}/soft/{accession}_family.soft.gz"],
    "GDS": [
        "datasets/{group}/{accession}/soft/{accession}_full.soft.gz",
        "datasets/{group}/{accession}/soft/{accession}.soft.gz",
    ],
    "GPL": ["platforms/{group}/{accession}/annot/{accession}.annot.gz", _QUERY],
    "GSM": [_QUERY],
}


def is_accession(text: str) -> bool:
    """Whether `text` names a GEO series, data set, platform or sample."""
    return _ACCESSION.fullmatch(text) is not None


def download(accession: str, *, progress: Progress | None = None) -> list[Path]:
    """The cached files of a record; `progress` gets the bytes so far and the total, if known."""
    if not is_accession(accession):
        raise ArrayhouseError(f"'{accession}' is not a GEO accession such as GSE781 or GDS507.")
    accession = accession.upper()
    places = {_cache() / _file_name(accession, place): place for place in _PLACES[accession[:3]]}
    try:
        if cached := [path for path in places if path.is_file()]:
            return cached[:1]
        _cache().mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=_cache()) as folder:
            for path, place in places.items():
                partial = Path(folder, path.name)
                if _fetch(accession, _url(accession, place), partial, progress):
                    return [partial.replace(path)]
    except OSError as error:
        raise ArrayhouseError(
            f"Cannot write to the cache {_cache()} ({error.strerror}); "
            "set ARRAYHOUSE_CACHE to another folder."
        ) from error
    raise ArrayhouseError(f"GEO has no public record {accession}; check the accession.")


def _cache() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("ARRAYHOUSE_CACHE") or user_cache_path("arrayhouse")).expanduser()


def _file_name(accession: str, place: str) -> str:
    name = "{accession}.soft" if place == _QUERY else place.rpartition("/")[2]
    return name.format(accession=accession)


def _url(accession: str, place: str) -> str:
    base = os.environ.get("ARRAYHOUSE_GEO_URL") or (_QUERY_URL if place == _QUERY else _FILES_URL)
    group = re.sub(r"\d{1,3}$", "nnn", accession)  # GEO keeps a thousand records to a folder
    return f"{base.rstrip('/')}/{place.format(accession=accession, group=group)}"


def _fetch(accession: str, url: str, target: Path, progress: Progress | None) -> bool:
    """Save `url` whole as `target`; False if GEO has no such record."""
    from http.client import HTTPException, IncompleteRead
    from urllib.error import HTTPError
    from urllib.request import urlopen

    from arrayhouse.warehouse.readers import limits

    size = 0
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response, target.open("wb") as file:
            total = getattr(response, "length", None)
            while chunk := response.read1(1 << 18):
                size += file.write(chunk)
                limits.check_size(url, total or size, total or size, limits.STREAMED_BYTES)
                if progress:
                    progress(size, total)
        if total is not None and size < total:
            raise IncompleteRead(b"")
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(error, HTTPError):
            error.close()
            if error.code == 404:
                return False
        cause = "it was cut off" if isinstance(error, IncompleteRead) else str(error)
        raise _failure(accession, url, cause) from error
    with target.open("rb") as file:
        if not file.read(2).startswith((b"\x1f\x8b", b"^")):
            return False  # the query page answers an unknown accession with a message
    if not _is_whole(target):
        raise _failure(accession, url, "it was cut off")
    return True


def _is_whole(path: Path) -> bool:
    """Whether the content ends properly, which a server that states no length cannot promise."""
    from arrayhouse.warehouse.readers.formats.soft_entities import read_entities
    from arrayhouse.warehouse.readers.opening import open_text
    from arrayhouse.warehouse.readers.sources import open_source

    with suppress(ArrayhouseError), open_source(path) as source:
        read_entities(open_text(source, ""), lambda entity, table: None)
        return True
    return False


def _failure(accession: str, url: str, cause: str) -> ArrayhouseError:
    return ArrayhouseError(
        f"Could not download {accession} from {url} ({cause}); "
        "try again, or download the file yourself and give its path."
    )
