"""Keeping Python's garbage collector out of the way, in the processes that are ours alone."""

import gc


def collect_rarely() -> None:
    """At its default pace the collector takes a fifth of the time that imports need."""
    gc.set_threshold(50_000)
