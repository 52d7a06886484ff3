"""The exported model's first step: from a raw frame to the table's numbers, in stock parts."""

import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspacer import stock
from subspacer.data import cells
from subspacer.data.column import Column
from subspacer.data.grid import UNNAMED
from subspacer.data.new_rows import FEW_ROWS, aliases
from subspacer.export import stock_cells
from subspacer.stock.functions import (
    Function,
    among,
    combine,
    compose,
    constant,
    each,
    first_that,
    fork,
    identity,
    refuse,
    when,
)


def stock_reader(
    columns: Sequence[Column], na_values: Sequence[str], *, keeps_sparse: bool = False
) -> Any:
    """A transformer from a frame or an array to one column of floats per entry of `columns`."""
    values = _values(columns, na_values)
    numbers_only = all(column.kind == "numeric" for column in columns)
    select = compose(_as_frame, *[in_one_block] * numbers_only, _select(columns))
    if not keeps_sparse or cells.missing_numbers(na_values):
        return stock.opaque(compose(select, values))
    floats = partial(sparse.csr_array, dtype=float)
    all_sparse = combine(hasattr, identity, constant("sparse"))
    values = when(all_sparse, compose(attrgetter("sparse"), methodcaller("to_coo"), floats), values)
    read = compose(select, values)
    if all(isinstance(column.source, int) for column in columns):
        pick = itemgetter((slice(None), [column.source for column in columns]))
        read = when(sparse.issparse, compose(floats, pick), read)
    return stock.opaque(read)


_as_frame = compose(
    when(combine(hasattr, identity, constant("to_pandas")), methodcaller("to_pandas")),
    when(sparse.issparse, methodcaller("toarray")),
    partial(pd.DataFrame, copy=False),
)
_array, _frame = itemgetter(0), itemgetter(1)
_rebuilt = combine(
    pd.DataFrame, _array, *(compose(_frame, attrgetter(a)) for a in ("index", "columns"))
)
# A frame from a file holds each column apart, which makes every step slow on thousands of them.
in_one_block = when(
    compose(len, among(range(FEW_ROWS + 1))),
    compose(
        fork(methodcaller("to_numpy"), identity),
        when(compose(_array, attrgetter("dtype.kind"), among("iuf")), _rebuilt, _frame),
    ),
)
_counting = compose(constant(0), itertools.count)
_positions = compose(combine(zip, identity, _counting), dict)
_all_differ = combine(operator.eq, len, compose(set, len))


def _names() -> Function:
    """From a frame's labels to the names that `grid.named` gives them."""
    texts = combine(
        partial(map, partial(max, key=bool)),  # The label's text, or else its position.
        each(stock_cells.as_text),
        compose(_counting, partial(map, f"{UNNAMED}{{}}".format)),
    )
    # Each text gets one iterator over `a`, `a.1`, `a.2`... that skips the names which are taken.
    text, taken = itemgetter(0), compose(itemgetter(1), attrgetter("__contains__"))
    suffixed = combine(
        map, compose(text, partial(partial, "{}.{}".format)), compose(constant(1), itertools.count)
    )
    offers = combine(itertools.chain, fork(text), combine(itertools.filterfalse, taken, suffixed))
    pairs = combine(zip, identity, compose(frozenset, itertools.repeat))
    numbered = compose(combine(map, compose(constant(offers), functools.cache), pairs), each(next))
    return compose(texts, list, when(_all_differ, identity, numbered))


def _select(columns: Sequence[Column]) -> Function:
    """The columns in training's order and under its names, found as `locate` finds them."""
    names = [column.name for column in columns]

    def look_up(labels: list[Any]) -> Function:
        return compose(combine(map, attrgetter("get"), constant(labels)), list)

    # Tidying 20,000 labels takes time, so first try them as they are.
    labels = [column.label for column in columns]
    as_they_are = when(_all_differ, _positions, constant({}))
    tries = [labels] if labels == names else [labels, names]
    quick = [compose(as_they_are, look_up(some)) for some in tries]
    key = compose(str.casefold, partial(cells.WHOLE_FLOAT.sub, r"\1"))  # `cells.name_key`
    renamed = each(when(among(set(names)), identity, compose(key, aliases(columns).get)))
    tidied = compose(
        _names(), combine(operator.or_, compose(renamed, _positions), _positions), look_up(names)
    )
    absent = combine(
        itertools.compress, constant(names), compose(tidied, each(partial(operator.is_, None)))
    )
    lacking = refuse(
        "The model needs columns that this table lacks: {}.",
        compose(absent, each(repr), itemgetter(slice(8)), ", ".join),
        error=KeyError,
    )
    found = compose(methodcaller("count", None), operator.not_)
    places = compose(
        attrgetter("columns"), methodcaller("tolist"), first_that(found, *quick, tidied, lacking)
    )
    return compose(
        combine(partial(pd.DataFrame.take, axis=1), identity, places),
        methodcaller("set_axis", names, axis=1),
    )


def _values(columns: Sequence[Column], na_values: Sequence[str]) -> Function:
    # Numbers are read in blocks, one per decimal mark and unit.
    blocks: defaultdict[tuple[str | None, str], list[int]] = defaultdict(list)
    parts, order = [], []
    for position, column in enumerate(columns):
        if column.kind == "numeric":
            blocks[column.style, column.unit].append(position)
            continue
        read = stock_cells.days if column.kind == "date" else stock_cells.codes
        parts.append(compose(itemgetter(column.name), read(column, na_values), np.atleast_2d))
        order.append(position)
    for (decimal, unit), positions in blocks.items():
        numbers = _numbers(decimal, unit, na_values)
        if len(positions) == len(columns):
            return numbers
        parts.append(compose(methodcaller("take", positions, axis=1), numbers, np.transpose))
        order += positions
    return compose(fork(*parts), np.vstack, itemgetter(np.argsort(order)), np.transpose)


def _numbers(decimal: str | None, unit: str, na_values: Sequence[str]) -> Function:
    plain = compose(attrgetter("dtypes"), each(attrgetter("kind")), each(among("iuf")), np.array)

    def part(mask: Function) -> Function:
        return combine(partial(pd.DataFrame.take, axis=1), identity, compose(mask, np.flatnonzero))

    texts = compose(
        part(compose(plain, np.invert)),
        methodcaller("apply", stock_cells.numbers(decimal, unit, na_values), result_type="expand"),
    )
    joined = compose(fork(part(plain), texts), partial(pd.concat, axis=1))
    parsed = combine(operator.getitem, joined, attrgetter("columns"))
    absent = [partial(np.less_equal, cells.HUGE), partial(np.greater_equal, -cells.HUGE)]
    absent += [partial(np.equal, code) for code in cells.missing_numbers(na_values)]
    mask = compose(fork(*absent), partial(functools.reduce, operator.ior))
    return compose(
        methodcaller("reset_index", drop=True),
        when(compose(plain, np.all), identity, parsed),
        methodcaller("to_numpy", dtype=float, na_value=np.nan),
        when(compose(mask, np.any), combine(np.where, mask, constant(np.nan), identity)),
    )
