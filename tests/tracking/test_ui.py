"""MLflow's UI as `subspacer ui` serves it, in a browser."""

import json
import shutil
import signal
import sqlite3
import urllib.request
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from helpers import answers, free_port, numeric, query, quick_search, start

from subspacer.tracking import ui, view

DATABASE = "mlruns/mlflow.db"
DESIGNS = [
    {"selectors": "anova", "k": [3, 2, 1], "model": "linear"},
    {"selectors": "lasso(alpha=0.1)", "k": 5, "model": "linear"},
    {"selectors": "lasso(alpha=2)", "k": 2, "model": "tree"},
]
RANKED = (
    "SELECT run_uuid, name FROM runs JOIN latest_metrics USING (run_uuid) "
    "WHERE key = 'selection_score' AND experiment_id = 2 ORDER BY value DESC"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("a 5% study?"))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        for name, designs in (("earlier", DESIGNS[:1]), ("latest", DESIGNS)):
            search = quick_search("regression", name=name, n_trials=None, designs=designs)
            search.fit(*numeric("regression"))
    return folder


@pytest.fixture(scope="module")
def address(folder):
    port = free_port()
    with start(f"ui --port {port}", cwd=folder) as server:
        try:
            assert f"http://127.0.0.1:{port}/#/experiments/2/" in server.stdout.readline()
            yield f"http://127.0.0.1:{port}/"
            process = psutil.Process(server.pid)
            assert {c.laddr.ip for c in process.net_connections()} == {"127.0.0.1"}
            assert not process.children()
        finally:
            server.send_signal(signal.SIGTERM)
    assert not answers(port)


@pytest.fixture(scope="module")
def page(address):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.set_default_timeout(60_000)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert all(url.startswith((address, "data:", "blob:")) for url in requests)


def column(page, name):
    cells = page.locator(f'.ag-row [col-id="{name}"]')
    rows = cells.evaluate_all(
        "all => all.map(c => [+c.parentNode.getAttribute('row-index'), c.innerText])"
    )
    return [text.splitlines()[-1] for _, text in sorted(rows)]


def check_landing_and_sort(page, address, names):
    page.goto(address)
    page.get_by_text("3 matching runs").wait_for()
    page.get_by_text("neg_root_mean_squared_error").nth(2).wait_for()
    assert column(page, "attributes.`Run Name`") == names != sorted(names, reverse=True)
    assert column(page, "tags.`subspacer.winner`") == ["true", "-", "-"]
    scores = [float(score) for score in column(page, "metrics.`selection_score`")]
    assert scores == sorted(scores, reverse=True)
    page.screenshot(path="landing.png")


def check_compare_charts(page):
    page.locator(".ag-header-select-all:visible input").click()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.locator(".parcoords .y-axis").first.wait_for()
    page.locator(".du-bois-light-select-selector").first.click(position={"x": 5, "y": 5})
    for name in ("lasso_alpha", "model_family"):
        page.locator(f'.du-bois-light-select-item-option[title="{name}"]').click()
    page.locator(".axis-title", has_text="model_family").wait_for()
    axes = {
        axis["label"]: axis
        for axis in page.locator(".pcp-plot").evaluate("p => p.data[0].dimensions")
    }
    assert sorted(axes["k_max"]["values"]) == [2, 3, 5]
    assert axes["lasso_alpha"]["ticktext"] == ["0.1", "2", "none"]
    assert axes["model_family"]["ticktext"] == ["linear", "tree"]
    assert "cv_score" in axes
    page.keyboard.press("Escape")
    page.screenshot(path="parallel.png")
    page.get_by_role("tab", name="Scatter Plot").click()
    scatter = page.locator(".js-plotly-plot:not(.pcp-plot):visible")
    scatter.locator(".xtick").first.wait_for()
    assert scatter.evaluate("plot => plot._fullLayout.xaxis.range[1]") < 10
    page.screenshot(path="scatter.png")


def test_the_landing_page_its_sort_the_charts_and_the_artifacts(folder, address, page):
    """One test, since parallel workers would each start a server and a browser."""
    runs, names = zip(*query(folder / DATABASE, RANKED), strict=True)
    check_landing_and_sort(page, address, list(names))
    check_compare_charts(page)
    url = f"{address}get-artifact?path=members.json&run_uuid={runs[0]}"
    assert json.load(urllib.request.urlopen(url, timeout=60))[0]["features"]


def test_a_study_of_an_earlier_release_is_sorted_by_its_cv_score(folder):
    Path("mlruns").mkdir()
    with closing(sqlite3.connect(shutil.copy(folder / DATABASE, DATABASE))) as database, database:
        database.execute("DELETE FROM experiment_tags")
        database.execute("DELETE FROM latest_metrics WHERE key = 'selection_score'")
    assert ui._landing(Path("mlruns")) == view.address("2", saved=True)
    ((saved,),) = query(DATABASE, f"SELECT value FROM experiment_tags WHERE key = '{view.TAG}'")
    assert json.loads(json.loads(saved)["state"])["orderByKey"] == "metrics.`cv_score`"
