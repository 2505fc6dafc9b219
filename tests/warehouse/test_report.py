import html
import re
import shlex
import shutil

import duckdb
import numpy as np
import pytest

from arrayhouse.warehouse import ArrayhouseError
from arrayhouse.warehouse.context import Context
from arrayhouse.warehouse.reports import demo_report
from arrayhouse.warehouse.storage.database import Database
from tests.studies import make_study

HOSTILE = "<script>alert(1)</script>"
QUIET_CHROMIUM = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def report(warehouse, name):
    return warehouse.report(name, warehouse.path.with_suffix(".html")).read_text(encoding="utf-8")


def section(page, name):
    """The words of one section."""
    markup = re.search(rf'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


def blocks(page, kind):
    found = re.findall(rf'<pre class="{kind}">(.*?)</pre>', page, re.DOTALL)
    return [html.unescape(block).strip() for block in found]


@pytest.fixture(scope="module")
def demo_file(demo):
    return demo.path.with_name("arrayhouse-demo.html")


@pytest.fixture(scope="module")
def demo_page(demo_file):
    return demo_file.read_text(encoding="utf-8")


def test_the_demo_ends_with_a_small_report_that_leads_with_findings(demo_file, demo_page):
    assert demo_file.stat().st_size < 5_000_000
    order = re.findall(r'<section id="(\w+)"', demo_page)
    assert order == ["findings", "figures", "tables", "methods", "reproduce"]
    findings = section(demo_page, "findings")
    assert "Of 3,386 probes, 135 are higher in BCR/ABL and 27 higher in NEG" in findings
    assert "Of 24 chromosomes, 3 are higher in hyperd." in findings
    assert "25006 (missing sex, kinet)" in findings
    assert "refusal" not in demo_page


def test_the_methods_come_from_the_record(demo_page):
    methods = section(demo_page, "methods")
    for phrase in (
        "75 arrays of demo_all",
        "exceeded the 0.6 quantile",
        "reference NEG for mol.biol",
        "less the median t of all genes",
        "10,000 permutations with seed 1",
        "estimated by REML",
        "duckdb " + duckdb.__version__,
    ):
        assert phrase in methods


def test_the_sql_runs_in_a_plain_client_and_gives_the_tables(demo, demo_page):
    tables = re.findall(r'<div class="result".*?</table>', demo_page, re.DOTALL)
    queries = blocks(demo_page, "sql")
    assert len(queries) == len(tables) > 10
    with duckdb.connect(demo.path, read_only=True) as client:
        for query, table in zip(queries, tables, strict=True):
            rows = client.execute(query).fetchall()
            assert re.search(rf"\b{len(rows):,} rows?<", table)
            assert f'<tr><td class="t">{rows[0][0]}<' in table.partition("<tbody>")[2][:80]


def test_the_commands_reproduce_the_results_and_figures(loaded, cli, tmp_path):
    where = "stage <> 'III' OR \"sex\" = 'M'"
    loaded.fit("study", "~ stage + group", "-my fit", where=where, pairwise="stage")
    loaded.test("-my fit", "bands", term="group", permutations=200, seed=7)
    query = "SELECT * FROM set_stats ORDER BY set_name"
    before, page = loaded.sql(query), report(loaded, "bands")
    loaded.drop("-my fit")
    results, figures = (block.splitlines() for block in blocks(page, "commands"))
    for command in (*results, *results, *figures):
        assert cli(*shlex.split(command)[1:]).code == 0, command
    assert loaded.sql(query).equals(before)
    assert len(list(tmp_path.glob("figure-*.pdf"))) == page.count("<figure>") == 3


def test_each_further_effect_has_a_command_for_its_own_figure(loaded, cli):
    loaded.fit("study", "~ stage", "stages", pairwise="stage")
    page = report(loaded, "stages")
    assert "Effect and evidence for stage: III minus II." in page
    *_, last = blocks(page, "commands")[1].splitlines()
    assert "--level 'III - II'" in last
    assert cli(*shlex.split(last)[1:]).code == 0


def test_an_experiment_without_variables_or_genes(warehouse):
    values = 2 ** make_study(samples=8).values
    values["s03"] = np.random.default_rng(1).permutation(values["s03"]) * 5
    values["s05"] = np.nan
    warehouse.ingest(values, "bare")
    warehouse.fit("bare", "~ 1", "means")
    warehouse.diagnose("means")
    page = report(warehouse, ["bare", "means"])
    findings = section(page, "findings")
    assert "s03 is much less like the other arrays" in findings
    assert "may not have been normalized together" in findings
    assert "no values at all: s05" in findings
    assert page.count("<figure>") == 9


def test_the_page_names_the_file_but_not_its_folder(warehouse, tmp_path):
    make_study(samples=2).write(tmp_path)
    warehouse.ingest(tmp_path / "matrix.tsv", "study")
    page = report(warehouse, "study")
    assert "loaded from matrix.tsv." in page
    assert tmp_path.name not in page


def test_what_cannot_be_drawn_is_said_and_stops_nothing(warehouse):
    study = make_study(samples=4, effect=0)
    study.values.iloc[:, :] = study.values.to_numpy()[:, :1]
    study.ingest(warehouse, "study")
    warehouse.fit("study", "~ group", "flat")
    page = report(warehouse, "flat")
    assert "No probe could be tested" in section(page, "findings")
    assert "No volcano figure. There is nothing to draw" in section(page, "figures")


def test_no_permutations_no_picks_and_concordance_only(loaded):
    loaded.test("fit", "plain", permutations=0)
    loaded.pick("study", "none", by="sex", alternative="less", alpha=1e-9)
    loaded.pick("study", "some", by="group", top=10)
    loaded.compare(["fit", "some", "none"], "loose")
    page = report(loaded, ["plain", "none", "loose"])
    findings = section(page, "findings")
    assert "no band has a p-value" in findings
    assert "Of 320 probes, none is picked" in findings
    assert "Correlations between the 3 studies" in findings
    assert (page.count("<figure>"), page.count("refusal")) == (6, 0)


def test_a_stale_report_says_so_first(loaded):
    loaded.diagnose("fit")
    make_study(seed=2).ingest(loaded, "study", replace=True)
    page = report(loaded, "fit")
    assert section(page, "findings").startswith("Findings Out of date. The input of fit")
    assert re.search("No gene figure.*run refresh", section(page, "figures"))


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("fit", "report.pdf", "must end in .html"),
        ("fit", "absent/report.html", "does not exist"),
        ("fitt", "report.html", "did you mean 'fit'"),
    ],
)
def test_refusals_leave_no_file(loaded, tmp_path, name, output, message):
    with pytest.raises(ArrayhouseError, match=message):
        loaded.report(name, tmp_path / output)
    assert list(tmp_path.iterdir()) == [loaded.path]


def test_the_demo_overwrites_only_its_own_report(loaded, tmp_path):
    loaded.test("fit", "quick", permutations=0, sets="bands:chromosomes")
    theirs = loaded.report("quick", tmp_path / "arrayhouse-demo.html")
    content, context = theirs.read_bytes(), Context(Database(loaded.path))
    written = {demo_report.write_demo_report(context, ["quick"]) for _ in range(2)}
    assert written == {tmp_path / "arrayhouse-demo-2.html"}
    assert theirs.read_bytes() == content


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture
def page(browser):
    """A tab that fails the test on any error, dialog, or request beyond the file itself."""
    tab, faults = browser.new_page(), []
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", faults.append)
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda asked: asked.is_navigation_request() or faults.append(asked.url))
    yield tab
    tab.close()
    assert faults == []


def fits_across(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_reads_offline_at_laptop_and_phone_widths(page, demo_file):
    page.goto(demo_file.as_uri())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 1000)")
    for width in (1366, 320):
        page.set_viewport_size({"width": width, "height": 800})
        assert fits_across(page)
    page.locator("img").first.click()
    assert page.locator("img").first.bounding_box()["width"] > 700
    assert fits_across(page)


def test_tables_sort_and_search(page, demo_file):
    page.goto(demo_file.as_uri())
    table = page.locator("#table-1")

    def column(number):
        return table.locator(f"tbody tr:not([hidden]) td:nth-child({number})").all_text_contents()

    for name, number in (("estimate", 3), ("p", 6)):
        for descending in (False, True):
            table.get_by_role("button", name=re.compile(rf"^{name}\b")).click()
            numbers = list(map(float, column(number)))
            assert numbers == sorted(numbers, reverse=descending)
    table.locator("input").fill("abl1 1635")
    assert column(2) == ["ABL1"]
    assert "1 found in the first 1,000 of 3,386 rows" in table.inner_text()
    table.locator("input").fill("")
    assert len(column(2)) == 1000


def test_names_stay_text_in_the_page(page, warehouse):
    name = f'"><img src=x>{HOSTILE}' + "x" * 120
    study = make_study(samples=6, prefix=HOSTILE)
    study.samples["group"] = [HOSTILE, "</td>{{ 7 * 7 }}'肝"] * 3
    study.values.index = study.probes["probe"] = [HOSTILE + probe for probe in study.values.index]
    study.ingest(warehouse, "study")
    warehouse.fit("study", "~ group", name)
    warehouse.diagnose(name)
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(warehouse.report(name, warehouse.path.with_suffix(".html")).as_uri())
    assert page.title() == page.inner_text("h1") == name
    assert page.locator("script").count() == 1
    assert page.locator("img").count() == page.locator("figure").count()
    assert "</td>{{ 7 * 7 }}'肝" in page.inner_text("#findings")
    assert page.locator("#table-1 td").first.inner_text().startswith(HOSTILE)
    assert fits_across(page)
