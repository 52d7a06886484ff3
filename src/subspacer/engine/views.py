"""Fitting a view of some columns on a fold's training rows: the transform, then the encoding."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from scipy import sparse

from subspacer import stock
from subspacer.data import limits
from subspacer.data.encoding import Encoding, fit_encoding
from subspacer.design import NO_TRANSFORM, SPARSE, Spec, View
from subspacer.engine.problem import Problem
from subspacer.sample import Sample
from subspacer.stock.arrays import finite, to_dense
from subspacer.stock.functions import compose, fork, identity
from subspacer.transforms import TRANSFORMS, Added


def fit_view(
    problem: Problem,
    view: View,
    columns: np.ndarray,
    values: np.ndarray,
    as_sample: Callable[..., Sample],
    *,
    may_meet_gaps: bool,
) -> tuple[Encoding, np.ndarray]:
    """The encoding of `columns`, and the training rows encoded.

    `values` are those rows in `problem.inputs(view.transform, columns)`, which is also what the
    encoding takes. Its `sources` are positions in `columns`.
    """
    kinds, transform = problem.table.kinds[columns], view.transform
    method, options = TRANSFORMS[transform.name], dict(transform.options)
    steps, given = [], values

    def apply(step: Any) -> None:
        nonlocal values
        steps.append(step)
        values = step.transform(values)

    def make_dense() -> None:
        if sparse.issparse(values):
            limits.check_shape(*values.shape)
            apply(stock.call(to_dense))

    if not method.takes_sparse:
        make_dense()
    added = method.adds and method.function(as_sample(values, kinds == "categorical"), **options)
    changes = not method.adds and transform != NO_TRANSFORM
    if changes and len(changed := problem.transformed(transform, columns)):
        inputs = problem.inputs(transform, columns)
        pick = stock.take(np.searchsorted(inputs, changed))
        fitted = method.function(as_sample(pick.transform(values)), **options)
        others = inputs[~np.isin(inputs, changed)]
        order = np.append(changed, others).argsort()[np.searchsorted(inputs, columns)]
        step = stock.chain(pick, fitted, stock.call(finite))
        if len(others):
            step = stock.side_by_side([step, stock.take(np.searchsorted(inputs, others))])
        apply(stock.chain(step, stock.take(order)))
    if view.scale == SPARSE:
        encoding = Encoding(stock.call(identity), np.arange(len(kinds)), kinds == "categorical")
        encoded = values
    elif added:
        encoding, encoded = _with_added(added, values, kinds, view.scale, may_meet_gaps)
    else:
        make_dense()
        encoding, encoded = fit_encoding(values, kinds, view.scale, may_meet_gaps=may_meet_gaps)
    if steps:
        encoding = replace(encoding, transformer=stock.chain(*steps, encoding.transformer))
    if view.scale == SPARSE or sparse.issparse(given) or not problem.table.censored:
        return encoding, encoded
    return _with_markers(problem, transform, columns, given, encoding, encoded)


def _with_markers(
    problem: Problem,
    transform: Spec,
    columns: np.ndarray,
    values: np.ndarray,
    encoding: Encoding,
    encoded: np.ndarray,
) -> tuple[Encoding, np.ndarray]:
    """Add a column of 0 and 1 for the cells below a detection limit, and one for those above."""
    inputs, sources, marks = problem.inputs(transform, columns), [], []
    for place in np.flatnonzero(np.isin(columns, problem.table.censored)):
        pick = itemgetter((slice(None), int(np.searchsorted(inputs, columns[place]))))
        for censored in problem.table.columns[columns[place]].censored_values.values():
            marks.append(compose(pick, partial(np.isin, test_elements=censored)))
            sources.append(place)
    if not marks:
        return encoding, encoded
    markers = stock.call(compose(fork(*marks), np.column_stack, methodcaller("astype", float)))
    return Encoding(
        stock.side_by_side([encoding.transformer, markers]),
        np.append(encoding.sources, sources),
        np.append(encoding.categorical, [False] * len(marks)),
        None if encoding.partners is None else np.append(encoding.partners, sources),
    ), np.hstack([encoded, markers.transform(values)])


def _with_added(
    added: Added, values: np.ndarray, kinds: np.ndarray, scale: str, may_meet_gaps: bool
) -> tuple[Encoding, np.ndarray]:
    kept = np.setdiff1d(np.arange(len(kinds)), added.replaced)
    step = stock.side_by_side([stock.take(kept), stock.opaque(compose(added.function, finite))])
    train = np.hstack([values[:, kept], finite(added.train)])
    kinds = np.append(kinds[kept], ["numeric"] * len(added.sources))
    encoding, encoded = fit_encoding(train, kinds, scale, may_meet_gaps=may_meet_gaps)
    sources, partners = np.vstack([np.column_stack([kept, kept]), added.sources])[
        encoding.sources
    ].T
    transformer = stock.chain(step, encoding.transformer)
    return Encoding(transformer, sources, encoding.categorical, partners), encoded
