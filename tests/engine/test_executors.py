"""Worker processes: how they start, what they survive, and how they end."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest
from helpers import numeric, query, quick_search, wait_until

from subspacer.engine.executors import local_workers
from subspacer.errors import FitError

PREAMBLE = "import os, time\nfrom subspacer.engine.executors import local_workers\n"


def python(code, **options):
    command = [sys.executable, "-c", PREAMBLE + textwrap.dedent(code)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def output(code):
    with python(code) as process:
        try:
            return process.communicate(timeout=90)[0].strip()
        finally:
            process.kill()


def test_own_boosting_runs_after_openmp_has():
    code = """
        from lightgbm import LGBMClassifier
        from sklearn.datasets import load_iris
        from subspacer import SubspaceEnsembleClassifier
        X, y = load_iris(return_X_y=True)
        models = [LGBMClassifier(n_estimators=3, n_jobs=n, verbose=-1) for n in (2, None)]
        models[0].fit(X, y)
        print(SubspaceEnsembleClassifier(model=models, n_jobs=2).fit(X, y).score(X, y))
    """
    assert float(output(code)) > 0.9


def test_a_daemon_runs_a_tracked_study():
    def fit():
        quick_search(name="s", n_trials=2).fit(*numeric())

    daemon = multiprocessing.get_context("fork").Process(target=fit, daemon=True)
    daemon.start()
    daemon.join()
    assert daemon.exitcode == 0
    assert query("mlruns/mlflow.db", "SELECT status FROM runs") == [("FINISHED",)] * 3


def test_start_up_and_imports_are_not_timed_but_a_hang_is(monkeypatch):
    Path("slow_library.py").write_text("import time\ntime.sleep(0.8)\nANSWER = 42\n")
    monkeypatch.syspath_prepend(Path.cwd())

    def importing(state, seconds):
        import slow_library

        time.sleep(seconds)
        return slow_library.ANSWER

    with local_workers(lambda: time.sleep(0.8), 1) as workers:
        workers.timeout = 0.6
        calls = [workers.submit(importing, seconds) for seconds in (0, 60, 0)]
        assert calls[0].result() == 42
        assert isinstance(calls[1].exception(), TimeoutError)
        assert calls[2].result() == 42


@pytest.mark.parametrize("when", ["starting", "working"])
def test_an_error_brings_its_traceback(when):
    def faulty_step(*_):
        raise KeyError("http://ann:" + "s3cret"[::-1] + "@host")

    with local_workers(faulty_step if when == "starting" else dict, 1) as workers:
        errors = [workers.submit(faulty_step).exception() for _ in range(2)]
    for error in errors:
        assert isinstance(error, FitError)
        assert "in faulty_step" in error.__notes__[0]
        assert "terc3s" not in error.__notes__[0]


@pytest.mark.parametrize("fresh", [False, True])
def test_workers_outlive_signals_to_the_group_but_not_their_parent(fresh):
    code = f"""
        import multiprocessing, signal
        numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
        workers = local_workers(dict, 1, fresh={fresh})
        print(multiprocessing.active_children()[0].pid)
        for number in numbers:
            signal.signal(number, lambda *_: None)
        for _ in ("while it starts", "once it has started"):
            for number in numbers:
                os.killpg(0, number)
            print(workers.submit(lambda state: os.getpid()).result(), flush=True)
        time.sleep(90)
    """
    with python(code, start_new_session=True) as process:
        first, *later = (process.stdout.readline() for _ in range(3))
        try:
            assert later == [first, first]
            worker = psutil.Process(int(first))
        finally:
            os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: not worker.is_running() or worker.status() == "zombie", 20)


def test_workers_that_are_left_open_do_not_hold_up_the_exit():
    code = "workers = local_workers(dict, 1)\nprint(workers.submit(len).result())"
    assert output(code) == "0"


@pytest.mark.parametrize("count", [9, 40])
def test_too_few_file_descriptors_name_the_remedy(count):
    code = f"""
        import multiprocessing, resource
        from subspacer.errors import UserError
        resource.setrlimit(resource.RLIMIT_NOFILE, (36, 36))
        try:
            local_workers(dict, {count})
        except UserError as error:
            print(error, multiprocessing.active_children())
    """
    message = output(code)
    assert "Lower `n_jobs`" in message
    assert message.endswith("[]")
