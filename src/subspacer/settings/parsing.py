"""The forms in which a setting may be written, as flags, in study files or in Python."""

import re
from itertools import islice, pairwise
from typing import Any

from subspacer.settings import limits

SAMPLERS = ("tpe", "random", "grid", "gp", "qmc")


def as_list(value: Any) -> Any:
    """Text is split at commas, but not at those inside brackets: `rfe(step=2, cv=true), anova`."""
    if isinstance(value, str):
        commas, depth = [-1], 0
        for mark in re.finditer(r"[][(),]", value):
            depth += (mark[0] in "([") - (mark[0] in ")]")
            if mark[0] == "," and depth <= 0:
                commas.append(mark.start())
        value = [value[start + 1 : end].strip() for start, end in pairwise([*commas, len(value)])]
    if not isinstance(value, list | tuple | range) and getattr(value, "ndim", 0) != 1:
        return [value]
    items = list(islice(value, limits.MOST_ITEMS + 1))
    limits.at_most(len(items), limits.MOST_ITEMS, "values")
    return [item.item() if hasattr(item, "item") else item for item in items]


def as_k(value: Any) -> list[Any]:
    """`"1..20"` is every k from 1 to 20."""
    ks: list[Any] = []
    for k in as_list(value):
        span = isinstance(k, str) and re.fullmatch(r"(\d+)\.\.(\d+)", k)
        ks += range(int(span[1]), int(span[2]) + 1)[: limits.MOST_MEMBERS + 1] if span else [k]
        limits.at_most(len(ks), limits.MOST_MEMBERS, "values of k")
    return ks


def as_bounds(value: Any) -> Any:
    if isinstance(value, range) and value:
        return [value[0], value[-1]]
    values = as_list(value.replace("..", ",") if isinstance(value, str) else value)
    return values * 2 if len(values) == 1 else values


def ascending(bounds: tuple[Any, Any]) -> tuple[Any, Any]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


def as_kinds(value: Any) -> Any:
    if isinstance(value, str):
        return dict(part.rpartition("=")[::2] for part in as_list(value))
    return value


def as_header(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() and int(value) else value


def as_sampler(value: Any) -> Any:
    if isinstance(value, str) and value.lower() in SAMPLERS:
        return value.lower()
    if value is None or (hasattr(value, "sample_independent") and not isinstance(value, type)):
        return value
    raise ValueError(f"give one of {', '.join(SAMPLERS)}, or in Python an Optuna sampler")
