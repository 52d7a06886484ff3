"""Fitting a view of some columns on a fold's training rows: the transform, then the encoding."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from subspacer import stock
from subspacer.data.encoding import Encoding, fit_encoding
from subspacer.design import NO_TRANSFORM, View
from subspacer.engine.problem import Problem
from subspacer.sample import Sample
from subspacer.stock.functions import combine, constant, identity
from subspacer.transforms import TRANSFORMS

_finite = combine(np.where, np.isfinite, identity, constant(np.nan))


def fit_view(
    problem: Problem,
    view: View,
    columns: np.ndarray,
    values: np.ndarray,
    as_sample: Callable[[np.ndarray], Sample],
    *,
    may_meet_gaps: bool,
) -> tuple[Encoding, np.ndarray]:
    """The encoding of `columns`, and the training rows encoded.

    `values` are those rows in `problem.inputs(view.transform, columns)`, which is also what the
    encoding takes. Its `sources` are positions in `columns`.
    """
    kinds, transform = problem.table.kinds[columns], view.transform
    if transform == NO_TRANSFORM or not len(changed := problem.transformed(transform, columns)):
        return fit_encoding(values, kinds, view.scale, may_meet_gaps=may_meet_gaps)
    inputs = problem.inputs(transform, columns)
    pick = stock.take(np.searchsorted(inputs, changed))
    fitted = TRANSFORMS[transform.name].function(
        as_sample(pick.transform(values)), **dict(transform.options)
    )
    others = np.setdiff1d(inputs, changed)
    order = np.append(changed, others).argsort()[np.searchsorted(inputs, columns)]
    parts = [
        stock.chain(pick, fitted, stock.call(_finite)),
        stock.take(np.searchsorted(inputs, others)),
    ]
    step = stock.chain(stock.side_by_side(parts), stock.take(order))
    encoding, encoded = fit_encoding(step.transform(values), kinds, view.scale, may_meet_gaps=True)
    return replace(encoding, transformer=stock.chain(step, encoding.transformer)), encoded
