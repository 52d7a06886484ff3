"""Keeping Python's garbage collector out of the way, in the processes that are ours alone."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """At its default pace the collector takes a fifth of the time that imports need."""
    gc.set_threshold(50_000)


@contextmanager
def importing() -> Iterator[None]:
    """Imports make next to no garbage, so what they make is not scanned, now or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
