"""Executors for one machine. Each calls `function(state, *arguments)` with state sent once."""

import gc
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from subspacer.collector import collect_rarely
from subspacer.errors import FitError, describe


class Workers(Executor):
    """An executor that can also drop all its work. `timeout` bounds each call, in seconds."""

    count = 1
    timeout: float | None = None

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        raise NotImplementedError

    def abandon(self) -> None:
        """Cancel what waits and stop what runs."""


class Inline(Workers):
    """Runs each call at once, in this process. Nothing can be timed out."""

    def __init__(self, make_state: Callable[[], Any]) -> None:
        self._state = make_state()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(self._state, *arguments))
        return future


class Processes(Workers):
    """Worker processes that are replaced one by one.

    The standard pools cannot stop a running call, and lose every call when one worker dies.
    """

    def __init__(self, make_state: Callable[[], Any], count: int, *, fresh: bool = False) -> None:
        self.count = count
        # A fork shares the table and the imports; starting afresh costs a second per worker.
        if sys.platform == "linux" and not fresh:
            self._context: Any = multiprocessing.get_context("fork")
            self._make_state: Any = make_state
        else:
            from loky.backend import get_context

            self._context, self._make_state = get_context("loky"), cloudpickle.dumps(make_state)
        self._calls: queue.SimpleQueue[tuple[Future[Any], Any, int] | None] = queue.SimpleQueue()
        self._era = 0  # Calls from before the last `abandon` are unwanted.
        self._starting = threading.Lock()
        workers = [self._start() for _ in range(count)]
        self._threads = [
            threading.Thread(target=self._attend, args=worker, daemon=True) for worker in workers
        ]
        for thread in self._threads:
            thread.start()

    def _start(self) -> tuple[Any, Connection]:
        with self._starting:
            ours, theirs = self._context.Pipe()
            arguments = (theirs, self._make_state, os.getpid())
            process = self._context.Process(target=_serve, args=arguments, daemon=True)
            process.start()
            theirs.close()
        return process, ours

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, cloudpickle.dumps((function, arguments)), self._era))
        return future

    def _attend(self, process: Any, pipe: Connection) -> None:
        while (call := self._calls.get()) is not None:
            future, message, era = call
            if era != self._era:
                future.cancel()
            if not future.set_running_or_notify_cancel():
                continue
            try:
                if not process.is_alive():
                    process, pipe = self._start()
                pipe.send_bytes(message)
                failed, result = cloudpickle.loads(self._await(process, pipe, era))
            except Exception as error:
                _stop(process, pipe)
                if isinstance(error, EOFError | ConnectionError):
                    error = FitError(
                        f"its process died (exit code {process.exitcode}); "
                        "it may have run out of memory"
                    )
                failed, result = True, error
            (future.set_exception if failed else future.set_result)(result)
        _stop(process, pipe)

    def _await(self, process: Any, pipe: Connection, era: int) -> bytes:
        start = time.monotonic()
        while not pipe.poll(0.05):
            if era != self._era or not process.is_alive():
                raise EOFError
            if self.timeout is not None and time.monotonic() - start > self.timeout:
                raise TimeoutError(f"no result after {self.timeout:.3g} s; see `fit_timeout`")
        return pipe.recv_bytes()

    def abandon(self) -> None:
        self._era += 1

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self.abandon()
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads:
            thread.join()


def _stop(process: Any, pipe: Connection) -> None:
    if process.is_alive():
        with suppress(ProcessLookupError):
            os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    process.join()
    pipe.close()


def _serve(pipe: Connection, make_state: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The coordinator decides what Ctrl-C means.
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    gc.freeze()  # Scanning the parent's objects would copy their pages.
    collect_rarely()
    warnings.simplefilter("ignore")
    os.dup2(2, 1)  # What a library prints must not land among the results.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    make_state = cloudpickle.loads(make_state) if isinstance(make_state, bytes) else make_state
    threadpool_limits(1)
    state = None
    with suppress(EOFError, ConnectionError):
        while message := pipe.recv_bytes():
            try:
                state = state or make_state()
                function, arguments = cloudpickle.loads(message)
                reply = cloudpickle.dumps((False, function(state, *arguments)))
            except Exception as error:
                reply = cloudpickle.dumps((True, FitError(describe(error))))
            pipe.send_bytes(reply)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def local_workers(make_state: Callable[[], Any], count: int, *, fresh: bool = False) -> Workers:
    if multiprocessing.current_process().daemon:  # A daemon may not have children.
        return Inline(make_state)
    return Processes(make_state, count, fresh=fresh)
