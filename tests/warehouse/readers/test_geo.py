import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from arrayhouse.warehouse.readers import geo
from tests.warehouse.readers.examples import DATA_SET, FAMILY, assert_is_the_example, read, refused

SERIES_PATH = "/series/GSE12nnn/GSE12345/soft/GSE12345_family.soft.gz"
SERIES = gzip.compress(FAMILY.encode())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.pages:
            return self.send_error(404)
        body, length = self.server.pages[self.path]
        if body is None:
            return self.server.closing.wait()
        self.send_response(200)
        if length:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *arguments):
        """Keeps the test output quiet."""


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.pages, running.requests, running.closing = {}, [], threading.Event()
        monkeypatch.setenv("ARRAYHOUSE_GEO_URL", f"http://127.0.0.1:{running.server_port}/")
        monkeypatch.setenv("ARRAYHOUSE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.closing.set()
        running.shutdown()


def test_accessions_are_told_from_file_names():
    assert all(map(geo.is_accession, ["GSE781", "gds507", "GPL96", "GSM1"]))
    assert not any(map(geo.is_accession, ["GSE", "GSE781.txt", "data/GSE781", "GSE781\n"]))


def test_a_series_is_downloaded_once_with_progress(server):
    server.pages[SERIES_PATH] = SERIES, len(SERIES)
    reports = []
    paths = geo.download("gse12345", progress=lambda *report: reports.append(report))
    assert_is_the_example(read(*paths))
    assert reports[-1] == (len(SERIES), len(SERIES))
    assert geo.download("GSE12345") == paths
    assert server.requests == [SERIES_PATH]


@pytest.mark.parametrize(
    ("accession", "path"),
    [
        ("GDS7", "/datasets/GDSnnn/GDS7/soft/GDS7.soft.gz"),
        ("GPL1000", "/platforms/GPL1nnn/GPL1000/annot/GPL1000.annot.gz"),
        ("GPL7", "/query/acc.cgi?acc=GPL7&targ=self&form=text&view=full"),
        ("GSM7", "/query/acc.cgi?acc=GSM7&targ=self&form=text&view=full"),
    ],
)
def test_each_kind_of_record_is_found_where_geo_keeps_it(server, accession, path):
    server.pages[path] = DATA_SET.encode(), None
    assert geo.download(accession)[0].read_text() == DATA_SET


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ((SERIES[:100], len(SERIES)), "it was cut off"),
        ((SERIES[:100], None), "it was cut off"),
        ((FAMILY.encode()[:-30], None), "it was cut off"),
        ((b"<html>Not found</html>", None), "GEO has no public record GSE12345"),
        ((None, None), "timed out"),
    ],
)
def test_a_failed_download_is_never_cached(server, tmp_path, monkeypatch, page, message):
    monkeypatch.setattr(geo, "TIMEOUT_SECONDS", 0.1 if page[0] is None else 60)
    server.pages[SERIES_PATH] = page
    with refused(message):
        geo.download("GSE12345")
    assert not list((tmp_path / "cache").iterdir())


def test_an_unknown_record_and_an_unusable_cache_are_explained(server, save, monkeypatch):
    with refused("GEO has no public record GSE1"):
        geo.download("GSE1")
    monkeypatch.setenv("ARRAYHOUSE_CACHE", str(save("a file")))
    with refused("set ARRAYHOUSE_CACHE"):
        geo.download("GSE1")


def test_ingest_takes_an_accession(server, cli, warehouse):
    server.pages[SERIES_PATH] = SERIES, len(SERIES)
    assert cli("ingest", "GSE12345", "--experiment", "x").code == 0
    assert warehouse.list()["name"].tolist() == ["x"]
    missing = cli("ingest", "GSE99", "--experiment", "y")
    assert (missing.code, missing.err) == (
        1,
        "Error: GEO has no public record GSE99; check the accession.\n",
    )
