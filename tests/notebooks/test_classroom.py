"""A class with no network: the teacher's folder, the report in a browser, and JupyterLab."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from conftest import serving
from notebook_tools import assert_clean, assert_solved, assert_tables_compile, outputs, solved
from playwright.sync_api import expect, sync_playwright

from compound_lib.files import downloads
from compound_lib.study.notebooks import find_notebooks

pytestmark = pytest.mark.slow
COMMAND = Path(sys.executable).with_name("compound-study")
# Python loads this in the command, its kernels and its workers.
QUICK = "--quick", "-p", "batch_size", "64"
NO_NETWORK = """
import sys

def refuse(event, args):
    if event == "socket.getaddrinfo" and args[0] not in ("localhost", "127.0.0.1", "::1"):
        open(__file__ + ".attempts", "a").write(f"{args[0]}\\n")
        raise OSError("no network")

sys.addaudithook(refuse)
"""


@pytest.fixture(scope="module")
def laptop(cli, fares, tmp_path_factory):
    """A student's folder and environment. The teacher's own folder is gone."""
    teacher, student = map(tmp_path_factory.mktemp, ("teacher", "student"))
    data = downloads.published_file("/nombank_dev.conll").parents[5]
    with serving(data) as mirror, pytest.MonkeyPatch.context() as patch:
        patch.setattr(downloads, "HOME", teacher / "empty")
        for name, value in {"MIRROR": mirror, "DATA": "data", "CACHE": "cache"}.items():
            patch.setenv(
                f"COMPOUND_LIB_{name}", value if name == "MIRROR" else f"{teacher / value}"
            )
        assert str(teacher / "cache") in cli("fetch").stdout
        done = cli("run", "07", *QUICK, "--jobs", 1, "--out", teacher / "results")
        assert done.exit_code == 0, done.stderr
    shutil.copytree(teacher, student / "class")
    shutil.rmtree(teacher)
    (student / "sitecustomize.py").write_text(NO_NETWORK)
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    ours = {"COMPOUND_LIB_DATA": "class/data", "COMPOUND_LIB_CACHE": "class/cache"}
    return student, kept | ours | {"HOME": str(student), "PYTHONPATH": str(student)}


@pytest.fixture(scope="module")
def results(laptop):
    folder, env = laptop
    command = [COMMAND, "run", *solved([], folder / "solved", twice=["02"]), *QUICK]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "results"


@pytest.fixture
def page(program):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"), args=quiet)
        yield browser.new_page()


def test_notebooks_1_to_7_need_no_network_and_no_training(results):
    assert not (results.parent / "sitecustomize.py.attempts").exists()
    printed = [o.get("text", "") for path in results.glob("notebooks/*") for o in outputs(path)]
    assert not any("Training" in text for text in printed)
    assert_clean(results)
    assert_solved(results)
    for name in (
        "tables/table_6.csv",
        "tables/table_7.csv",
        "figures/figure_1.png",
        "figures/figure_2.png",
    ):
        assert (results / name).is_file()
    for table, value in ("table_5", "71.0"), ("table_8", "48.34"), ("verdicts", "7.635"):
        assert value in (results / "tables" / f"{table}.csv").read_text("utf-8")


def test_the_tables_compile(results, program, tmp_path):
    assert_tables_compile(results, program("pdflatex"), tmp_path)


UNMARKED = """[...document.querySelectorAll("table")].filter(
    t => t.scrollWidth > t.clientWidth + 1 == t.previousElementSibling.hidden).length == 0"""

# Scrolls each table to its end. Returns the numbers that are covered, or not under their heading.
MISREAD = """[...document.querySelectorAll("table.dataframe")].flatMap(table => {
    table.scrollLeft = table.scrollWidth;
    const frame = table.getBoundingClientRect();
    return [...table.querySelectorAll("tbody tr:first-child td")].filter(cell => {
        cell.scrollIntoView({block: "center", inline: "nearest"});
        const box = cell.getBoundingClientRect();
        const ends = [Math.max(box.left, frame.left) + 3, Math.min(box.right, frame.right) - 3];
        const isSeen = ends.every(x => document.elementFromPoint(x, box.top + 5) == cell);
        const hasHeading = [...table.querySelectorAll("thead th")].some(
            th => Math.abs(th.getBoundingClientRect().right - box.right) < 1);
        return !isSeen || !hasHeading;
    }).map(cell => cell.textContent);
})"""
CUT_OFF = """[...document.querySelectorAll("figure img")].filter(
    image => image.getBoundingClientRect().right > innerWidth).map(image => image.alt)"""


@pytest.mark.parametrize("width", [390, 1280])
def test_the_report_in_a_browser(results, page, width, tmp_path):
    requested, linked, visited = [], set(), []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": width, "height": 667})

    def inspect():
        page.wait_for_load_state()
        visited.append(name := page.url.rpartition("/")[2].removesuffix(".html"))
        page.screenshot(path=tmp_path / f"{name}.png")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        page.wait_for_function(UNMARKED)
        assert not re.search("press Enter|Click a|Replace each", page.inner_text("body")), name
        assert page.evaluate("[...document.images].every(i => i.naturalWidth || !i.src)"), name
        assert page.evaluate(MISREAD) == page.evaluate(CUT_OFF) == [], name
        page.evaluate("scrollTo(0, 0)")
        linked.update(page.evaluate("[...document.links].map(a => a.href.split('#')[0])"))

    page.goto((results / "index.html").as_uri())
    inspect()
    expect(page.get_by_text("Data: fares2016")).to_be_in_viewport()
    expect(page.get_by_text("A quick run draws no verdicts.")).to_be_in_viewport()
    assert {"NomBank, PCEDT", "macro-F1", "unseen"} <= {*page.locator("dt").all_inner_texts()}
    page.locator("figure img").first.click()
    page.wait_for_url(re.compile(r"/figures/\w+\.png$"))
    page.go_back()
    page.get_by_role("link", name="1. What is there").click()
    inspect()
    code = page.locator("details", has_text="study = open_study").first
    expect(code.locator("pre").last).to_be_hidden()
    code.locator("summary").click()
    expect(code.locator("pre").last).to_be_visible()
    while (onward := page.locator("[rel=next]")).count():
        onward.first.click()
        inspect()
    assert visited == ["index", *(path.stem for path in find_notebooks([]))]
    expect(page.get_by_text("Does the model need both words?")).to_have_count(0)
    page.locator("[rel=prev]").first.click()
    assert visited[-2] in page.url
    for_people = (path for path in results.rglob("[!.]*.*") if path.suffix != ".npz")
    assert linked == {path.as_uri() for path in for_people}
    page.goto((results / "report.html").as_uri())
    styles = "[...document.querySelectorAll('{}')].map(part => getComputedStyle(part).{})"
    assert set(page.evaluate(styles.format("tbody th", "verticalAlign"))) == {"top"}
    assert "fixed" not in page.evaluate(styles.format("body *", "position"))
    assert page.get_by_alt_text(re.compile("A heat map.*The highest value is")).count()
    assert all(url.startswith("file:") for url in requested)


@pytest.fixture
def lab(laptop):
    """The address of `compound-study lab`, in a folder where notebook 3 has been edited."""
    folder, env = laptop
    (original,) = find_notebooks(["03"])
    (folder / "mine").mkdir()
    edited = original.read_text("utf-8").replace("quick = False", "quick = True")
    edited = edited.replace("batch_size = 5", "batch_size = 64")
    (folder / "mine" / original.name).write_text(edited, "utf-8")
    settings = {
        "ServerApp": {"port": 0, "ip": "127.0.0.1"},
        "LabApp": {"open_browser": False},
    }
    (folder / "jupyter_server_config.json").write_text(json.dumps(settings))
    env = env | dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(folder))
    with psutil.Popen([COMMAND, "lab", "mine", "--allow-root"], cwd=folder, env=env) as server:
        while not (started := list(folder.glob("jpserver-*-open.html"))):
            assert server.poll() is None
            time.sleep(0.2)
        about = json.loads(next(started[0].parent.glob("jpserver-*.json")).read_bytes())
        yield f"{about['url']}lab/tree/{original.name}?token={about['token']}"
        for process in *server.children(recursive=True), server:
            process.kill()


def test_jupyterlab_runs_a_notebook_and_answers_a_widget(laptop, lab, page, tmp_path):
    page.set_default_timeout(patience := 300_000)
    page.set_viewport_size({"width": 1200, "height": 9000})  # it draws only the cells in sight
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    box, view = page.get_by_label("Compound", exact=True), page.locator(".widget-output")
    for typed, answer in ("zebra", "is not two or more words"), ("zebra saddle", "zebra saddle"):
        box.fill(typed)
        box.press("Enter")
        expect(view).to_contain_text(answer, timeout=patience)
    page.locator(".jp-Cell", has=box).screenshot(path=tmp_path / "widget.png")
    expect(view).to_contain_text("The likeliest relations")
    expect(page.get_by_text("Not answered yet.")).to_have_count(3, timeout=patience)
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    assert not (laptop[0] / "sitecustomize.py.attempts").exists()
