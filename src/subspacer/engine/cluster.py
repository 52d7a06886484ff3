"""The same work on a Dask cluster."""

import logging
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from subspacer.engine.executors import Workers
from subspacer.engine.worker_process import as_fit_error
from subspacer.errors import UserError, describe, redact

try:
    from distributed import Client, WorkerPlugin, get_worker
except ImportError as error:
    raise UserError("`scheduler` needs Subspacer's `dask` extra: pip install '.[dask]'") from error

WAIT_SECONDS = 10
logger = logging.getLogger(__name__)


class _State(WorkerPlugin):
    """The scheduler keeps a plugin and hands it to every worker, also to one that joins later."""

    def __init__(self, make_state: Callable[[], Any]) -> None:
        self.packed = cloudpickle.dumps(make_state)

    def setup(self, worker: Any) -> None:
        self.state = cloudpickle.loads(self.packed)()
        self.packed = b""
        self.limits = threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        self.limits.restore_original_limits()


def _call(plugin: str, message: bytes, timeout: float | None) -> Any:
    function, arguments = cloudpickle.loads(message)
    state = vars(get_worker().plugins[plugin])["state"]
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            with threadpool_limits(1, "openmp"):  # OpenMP's limit is per thread.
                outcome.set_result(function(state, *arguments))
        except Exception as error:
            outcome.set_exception(as_fit_error(error))

    # Dask cannot stop a task. A hung one is left behind in its thread, and its slot moves on.
    threading.Thread(target=work, daemon=True).start()
    try:
        return cloudpickle.dumps(outcome.result(timeout))
    except TimeoutError:
        raise TimeoutError(f"no result after {timeout:.3g} s; see `fit_timeout`") from None


class Cluster(Workers):
    def __init__(self, make_state: Callable[[], Any], address: str) -> None:
        self._plugin = f"subspacer-{uuid.uuid4().hex}"
        self._running: set[Any] = set()
        try:
            self._client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
            self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
            self._client.register_plugin(_State(make_state), name=self._plugin)
        except Exception as error:
            raise UserError(
                f"Cannot use the Dask scheduler at {redact(address)} ({describe(error)}). "
                "It needs at least one worker, with this version of Subspacer installed."
            ) from error
        self.count = sum(self._client.nthreads().values())

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future: Future[Any] = Future()
        message = cloudpickle.dumps((function, arguments))
        remote = self._client.submit(_call, self._plugin, message, self.timeout, pure=False)
        self._running.add(remote)

        def relay(done: Any) -> None:
            self._running.discard(done)
            with suppress(InvalidStateError):
                try:
                    future.set_result(cloudpickle.loads(done.result()))
                except BaseException as error:
                    future.set_exception(as_fit_error(error))

        remote.add_done_callback(relay)
        return future

    def abandon(self) -> None:
        if running := list(self._running):
            self._client.cancel(running)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        try:
            self.abandon()
            self._client.unregister_worker_plugin(self._plugin)
        except Exception:  # The scheduler may be gone.
            logger.info("Could not remove the table from the Dask workers.", exc_info=True)
        self._client.close()
