"""Commands lose no file, leak no data, and keep one study's trouble from the others."""

import json
import logging
import os
import pickle
import resource
import shlex
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from helpers import (
    COMMAND,
    QUICK,
    numeric,
    query,
    quick_search,
    start,
    subspacer,
    wait_until,
    write_table,
)

from subspacer.cli.main import main
from subspacer.search.store import Store
from subspacer.tracking.tracker import Tracker

RUN = f"run table.csv --target y {QUICK} --n-jobs 1 --folds 2"
WRITERS = ["export good", "report good", "predict model.pkl new.csv"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    write_table(folder / "table.csv")
    subspacer(f"{RUN} --name good --n-trials 1", cwd=folder, umask=0o022)
    return folder


@pytest.fixture(autouse=True)
def moved_copy(original, in_scratch_folder):
    usual = os.umask(0o022)
    shutil.copytree(original, ".", dirs_exist_ok=True)
    for suffix in ("", ".json"):
        shutil.copy(folder_of("good") / f"best.pkl{suffix}", f"model.pkl{suffix}")
    write_table("new.csv", rows=30)
    yield
    os.umask(usual)


@pytest.fixture
def command(monkeypatch, capfd):
    """Runs a command in this process, which saves the imports. Gives its stdout and stderr."""
    package = logging.getLogger("subspacer")

    def run(arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["subspacer", *shlex.split(arguments)])
        monkeypatch.setattr(package, "handlers", [*package.handlers])
        ended, level = 0, package.level
        try:
            main()
        except SystemExit as stop:
            ended = stop.code
        package.setLevel(level)
        output = capfd.readouterr()
        assert ended == status, output.err
        return output

    return run


@pytest.fixture
def untracked(monkeypatch):
    """MLflow takes seconds to start."""
    monkeypatch.setattr(Tracker, "__init__", lambda *_: None)
    monkeypatch.setattr(Tracker, "unlogged", lambda _: 0)
    for method in ("on_trials", "finish", "close"):
        monkeypatch.setattr(Tracker, method, lambda *_, **__: "")


def folder_of(name):
    (folder,) = Path("mlruns/studies").glob(f"{name}-*")
    return folder


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def open_to_others():
    """The files in mlruns/ that another user could reach and read."""
    files = (path for path in Path("mlruns").rglob("*") if path.is_file())
    return [
        path
        for path in files
        if mode(path) & 0o044 and all(mode(up) & 0o011 for up in path.parents[:-1])
    ]


def execute(sql):
    with closing(sqlite3.connect("mlruns/optuna.db")) as database, database:
        database.execute(sql)


@pytest.mark.parametrize("writer", WRITERS)
def test_no_output_replaces_a_file_of_another_kind(command, writer):
    Path("link").symlink_to("table.csv")
    os.link("table.csv", "twin")
    Path("study.toml").write_text('data = "table.csv"')
    Path("labels.txt").write_text("a\nb\n")
    Path("page.html").write_text("<!doctype html><title>Mine</title>")
    pd.read_csv("table.csv").to_pickle("frame.pkl")
    own, before = folder_of("good"), contents()
    paths = ["mlruns/../table.csv", "link", "twin", "study.toml", "labels.txt", "page.html"]
    paths += ["frame.pkl", "model.pkl.json", "mlruns/optuna.db"]
    paths += [own / name for name in ("best.pkl", "report.html", "lock")]
    for path in paths + ["model.pkl"] * (not writer.startswith("export")):
        assert "another path" in command(f"{writer} -o {path}", 2).err
    assert contents() == before


def test_export_minds_the_file_where_its_manifest_would_go(command):
    Path("rows.json").write_text('[{"x": 1}]')
    assert "rows.json exists" in command("export -o rows", 2).err
    assert not Path("rows").exists()


@pytest.mark.parametrize("writer", WRITERS)
def test_outputs_go_through_links_and_keep_their_mode(command, writer):
    Path("real").write_text("old")
    Path("real").chmod(0o660)
    Path("link").symlink_to("real")
    for _ in range(2):
        command(f"{writer} -o link")
    assert Path("link").is_symlink()
    assert Path("real").stat().st_size > 100
    assert mode("real") == 0o660


def test_predictions_replace_earlier_ones_with_other_columns(command):
    command("predict model.pkl new.csv -o out.csv.gz --id colour")
    command("predict model.pkl new.csv -o out.csv.gz")
    assert pd.read_csv("out.csv.gz").columns[0] == "prediction"


def test_an_open_file_is_appended_to_and_gets_no_manifest(command):
    Path("stream").write_bytes(b"head")
    with open("stream", "ab") as stream:
        Path("out").symlink_to(f"/dev/fd/{stream.fileno()}")
        assert not command("export -o out").out
    written = Path("stream").read_bytes()
    assert written.startswith(b"head")
    assert len(pickle.loads(written[4:]).predict(pd.read_csv("new.csv"))) == 30
    assert not Path("out.json").exists()


def test_copies_of_a_private_table_are_private(command, untracked):
    assert {"optuna.db", "mlflow.db", "values.npy"} <= {path.name for path in open_to_others()}
    Path("table.csv").chmod(0o600)
    command(f"{RUN} --name good --n-trials 2")
    assert not open_to_others()
    for arguments in ("export -o model.pkl", "report -o r", "predict model.pkl new.csv -o p"):
        command(arguments)
    assert {mode(path) for path in ("model.pkl", "model.pkl.json", "r", "p")} == {0o600}
    assert os.umask(0o022) == 0o022


def test_a_named_search_is_private_and_logs_only_to_its_file(untracked, caplog):
    shutil.rmtree("mlruns")
    Path("mlruns").mkdir()
    quick_search(name="python", n_trials=1).fit(*numeric())
    assert not open_to_others()
    assert "Trial 0 complete" in (folder_of("python") / "study.log").read_text()
    assert "Trial 0" not in caplog.text


def test_a_run_sweeps_only_its_own_drafts(command, untracked):
    folder = folder_of("good")
    (folder / ".ipynb_checkpoints").mkdir()
    for name in (".gitignore", ".20240101.notes", ".0123abcd.values.npy"):
        (folder / name).touch()
    command(f"{RUN} --name good --n-trials 1")
    left = {path.name for path in folder.glob(".*")}
    assert left == {".ipynb_checkpoints", ".gitignore", ".20240101.notes"}


def test_a_damaged_study_affects_only_itself(command, untracked):
    command(f"{RUN} --name 'bad one' --n-trials 1")

    def only_one_is_affected():
        errors = {row["name"]: row["error"] for row in json.loads(command("list --json").out)}
        assert errors.pop("good") is None
        assert "good:" in command("show good").out
        ((name, error),) = errors.items()
        assert error in command(f"show '{name}'", 2).err

    for name in ("study.json", "table.json", "values.npy", "rows.npz", "id"):
        path = folder_of("bad_one") / name
        whole = path.read_bytes()
        path.write_bytes(b"" if name == "values.npy" else b"\xff" + whole[:20])
        only_one_is_affected()
        path.write_bytes(whole)
    execute("UPDATE trial_user_attributes SET value_json = '{}' WHERE trial_id = 2")
    only_one_is_affected()


def test_a_study_shows_without_the_module_of_its_own_model(command, untracked, monkeypatch):
    Path("my_model.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB): pass"
    )
    with monkeypatch.context() as importable:
        importable.syspath_prepend(Path.cwd())
        from my_model import Mine

        quick_search(name="own", n_trials=1, models=[Mine()]).fit(*numeric())
    del sys.modules["my_model"]
    Path("my_model.py").unlink()
    assert [row["error"] for row in json.loads(command("list --json").out)] == [None, None]
    assert "Mine" in command("show own").out
    assert "my_model" in command("export own", 2).err


def test_a_read_only_folder_is_read(tmp_path_factory):
    # Root ignores modes unless it gives up that power.
    plain = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    model = tmp_path_factory.mktemp("elsewhere") / "m.pkl"
    subprocess.run(["chmod", "-R", "a-w", "mlruns"], check=True)
    done = subprocess.run([*plain * (os.getuid() == 0), *COMMAND, "export", "-o", model])
    subprocess.run(["chmod", "-R", "u+w", "mlruns"], check=True)
    assert done.returncode == 0
    assert model.exists()


def test_looking_creates_neither_a_study_nor_a_database(command):
    execute("UPDATE studies SET study_name = 'renamed'")
    command("show good", 2)
    assert query("mlruns/optuna.db", "SELECT study_name FROM studies") == [("renamed",)]
    Path("mlruns/optuna.db").unlink()
    before = contents()
    command("list")
    command("report --storage sqlite:///typo.db", 2)
    assert contents() == before


def test_report_before_any_trial_has_finished(command):
    execute("DELETE FROM trial_user_attributes")
    assert "No trial has finished" in command("report", 2).err


def test_a_full_disk_at_the_start_gives_one_message():
    shutil.rmtree("mlruns")
    done = subspacer(
        f"{RUN} --n-trials 1",
        2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert "disk space" in done.stderr
    assert done.stderr.count("\n") == 1


def test_sigterm_and_sighup_end_a_run_as_ctrl_c_does():
    process = start(f"{RUN} --name good --time-budget 200")
    wait_until(lambda: len(query("mlruns/mlflow.db", "SELECT * FROM runs")) > 2)
    process.send_signal(signal.SIGTERM)
    process.send_signal(signal.SIGHUP)
    assert "resumes" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert query("mlruns/mlflow.db", "SELECT status FROM runs WHERE name = 'good'") == [("KILLED",)]


@pytest.mark.parametrize("kind", [ZeroDivisionError, EOFError])
def test_an_unexpected_error_is_logged_and_named(command, untracked, monkeypatch, kind):
    def fail(*_):
        raise kind("at postgresql://ann:s3cret@db/x")

    monkeypatch.setattr(Store, "add", fail)
    quiet = command(f"{RUN} --name good --n-trials 2", 1).err
    log = folder_of("good") / "study.log"
    assert f"Unexpected error: {kind.__name__}" in quiet
    assert str(log) in quiet
    assert "Traceback" not in quiet
    for text in (log.read_text(), command(f"{RUN} --name good --n-trials 2 --verbose", 1).err):
        assert "in fail" in text
        assert "s3cret" not in text + quiet
