"""Executors for one machine. Each calls `function(state, *arguments)` with state sent once."""

import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.util import Finalize
from typing import Any

import cloudpickle

from subspacer.engine.worker_process import START_CLOCK, STOP_CLOCK, STOP_SIGNALS, serve
from subspacer.errors import FailureKind, FitError, UserError, describe

START_METHOD = "SUBSPACER_START_METHOD"
START_SECONDS = 300.0  # For a worker's start-up, and for the imports of one call.
SPARE_FILES = 20  # For the databases, the cache and the report.
_starting = threading.Lock()  # A fork must not inherit the pipes of a start that is under way.
if os.name == "posix":  # A fork inherits the lock as held, and may start workers of its own.
    os.register_at_fork(after_in_child=lambda: globals().update(_starting=threading.Lock()))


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


class _Worker:
    """One process, and the coordinator's end of its pipe."""

    def __init__(self, context: Any, make_state: Any) -> None:
        self.ready = False
        with _starting, _children_allowed():
            _block_stop_signals(context)
            self._pipe, theirs = context.Pipe()
            with theirs:
                arguments = (theirs, make_state, os.getpid())
                self.process = context.Process(target=serve, args=arguments, daemon=True)
                self.process.start()

    def send(self, message: bytes) -> None:
        self._pipe.send_bytes(message)

    def answer(self, timeout: float | None, unwanted: Callable[[], bool]) -> tuple[Any, Any]:
        """The next (error, result). Only the time that the worker's clock runs is timed."""
        timed, untimed, running, last = 0.0, 0.0, False, time.monotonic()
        while True:
            message = self._pipe.recv_bytes() if self._pipe.poll(0.05) else None
            if message not in (None, START_CLOCK, STOP_CLOCK):
                return cloudpickle.loads(message)
            now = time.monotonic()
            if running:
                timed += now - last
            else:
                untimed += now - last
            last, running = now, running if message is None else message == START_CLOCK
            if unwanted():
                raise CancelledError
            if not self.process.is_alive() and not self._pipe.poll():
                raise EOFError
            if timeout is not None and timed > timeout:
                raise TimeoutError(f"no result after {timeout:.3g} s; see `fit_timeout`")
            if untimed > START_SECONDS:
                raise FitError(f"its process was still starting after {START_SECONDS:.0f} s")

    def stop(self) -> None:
        if self.process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.process.join()
        self._pipe.close()


class Processes(Workers):
    """Worker processes that are replaced one by one.

    The standard pools cannot stop a running call, and lose every call when one worker dies.

    Each worker is started by the thread that attends it. GNU OpenMP keeps a pool of threads for
    each thread that has used it, and a fork of such a thread waits for that pool for ever.
    """

    def __init__(self, make_state: Callable[[], Any], count: int, *, spawn: bool) -> None:
        self.count = count
        if spawn:
            from loky.backend import get_context

            self._start = partial(_Worker, get_context("loky"), cloudpickle.dumps(make_state))
        else:
            self._start = partial(_Worker, multiprocessing.get_context("fork"), make_state)
        self._calls: queue.SimpleQueue[tuple[Future[Any], Any, int] | None] = queue.SimpleQueue()
        self._era = 0  # Calls from before the last `abandon` are unwanted.
        self._closed = False
        self._threads: list[threading.Thread] = []
        # At exit, multiprocessing sends SIGTERM to workers that are left and waits for them.
        # Ours ignore it, so they are stopped before that.
        self._close_once = Finalize(None, self._close, exitpriority=0)
        try:
            self._start_all()
        except BaseException:
            self.shutdown()
            raise

    def _start_all(self) -> None:
        try:
            for _ in range(self.count):
                started: Future[None] = Future()
                thread = threading.Thread(target=self._attend, args=(started,), daemon=True)
                thread.start()
                self._threads.append(thread)
                started.result()
            with ExitStack() as spare:  # Better to run out of files here than in mid-study.
                for _ in range(SPARE_FILES):
                    spare.enter_context(open(os.devnull, "rb"))
        except (OSError, RuntimeError) as error:  # The second is "can't start new thread".
            raise UserError(
                f"Cannot start the worker processes ({describe(error)}). Lower `n_jobs`, or raise "
                "the limit on open files (`ulimit -n`) or on processes (`ulimit -u`)."
            ) from error

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, cloudpickle.dumps((function, arguments)), self._era))
        return future

    def _attend(self, started: Future[None]) -> None:
        try:
            worker = self._start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        while (call := self._calls.get()) is not None:
            future, message, era = call
            if era != self._era:
                future.cancel()
            if not future.set_running_or_notify_cancel():
                continue
            try:
                if not worker.process.is_alive():
                    worker = self._start()
                failure, result = self._call(worker, message, era)
            except Exception as error:
                worker.stop()
                failure = error
                if isinstance(error, EOFError | ConnectionError):
                    failure = FitError(
                        f"its process died (exit code {worker.process.exitcode}); "
                        "it may have run out of memory",
                        FailureKind.MEMORY,
                    )
            if failure:
                future.set_exception(failure)
            else:
                future.set_result(result)
        worker.stop()

    def _call(self, worker: _Worker, message: bytes, era: int) -> tuple[Any, Any]:
        if not worker.ready:
            # `abandon` spares a worker that is starting, or a slow one might never get to work.
            failure, _ = worker.answer(None, lambda: self._closed)
            if failure:
                raise failure
            worker.ready = True
        if era != self._era:
            return CancelledError(), None
        worker.send(message)
        return worker.answer(self.timeout, lambda: era != self._era)

    def abandon(self) -> None:
        self._era += 1

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._close_once()

    def _close(self) -> None:
        self._closed = True
        self.abandon()
        for _ in range(self.count):
            self._calls.put(None)
        for thread in self._threads:
            thread.join()


@contextmanager
def _children_allowed() -> Iterator[None]:
    """multiprocessing refuses a daemon children, lest they be orphaned. Ours die with it."""
    process = multiprocessing.current_process()
    daemon, process.daemon = process.daemon, False
    try:
        yield
    finally:
        process.daemon = daemon


def _block_stop_signals(context: Any) -> None:
    """A child inherits this thread's mask, which shields it until it can ignore the signals."""
    if os.name != "posix":
        return
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    if context.get_start_method() != "fork":
        from loky.backend import resource_tracker as loky_tracker

        # The first spawn would start these two helpers, and each clears the mask as it starts.
        for tracker in (resource_tracker, loky_tracker):
            tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)


def local_workers(make_state: Callable[[], Any], count: int, *, fresh: bool = False) -> Workers:
    """A fork shares the table and the imports. Spawning, which `fresh` asks for, is slower."""
    method = os.environ.get(START_METHOD) or "fork"
    if method not in ("fork", "spawn"):
        raise UserError(f"{START_METHOD} is {method!r}. Set it to spawn or fork, or unset it.")
    return Processes(make_state, count, spawn=fresh or method == "spawn" or sys.platform != "linux")
