"""What runs inside a worker process: take a call from the pipe, answer it, and repeat."""

import builtins
import ctypes
import gc
import os
import signal
import sys
import threading
import time
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from subspacer.collector import collect_rarely
from subspacer.errors import as_fit_error

# Terminals and job schedulers send these to a whole process group. Only the coordinator reacts.
STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# Sent ahead of an answer, to say which time counts against the call's timeout.
START_CLOCK, STOP_CLOCK = b"+", b"-"
# LightGBM and `n_jobs=-1` go by joblib's count of the cores, not by OpenMP's limit.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
_PR_SET_PDEATHSIG = 1


def serve(pipe: Connection, make_state: Any, parent: int) -> None:
    """Every answer is a pickled (error, result). The first says whether start-up succeeded."""
    with suppress(EOFError, ConnectionError):
        try:
            _prepare(parent)
            if isinstance(make_state, bytes):
                make_state = cloudpickle.loads(make_state)
            state = make_state()
            threadpool_limits(1)
        except Exception as error:
            pipe.send_bytes(cloudpickle.dumps((as_fit_error(error), None)))
            return
        pipe.send_bytes(cloudpickle.dumps((None, None)))
        _leave_imports_untimed(pipe)
        while message := pipe.recv_bytes():
            try:
                function, arguments = cloudpickle.loads(message)
                pipe.send_bytes(START_CLOCK)
                answer = cloudpickle.dumps((None, function(state, *arguments)))
            except Exception as error:
                answer = cloudpickle.dumps((as_fit_error(error), None))
            pipe.send_bytes(answer)


def _prepare(parent: int) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "linux":  # This works even while compiled code holds the interpreter's lock.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    gc.freeze()  # Scanning the parent's objects would copy their pages.
    collect_rarely()
    warnings.simplefilter("ignore")
    os.dup2(2, 1)  # What a library prints must not land among the results.
    os.environ.update(_ONE_THREAD)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def _leave_imports_untimed(pipe: Connection) -> None:
    """Stop the clock while a call imports a library for the first time.

    A worker that times out is replaced, so a slow import would time out again in each new one.
    """
    plain_import, thread, importing = builtins.__import__, _this_thread(), False

    def untimed_import(name: str, *arguments: Any, **options: Any) -> Any:
        nonlocal importing
        if importing or name in sys.modules or _this_thread() != thread:
            return plain_import(name, *arguments, **options)
        importing = True
        pipe.send_bytes(STOP_CLOCK)
        try:
            return plain_import(name, *arguments, **options)
        finally:
            importing = False
            pipe.send_bytes(START_CLOCK)

    builtins.__import__ = untimed_import  # type: ignore[assignment]


def _this_thread() -> tuple[int, int]:
    """A model's own threads and forks must not write to the pipe."""
    return os.getpid(), threading.get_ident()
