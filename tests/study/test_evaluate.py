"""`subspacer evaluate`, on one small study of each kind."""

import json
import pickle
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import mixed
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from subspacer.cli.main import cli
from subspacer.errors import UserError

MARKUP = "<img src=x onerror=alert(1)>"
STUDY = """
data = "{task}.csv"
target = "y"
name = "{task}"
keep = ["x3"]
n_trials = 2
n_jobs = 1
folds = 3
repeats = 1
estimate = "bootstrap"
[[designs]]
selectors = "anova"
k = [3]
model = "linear"
[[designs]]
selectors = "anova"
k = [1]
model = "tree"
"""


def rows(task):
    """150 to train on, then 250 outside ones."""
    X, y = mixed(task, 400)
    X["code"] = ["007", "1.0", "x", "007"] * 100
    labels = {label: f"{label} {MARKUP}" for label in ("no", "yes")}
    return X.assign(y=y).rename(columns={"x0": MARKUP}).replace({"y": labels})


def command(arguments):
    return CliRunner().invoke(cli, shlex.split(arguments), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for task in ("binary", "regression"):
            rows(task)[:150].to_csv(f"{task}.csv", index=False)
            Path("study.toml").write_text(STUDY.format(task=task))
            command("run study.toml")
            command(f"export {task} --trial 0 -o {task}.pkl")
        command("export binary --trial 1 -o tree.pkl")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(made, in_scratch_folder):
    shutil.copytree(made, ".", dirs_exist_ok=True)


def evaluate(frame, flags="--no-baselines", model="binary.pkl"):
    frame.to_csv("other.csv", index=False)
    return json.loads(command(f"evaluate {model} other.csv --json --n-jobs 1 {flags}"))


def auc(model, frame):
    chances = pickle.loads(Path(model).read_bytes()).predict_proba(frame)
    return roc_auc_score(frame["y"], chances[:, 1])


def test_baselines_another_model_and_the_predictions():
    frame = rows("binary")[150:].reset_index(drop=True)
    frame.loc[1, "y"] = None
    found = evaluate(frame, "--against tree.pkl --predictions p.csv")
    known, written = frame.dropna(subset="y"), pd.read_csv("p.csv")
    assert found["score"] == pytest.approx(auc("binary.pkl", known))
    assert found["against"]["difference"] == pytest.approx(found["score"] - auc("tree.pkl", known))
    assert list(found["baselines"]) == ["dummy", "linear", "boosted_trees", "kept"]
    alone = roc_auc_score(known["y"], known["x3"])
    assert found["baselines"]["kept"] == pytest.approx(max(alone, 1 - alone), abs=0.1)
    for name, lead in found["comparisons"].items():
        assert lead["difference"] == pytest.approx(found["score"] - found["baselines"][name])
        assert lead["low"] < lead["difference"] < lead["high"]
    assert (found["shifted"], found["training_rows"]) == ([], 0)
    assert found["notes"] == ["1 rows with an empty target are left out."]
    assert written["row"].tolist() == (known.index + 1).tolist()
    assert roc_auc_score(written["actual"], written.iloc[:, -1]) == pytest.approx(found["score"])


def test_a_shifted_table_falls_short_and_chance_is_learned_from_training():
    training, frame = rows("regression")[:150], rows("regression")[150:]
    frame["x3"] += 5
    found = evaluate(frame, model="regression.pkl")
    assert "falls short" in found["verdict"][1]
    assert [(s["feature"], s["in_model"]) for s in found["shifted"]] == [("x3", True)]
    guesses = training["y"].agg(["mean", "median"])
    best = min(root_mean_squared_error(frame["y"], [guess] * 250) for guess in guesses)
    assert found["baselines"]["dummy"] == pytest.approx(-best, rel=1e-3)


def test_only_the_models_columns_or_a_bad_cell_in_another():
    frame, read = rows("binary")[150:], json.loads(Path("binary.pkl.json").read_text())["features"]
    for table, reason in ((frame[[*read, "y"]], "lacks"), (frame.assign(born="soon"), "'soon'")):
        found = evaluate(table, "")
        assert list(found["baselines"]) == ["dummy", "kept"]
        assert [reason in note for note in found["notes"]] == [True, True]


def test_training_rows_are_noticed():
    assert "20 of the 270 rows" in evaluate(rows("binary")[130:])["notes"][0]
    assert "optimistic" in evaluate(rows("binary")[:150])["verdict"][1]
    shutil.rmtree("mlruns")
    assert "All 150 rows" in evaluate(rows("binary")[:150])["notes"][0]
    assert not evaluate(rows("binary")[150:300])["training_rows"]


def test_the_study_is_found_beside_the_model_but_a_namesake_is_not_taken(monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    frame = rows("binary")[150:].assign(x3=lambda frame: frame["x3"] + 5)
    assert evaluate(frame, model="../binary.pkl")["reference"] == "table"
    model = pickle.loads(Path("../binary.pkl").read_bytes())
    manifest = json.loads(model.manifest_)
    model.manifest_ = json.dumps(manifest | {"data": manifest["data"] | {"digest": "other"}})
    Path("../namesake.pkl").write_bytes(pickle.dumps(model))
    found = evaluate(frame, "", "../namesake.pkl")
    assert "another table" in found["notes"][0]
    assert (list(found["baselines"]), found["shifted"][0]["feature"]) == (["dummy"], "x3")


def test_a_model_in_the_first_format():
    frame, model = rows("binary")[150:], pickle.loads(Path("binary.pkl").read_bytes())
    manifest = json.loads(model.manifest_) | {"format": 1, "study": "gone"}
    del manifest["ranges"]
    model.manifest_ = json.dumps(manifest)
    Path("old.pkl").write_bytes(pickle.dumps(model))
    assert evaluate(frame, "", "old.pkl")["score"] == pytest.approx(auc("binary.pkl", frame))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--against regression.pkl", "cannot be compared"),
        ("--report other.csv", "an input of this command. Give `--report`"),
        ("--report r.html --predictions binary.csv", "not overwritten. Give `--predictions`"),
        ("--report r.html --predictions r.html", "different paths"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(flags, message):
    with pytest.raises(UserError, match=message):
        evaluate(rows("binary")[150:], f"--no-baselines {flags}")
    assert not Path("r.html").exists()


def test_the_report_draws_offline_and_keeps_names_as_text():
    rows("binary")[150:].assign(**{MARKUP: None}).to_csv("other.csv", index=False)
    for _ in ("written", "replaced"):
        text = command(
            "evaluate binary.pkl other.csv --no-baselines --report r.html --predictions p"
        )
    assert "Shifted columns" in text and "Brier score" in text
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    trouble = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(offline=True)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.goto(Path("r.html").resolve().as_uri())
        assert page.locator(".plot.js-plotly-plot").count() == 4
        assert all(
            MARKUP in page.inner_text(f"#{n}") for n in ("verdict", "performance", "shifted")
        )
        assert not page.locator("img").count()
        methods = page.inner_text("#methods")
    assert "Net benefit" in methods and "other baselines" not in methods
    assert not trouble
