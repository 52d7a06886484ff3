"""Limits far above real use. Beyond them, a typing slip would hang the run or the machine."""

import ast
import os
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any

from pydantic import BaseModel, BeforeValidator

from subspacer.errors import UserError

MOST_ITEMS = 1_000_000  # In any list: `drop` may name most columns of a wide table.
MOST_METHODS, MOST_SEARCHED_SELECTORS = 1000, 100
MOST_METHOD_LENGTH, MOST_METHOD_DEPTH = 2000, 20
MOST_DESIGNS, MOST_MEMBERS = 1000, 10_000
MOST_CLIPPED_KS = 500
MOST_SPLITS = 5000
MOST_JOBS = max(64, 2 * (os.cpu_count() or 1))


def at_most(count: int, most: int, things: str) -> None:
    if count > most:
        raise ValueError(f"at most {most:,} {things} are allowed")


def check_clipped_ks(ks: Iterable[int | str], columns: int) -> None:
    """Each k above the column count is clipped to it, and adds one more copy of a member."""
    clipped = sum(isinstance(k, int) and k > columns for k in ks)
    if clipped > MOST_CLIPPED_KS:
        raise UserError(
            f"`k` has {clipped:,} values above the table's {columns:,} columns. "
            f"End it at {columns}."
        )


def _method_parts(part: Any) -> list[Any]:
    """What is nested directly in a part of a method, be that text, a table or a list."""
    match part:
        case str():
            at_most(len(part), MOST_METHOD_LENGTH, "characters in a method")
            try:
                return _method_parts(ast.parse(part.strip(), mode="eval").body)
            except SyntaxError, ValueError:  # Plain text, or a mistake that is reported later.
                return []
            except RecursionError, MemoryError:  # How Python's parser gives up.
                raise ValueError("the method is nested too deeply") from None
        case ast.Constant(value=value):
            return [value]
        case ast.AST():
            children = ast.iter_child_nodes(part)
            inner = (node.value if isinstance(node, ast.keyword) else node for node in children)
            return [node for node in inner if not isinstance(node, ast.Name | ast.Load)]
        case Mapping():
            return list(part.values())
    return list(part) if isinstance(part, list | tuple) else []


def check_method(method: Any) -> Any:
    """Methods are read by recursion. This goes level by level, so it cannot overflow the stack."""
    level, depth = [method], 0
    while level:
        at_most(depth, MOST_METHOD_DEPTH, "levels of nesting in a method")
        parts = chain.from_iterable(map(_method_parts, level))
        level, depth = list(islice(parts, MOST_METHOD_LENGTH + 1)), depth + 1
        at_most(len(level), MOST_METHOD_LENGTH, "values in a method")
    return method


def check_source(source: str) -> str:
    """A built-in table is written like a method."""
    if source.startswith("sklearn:"):
        check_method(source.removeprefix("sklearn:"))
    return source


def no_more_than(most: int, things: str) -> BeforeValidator:
    """Counts the items before any of them is looked at."""

    def check(value: Any) -> Any:
        if isinstance(value, Iterable) and not isinstance(value, str | Mapping | BaseModel):
            value = list(islice(value, most + 1))
            at_most(len(value), most, things)
        return value

    return BeforeValidator(check)
