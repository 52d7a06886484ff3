"""The pages in a real browser."""

import re
import shutil
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from helpers import numeric, table_from

from subspacer.evidence.external import ExternalValidation, OtherModel
from subspacer.records import Comparison, Estimate, Measure, Performance, Shift
from subspacer.report.evaluation import write_evaluation
from subspacer.report.page import write_report
from subspacer.schema import Effect, Level, Panel
from subspacer.settings import make_settings
from subspacer.study.run import run_study

LONG = "baseline_measurement_from_the_central_laboratory_in_mmol_per_litre_"
MARKUP = "</script><img src=x onerror=alert(1)><a href='x'>y</a>"
LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
ERROR = Estimate(-5200.0, -6100.0, -4400.0, "nested", "the search was repeated")


@cache
def study(task):
    """A few fixed designs, on a table with awkward names."""
    X, y = numeric(task, 80, 20)
    X = X.add_prefix(LONG).rename(columns={f"{LONG}x0": MARKUP})
    X["y"] = y * 1000 if task == "regression" else [[LONG, MARKUP, "short"][code] for code in y]
    X.to_csv("table.csv", index=False)
    ks = "1..3" if task == "regression" else "1..11"
    designs = [{"selectors": ["anova", "variance"], "k": ks, "model": "tree"}, {"model": "linear"}]
    quick = {"folds": 3, "repeats": 1, "estimate": "none", "n_jobs": 1, "calibrate": False}
    quick["scoring"] = (
        "neg_root_mean_squared_error" if task == "regression" else "matthews_corrcoef"
    )
    settings, table = (
        make_settings({"designs": designs} | quick),
        table_from("table.csv", target="y"),
    )
    return run_study(settings, table, root=None, started=time.monotonic()).result


def fixed_designs(path):
    study("multiclass").report(path)


def long_search(path):
    """A regression of 400 trials that a pool wins, with findings of every kind."""
    result = study("regression")
    trials, model = [], replace(result.trials[0], origin="comparison")
    for number in range(400):
        score = -1e9 if number == 7 else -5000.0 - 37 * (number * 7 % 400)
        trials.append(replace(model, number=number, score=score, selection_score=score))
    trials[399] = replace(trials[399], origin="pool", score=-5100.0, selection_score=-4900.0)
    findings = result.findings.model_copy(update={"winner": 399})
    levels = [
        Level(value=f"way {n}", difference=-90 * n, low=-140 * n, high=-40 * n, trials=5)
        for n in range(12)
    ]
    found = {
        "estimate": ERROR,
        "baselines": {"dummy": -9000.0, "linear": -5000.0, "boosted_trees": None},
        "comparisons": {
            "dummy": Comparison(3800, 3000, 4600),
            "linear": Comparison(-200, -300, -100),
        },
        "panel": Panel(
            features=[MARKUP],
            estimate=ERROR,
            design="linear",
            equations=[],
            curve=[(1, -5300), (9, -5250)],
        ),
        "what_mattered": [
            Effect(choice="voting", sentence="The voting mattered.", clear=True, levels=levels),
            Effect(choice="spacing", sentence="Too few trials differ in spacing."),
        ],
    }
    summary = replace(result, trials=trials, findings=findings).summary().model_copy(update=found)
    write_report(path, summary, trials, findings.diagnostics)


def evaluation(path):
    found = ExternalValidation(
        **dict.fromkeys(["model", "data", "study", "task", "target"], LONG),
        **dict.fromkeys(["positive_class", "group", "weight"]),
        **{"scoring": "neg_log_loss", "score": -0.4, "low": -0.5, "high": -0.3},
        **{"rows": 80, "resamples": 100, "training_rows": 0, "verdict": [MARKUP], "notes": []},
        study_estimate=ERROR,
        performance=Performance((Measure("sensitivity", 0.8, 0.7, 0.9, LONG),)),
        baselines={"dummy": -0.7},
        comparisons={"dummy": Comparison(0.3, 0.2, 0.4)},
        against=OtherModel(model=LONG, score=-0.3, difference=-0.1, low=-0.15, high=-0.05),
        reference="table",
        shifted=[Shift(LONG, "level", 0.9, 0.1, 0.5, MARKUP)],
    )
    write_evaluation(path, found, study("multiclass").findings.diagnostics)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page, which must raise no error, run no user's text and fetch nothing."""
    page, trouble = browser.new_page(offline=True, viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda sent: re.match("file:|data:|blob:", sent.url) or trouble.append(sent))

    def open_page(write):
        write(tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        assert MARKUP in page.inner_text("body") and not page.locator("img, a").count()
        return page

    yield open_page
    page.close()
    assert not trouble


def assert_laid_out_well(page):
    assert page.evaluate(LAYOUT_FAULTS) == []
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("plots.every((plot) => plot.layout.width < 390)")
    assert page.evaluate(LAYOUT_FAULTS) == []
    # A4 without its margins is 688 by 1,017 pixels.
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1017})
    assert page.evaluate(LAYOUT_FAULTS) == []
    assert max(each(page, "figure", "offsetHeight")) < 1017


def each(page, selector, value="textContent"):
    return page.eval_on_selector_all(selector, f"all => all.map((one) => one.{value})")


def test_every_fixed_design_has_boxes_with_its_members_by_name(opened):
    page = opened(fixed_designs)
    overview, *parts = each(page, "#fixed-plots .plot", "data")
    assert [(box["type"], len(box["x"])) for box in overview] == [("box", 3)] * 2
    assert [part[0]["name"] for part in parts] == ["ensemble"] * 2
    members = {box["name"]: len(box["x"]) for part in parts for box in part[1:]}
    assert members == {f"{s}, k={k}": 3 for s in ("anova", "variance") for k in range(1, 12)}
    assert "too few trials" in page.inner_text("#what-mattered")
    assert "Score against columns" in each(page, "h3")
    assert "Selection score" not in page.inner_text("body")
    assert_laid_out_well(page)


def test_errors_are_positive_and_tables_sort_and_search(opened):
    page = opened(long_search)
    cards = page.inner_text(".cards")
    assert "4400 to 6100" in cards and "-" not in cards.replace("Cross-v", "")
    assert "error is lower by 3,800 (3,000 to 4,600)" in cards
    assert "error is higher by 200 (100 to 300)" in cards
    assert "neg_" not in page.inner_text("body") + str(each(page, ".plot", "data"))
    for data, axes in zip(*(each(page, ".plot", key) for key in ("data", "layout")), strict=True):
        for axis in (axis for axis in "xy" if "RMSE" in axes[f"{axis}axis"]["title"]["text"]):
            assert all(value >= 0 for trace in data for value in trace[axis])
    history = page.locator("figure", has_text="History").locator(".plot")
    star, (low, high) = history.evaluate("plot => [plot.data.at(-1), plot.layout.yaxis.range]")
    assert (star["x"], star["y"]) == ([399], [5100]) and low < 5100 < high < 1e5
    assert (
        len(each(page, "#what-mattered li")) == 2 and len(each(page, "#what-mattered .plot")) == 1
    )

    board = page.locator(".table", has=page.locator("#leaderboard"))

    def column(number):
        return each(page, f"#leaderboard tr:not([hidden]) td:nth-child({number})")

    assert (column(2)[0], column(3)[0], column(4)[0]) == ("399", "5100", "4900")
    assert "two standard errors" in page.inner_text("body")
    assert len(column(2)) == 10 and "Showing 10 of 400" in board.inner_text()
    board.get_by_role("button", name="CV RMSE").click()
    assert column(3)[:2] == ["5000", "5037"]
    board.get_by_role("button", name="CV RMSE").click()
    assert column(2)[0] == "7"
    board.get_by_role("searchbox").fill("WINNER")
    assert column(2) == ["399"] and "1 of 400" in board.inner_text()
    board.get_by_role("searchbox").fill("")
    board.get_by_role("button", name="Show all").click()
    assert len(column(2)) == 400
    board.get_by_role("button", name="Show only 10").click()
    assert_laid_out_well(page)


def test_the_page_of_an_evaluation(opened):
    page = opened(evaluation)
    assert "neg_" not in page.inner_text("body")
    assert "error is higher by 0.1 (0.05 to 0.15)" in page.inner_text(".cards")
    assert_laid_out_well(page)
    assert page.pdf(format="A4").startswith(b"%PDF")
