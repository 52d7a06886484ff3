"""Dask, PostgreSQL and an MLflow server: the real things, on loopback."""

import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import mlflow
import psutil
import pytest
from helpers import (
    QUICK,
    answers,
    free_port,
    start,
    stored_trials,
    subspacer,
    wait_until,
    write_table,
)

from subspacer.tracking import QUIET_ENVIRONMENT

RUN = f"run table.csv --target y {QUICK}"


@contextmanager
def serving(*arguments):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(
        [sys.executable, "-m", *map(str, arguments)], env=os.environ | QUIET_ENVIRONMENT, **quiet
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            for member in [*process.children(recursive=True), process]:
                member.kill()
        process.wait()


def test_dask_gives_the_same_trials_though_a_worker_is_killed():
    distributed = pytest.importorskip("distributed", reason="the `dask` extra is not installed")
    write_table()
    port = free_port()
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *local]
    with (
        serving("dask", "scheduler", "--port", port, *local),
        serving(*worker) as doomed,
        serving(*worker),
    ):
        wait_until(lambda: answers(port))
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        process = start(f"{RUN} --n-trials 40 --name remote --scheduler {address}")
        wait_until(lambda: len(stored_trials()) > 3)
        doomed.kill()
        assert process.wait() == 0, process.stderr.read()
    Path("mlruns").rename("remote")
    subspacer(f"{RUN} --n-trials 40")
    assert stored_trials("remote") == stored_trials()


def test_postgres_and_no_password_anywhere():
    if not (url := os.environ.get("SUBSPACER_TEST_POSTGRES")):
        pytest.skip("SUBSPACER_TEST_POSTGRES names no database; .ci/run starts one")
    write_table()
    password, name = url.split(":")[2].split("@")[0], uuid.uuid4().hex
    command = f"{RUN} --name {name} --storage {url}"
    outputs = [subspacer(f"{command} --n-trials 3"), subspacer(f"export --storage {url}")]
    outputs.append(subspacer(f"{command.replace(password, password + 'x')} --n-trials 3", 2))
    Path("colleague").mkdir()
    write_table("colleague/table.csv")
    assert sum(subspacer(f"{command} --n-trials 5 --json", cwd="colleague")["trials"].values()) == 5
    assert (
        sum(subspacer("show --json", env=os.environ | {"PGPASSWORD": password})["trials"].values())
        == 5
    )
    assert not Path("mlruns/optuna.db").exists()
    assert all(password not in done.stdout + done.stderr for done in outputs)
    assert all(password.encode() not in p.read_bytes() for p in Path().rglob("*") if p.is_file())


def test_tracking_server_that_is_away_catches_up_and_registers():
    write_table()
    port = free_port()
    command = f"{RUN} --name s --n-trials 3 --tracking-uri http://ann:s3cret@127.0.0.1:{port}"
    away = subspacer(command)
    assert "MLflow is behind" in away.stdout
    assert "s3cret" not in away.stdout + away.stderr
    with serving(
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        1,
        "--backend-store-uri",
        "sqlite:///server.db",
    ):
        wait_until(lambda: answers(port))
        assert "behind" not in subspacer(command).stdout
        client = mlflow.MlflowClient(f"http://127.0.0.1:{port}", f"http://127.0.0.1:{port}")
        experiment = client.get_experiment_by_name("s").experiment_id
        assert [run.info.status for run in client.search_runs([experiment])] == ["FINISHED"] * 4
        assert not client.search_logged_models([experiment])
        subspacer(f"{command} --register-model churn")
        assert len(client.search_model_versions("name = 'churn'")) == 1
    assert all(b"s3cret" not in p.read_bytes() for p in Path().rglob("*") if p.is_file())
