"""Fitting a view of some columns on a fold's training rows: the transform, then the encoding."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from subspacer import stock
from subspacer.data.encoding import Encoding, fit_encoding
from subspacer.design import NO_TRANSFORM, View
from subspacer.engine.problem import Problem
from subspacer.sample import Sample
from subspacer.stock.functions import combine, compose, constant, identity
from subspacer.transforms import TRANSFORMS, Added

_finite = combine(np.where, np.isfinite, identity, constant(np.nan))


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
    if method.adds:
        if added := method.function(as_sample(values, kinds == "categorical"), **options):
            return _with_added(added, values, kinds, view.scale, may_meet_gaps)
    elif transform != NO_TRANSFORM and len(changed := problem.transformed(transform, columns)):
        inputs = problem.inputs(transform, columns)
        pick = stock.take(np.searchsorted(inputs, changed))
        fitted = method.function(as_sample(pick.transform(values)), **options)
        others = np.setdiff1d(inputs, changed)
        order = np.append(changed, others).argsort()[np.searchsorted(inputs, columns)]
        step = stock.chain(pick, fitted, stock.call(_finite))
        if len(others):
            step = stock.side_by_side([step, stock.take(np.searchsorted(inputs, others))])
        step = stock.chain(step, stock.take(order))
        changed_values = step.transform(values)
        encoding, encoded = fit_encoding(
            changed_values, kinds, view.scale, may_meet_gaps=may_meet_gaps
        )
        return replace(encoding, transformer=stock.chain(step, encoding.transformer)), encoded
    return fit_encoding(values, kinds, view.scale, may_meet_gaps=may_meet_gaps)


def _with_added(
    added: Added, values: np.ndarray, kinds: np.ndarray, scale: str, may_meet_gaps: bool
) -> tuple[Encoding, np.ndarray]:
    kept = np.setdiff1d(np.arange(len(kinds)), added.replaced)
    step = stock.side_by_side([stock.take(kept), stock.opaque(compose(added.function, _finite))])
    train = np.hstack([values[:, kept], _finite(added.train)])
    kinds = np.append(kinds[kept], ["numeric"] * len(added.sources))
    encoding, encoded = fit_encoding(train, kinds, scale, may_meet_gaps=may_meet_gaps)
    sources, partners = np.vstack([np.column_stack([kept, kept]), added.sources])[
        encoding.sources
    ].T
    transformer = stock.chain(step, encoding.transformer)
    return Encoding(transformer, sources, encoding.categorical, partners), encoded
