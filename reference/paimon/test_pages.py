"""The pages, in Chromium."""

import json
import os
import shutil
import subprocess
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright
from serving import import_small_files, serving

HOSTILE = "<script>console.error(1)</script>"
JOINED = "👩\u200d🔬 day=1"
WIDE, PHONE = {"width": 1200, "height": 900}, {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


@pytest.fixture
def page(browser):
    """It fails a test that leaves anything on the console, or loads anything from another host."""
    page = browser.new_page(viewport=WIDE)
    page.complaints = []
    page.on("console", lambda message: "Failed to load resource" in message.text or page.complaints.append(message.text))
    page.on("pageerror", lambda error: page.complaints.append(error))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:", "data:")) or page.complaints.append(r.url))
    yield page
    page.close()
    assert page.complaints == []


def check_fit(page, name):
    """Nothing may reach beyond the window, or be cut off. LAKECOMB_SCREENSHOTS names a folder for pictures."""
    for size in [PHONE, WIDE]:
        page.set_viewport_size(size)
        if folder := os.environ.get("LAKECOMB_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{size['width']}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        is_cut = "e => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().left < 0"
        cut = f"all => all.filter({is_cut}).map(e => e.innerText)"
        assert page.locator(".x-ticks span, .y-ticks span, .x-name, code").evaluate_all(cut) == []


@pytest.fixture
def hostile(lakecomb, tmp_path):
    """A warehouse with a table, a column and values that are named like elements."""
    (source := tmp_path / "source").mkdir()
    for n in range(4):
        pq.write_table(
            pa.table({"<script>": [HOSTILE, f"{HOSTILE}{n}"], "x": [n, 9], "p": ['"><b>', "q"]}), source / f"{n}.parquet"
        )
    lakecomb("import", source, tmp_path / "warehouse" / "<script>", "--partition-by", "p", "-ometadata.stats-mode=full")
    return tmp_path / "warehouse"


def test_the_browser_reports_what_a_page_writes_to_the_console(page):
    with page.expect_console_message():
        page.set_content(HOSTILE)
    assert page.complaints.pop() == "1"


def test_text_from_a_table_stays_text_in_its_file(hostile, page, lakecomb, tmp_path):
    lakecomb("optimize", hostile / "<script>", "--by", "<script>,x")
    lakecomb("inspect", hostile / "<script>", "--html", tmp_path / "page.html")
    page.goto(f"file://{tmp_path}/page.html")
    expect(page.locator(".plot svg")).to_have_count(3)
    expect(page.locator(".x-name").first).to_have_text("<script>")
    expect(page.locator("script")).to_have_count(0)
    check_fit(page, "hostile")


def test_text_from_a_table_stays_text_in_the_service(hostile, page, lakecomb):
    with serving(lakecomb, hostile) as service:
        service.await_runs(1)
        page.goto(service.url)
        expect(page.locator("#runs")).to_contain_text("committed")
        page.get_by_role("link", name="<script>").first.click()
        expect(page.locator("h1")).to_have_text("<script>")
        expect(page.locator("main script")).to_have_count(0)


@pytest.fixture(scope="module")
def busy(lakecomb, shared_tables, tmp_path_factory):
    """A service with 200 tables, among them one of each kind of page."""
    folder = tmp_path_factory.mktemp("busy")
    warehouse = folder / "warehouse"
    import_small_files(lakecomb, folder, small := folder / "small")
    for name in ["sales.db/returns", "sales.db/stock", JOINED]:
        shutil.copytree(small, warehouse / name)
    (warehouse / "sales.db/returns/snapshot/snapshot-1").write_text("{")
    lakecomb("optimize", small)
    for n in range(193):
        shutil.copytree(small, warehouse / f"web.db/events_{n:03}")
    import_small_files(lakecomb, folder, warehouse / "hudi/orders", "--format", "hudi")
    zipfile.ZipFile(shared_tables / "hudi" / "mor_v8_trips_8i3u1d.zip").extractall(folder / "unpacked")
    (folder / "unpacked" / "v8_trips_8i3u1d").rename(warehouse / "hudi/rides")
    lakecomb("demo", warehouse / "sales.db/accounts", "--primary-key")
    lakecomb("demo", warehouse / "sales.db/trips")
    (folder / "writer.properties").write_text("hoodie.parquet.compression.codec=zstd\n")
    rules = [
        {"match": "sales.stock", "idle": "1h"},
        {
            "match": "sales.trips",
            "by": "pickup",
            "expire": True,
            "options": {"snapshot.num-retained.min": 2, "snapshot.num-retained.max": 2},
        },
        {"match": "hudi/orders", "by": "x", "lock": "filesystem", "props": "writer.properties", "pause": True},
    ]
    (folder / "policy.yaml").write_text(json.dumps({"tables": rules}))
    with serving(lakecomb, os.path.relpath(warehouse), "--config", folder / "policy.yaml", interval="2s") as service:
        service.until(lambda: any(run["command"] == "expire" for run in service.runs()))
        service.await_state("sales.db/trips", "in shape")
        service.await_state(JOINED, "in shape")
        yield service


def test_the_overview_leads_with_what_is_wrong(busy, page):
    page.goto(busy.url)
    expect(page.locator("h1")).to_have_text("1 of 200 tables needs attention")
    first = page.locator("#tables tbody tr").first
    expect(first).to_contain_text("sales.db/returns")
    expect(first.locator(".unknown")).to_have_text("unknown")
    expect(first.locator(".next")).to_be_visible()
    expect(page.locator("#runs tr", has_text="expire")).to_contain_text("deleted")
    colours = {
        page.locator("#tables td .state", has_text=state).first.evaluate("e => getComputedStyle(e).color")
        for state in ["in shape", "waiting for idle", "unreadable"]
    }
    assert len(colours) == 3
    check_fit(page, "overview")


def test_the_list_can_be_searched_filtered_ordered_and_skipped(busy, page):
    page.goto(busy.url)
    names = page.locator("#tables tbody td:first-child")
    page.get_by_role("button", name="Show").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Next")).to_be_focused()

    page.get_by_label("Order").select_option("size")
    page.get_by_role("searchbox").fill("SALES.db/t")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["sales.db/trips"])
    page.goto(busy.url)
    page.get_by_role("link", name="waiting for idle").click()
    expect(names).to_have_text(["sales.db/stock"])
    page.goto(f"{busy.url}/?search=day%3D")
    assert [name.strip() for name in names.all_text_contents()] == [JOINED]
    names.get_by_role("link").click()
    expect(page.locator("#history")).to_contain_text("4 → 1")


@pytest.mark.parametrize(
    "name, part, text",
    [
        ("sales.db/returns", "main .box.bad", "snapshot-1"),
        ("sales.db/accounts", "#levels", "sorted run"),
        ("sales.db/trips", ".plot.flat >> nth=0", "pickup"),
        ("hudi/rides", "#logs", "sao_paulo"),
    ],
)
def test_a_tables_page_shows_what_matters_for_it(busy, page, name, part, text):
    page.goto(f"{busy.url}/table?name={name}")
    expect(page.locator(part)).to_contain_text(text)
    check_fit(page, os.path.basename(name))


def test_a_copied_command_does_what_the_policy_would_from_any_folder(busy, page, lakecomb):
    page.goto(f"{busy.url}/table?name=hudi/orders")
    command = page.locator("code").inner_text()
    assert "--lock filesystem" in command
    check_fit(page, "orders")
    subprocess.run(command, shell=True, cwd="/", env={"PATH": str(lakecomb.binary.parent)}, check=True)
    busy.until(lambda: busy.tables()["hudi/orders"]["files"] == 1)
    page.reload()
    expect(page.locator("#history .own").first).to_contain_text("--by x")
    expect(page.locator("code")).to_have_count(0)


def test_the_overview_refreshes_itself_and_says_when_it_cannot(page, lakecomb, tmp_path):
    import_small_files(lakecomb, tmp_path, table := tmp_path / "warehouse" / "t")
    page.clock.install()
    with serving(lakecomb, table.parent) as service:
        service.await_state("t", "in shape")
        page.goto(service.url)
        expect(page.locator("h1")).to_have_text("Nothing needs attention")
        (table / "snapshot" / "snapshot-3").write_text("{")
        service.await_state("t", "unreadable")
        page.clock.run_for(11_000)
        expect(page.locator("h1")).to_have_text("1 of 1 table needs attention", timeout=60_000)
        expect(page.get_by_role("alert")).to_be_hidden()
    page.clock.run_for(11_000)
    expect(page.get_by_role("alert")).to_contain_text("out of date", timeout=60_000)
