"""Functions of one argument, put together from stock parts.

A function written with `def` or `lambda` is pickled by its name, which needs Subspacer, or by its
bytecode, which ties it to one Python. These are only `functools.partial` objects around functions
of the standard library and pandas. Each docstring gives the plain Python that one stands for.
"""

import ast
import itertools
import operator
from collections.abc import Callable, Container
from functools import partial, reduce
from typing import Any

from pandas.core.common import pipe  # pipe(x, f) is f(x).

Function = Callable[[Any], Any]


def compose(*functions: Function) -> Function:
    """`compose(f, g)(x)` is `g(f(x))`.

    Nested compositions are flattened, since joblib and `deepcopy` recurse through every level.
    """
    return partial(reduce, pipe, tuple(itertools.chain.from_iterable(map(_steps, functions))))


def _steps(function: Function) -> tuple[Function, ...]:
    if isinstance(function, partial) and function.func is reduce and function.args[0] is pipe:
        return tuple(function.args[1])
    return (function,)


identity = compose()


def _lazily(*functions: Function) -> Function:
    """`(f(x) for f in functions)`"""
    return compose(itertools.repeat, partial(map, operator.call, functions))


def fork(*functions: Function) -> Function:
    """`[f(x) for f in functions]`"""
    return compose(_lazily(*functions), list)


def combine(function: Callable[..., Any], *arguments: Function) -> Function:
    """`combine(f, g, h)(x)` is `f(g(x), h(x))`."""
    return compose(
        _lazily(*arguments), itertools.repeat, partial(itertools.starmap, function), next
    )


def constant(value: Any) -> Function:
    """`value`, whatever x is."""
    return compose(partial(slice, value), operator.attrgetter("start"))


def each(*functions: Function) -> Function:
    """`[compose(*functions)(item) for item in x]`"""
    return compose(partial(map, compose(*functions) if functions[1:] else functions[0]), list)


def among(values: Container[Any]) -> Function:
    """`x in values`"""
    return partial(operator.contains, values)


def when(test: Function, then: Function, otherwise: Function = identity) -> Function:
    """`then(x) if test(x) else otherwise(x)`"""
    branch = compose(test, bool, partial(operator.getitem, (otherwise, then)))
    return compose(_lazily(branch, identity), partial(reduce, operator.call))


def first_that(test: Function, *functions: Function) -> Function:
    """The first `f(x)` that passes the test. The later functions are not called."""
    return compose(_lazily(*functions), partial(filter, test), next)


def refuse(template: str, *details: Function, error: type[Exception] = ValueError) -> Function:
    """`raise error(template.format(*(f(x) for f in details)))`"""
    # `raise` is no function, but any generator has one that does the same.
    throw = compose(ast.walk, operator.attrgetter("throw"))
    return combine(operator.call, throw, compose(combine(template.format, *details), error))
