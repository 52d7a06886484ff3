"""Ending a run in good order when its terminal closes or a scheduler stops it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def stopping_as_ctrl_c() -> Iterator[None]:
    """SIGTERM and SIGHUP raise KeyboardInterrupt, unless the program or `nohup` has set them."""
    may_set = threading.current_thread() is threading.main_thread()
    taken = [stop for stop in _STOPS if may_set and signal.getsignal(stop) is signal.SIG_DFL]
    stopping = False

    def interrupt(*_: object) -> None:
        nonlocal stopping
        if not stopping:  # They often come twice, and the second would cut the clean-up short.
            stopping = True
            raise KeyboardInterrupt

    for stop in taken:
        signal.signal(stop, interrupt)
    try:
        yield
    finally:
        for stop in taken:
            signal.signal(stop, signal.SIG_DFL)
