"""Votings that fit a linear meta-model on the members' outputs."""

import numpy as np
from pydantic import PositiveFloat
from sklearn.linear_model import LogisticRegression, Ridge

from subspacer import stock
from subspacer.cox import fit_cox
from subspacer.hazards import RiskSets
from subspacer.records import Combiner
from subspacer.targets.outputs import OutOfFold
from subspacer.voting import VOTINGS

MOST_NEWTON_COLUMNS = 200


@VOTINGS.add(seconds=lambda size, spec: 5e-3 + 3e-7 * size.cells * size.outputs**2)
def stacking(held: OutOfFold, alpha: PositiveFloat = 1.0, passthrough: bool = False) -> Combiner:
    """Logistic, ridge or Cox regression on all the out-of-fold outputs."""
    X = np.hstack([*held.outputs, *([] if held.columns is None else [held.columns])])
    members, _, width = held.outputs.shape
    weights = held.shares * len(X)
    if held.target.nominal:
        # A faint average row of each class gives the meta-model a column for every class.
        X = np.vstack([X, np.tile(X.mean(axis=0), (width, 1))])
        y, weights = np.append(held.y, range(width)), np.append(weights, [1e-3] * width)
        meta = LogisticRegression(alpha=alpha, max_iter=300)
        unit = np.ones(X.shape[1])
        if width == 2 and X.shape[1] <= MOST_NEWTON_COLUMNS:
            # Of two probabilities, the second times the root of 2 gives the same model. It has half
            # the columns, and Newton's method is not slowed by members that are much alike.
            unit[: 2 * members] = np.tile([0, 2**0.5], members)
            meta.set_params(solver="newton-cholesky")
        meta.fit((X * unit)[:, unit > 0], y, sample_weight=weights)
        coef = np.zeros((len(meta.coef_), len(unit)))
        coef[:, unit > 0] = meta.coef_ * unit[unit > 0]
    elif held.target.kind == "survival":
        ridge = np.full(X.shape[1], float(alpha))
        coef = fit_cox(X, RiskSets(held.y, weights), ridge, 0 * ridge)[None]
        meta = stock.linear_head(coef, -coef @ X.mean(axis=0))
    else:
        # The outputs are in the target's units, and the penalty must not depend on those.
        unit = np.where(np.arange(X.shape[1]) < members, held.y.std() or 1.0, 1.0)
        meta = Ridge(alpha).fit(X / unit, held.y, sample_weight=weights)
        coef = meta.coef_[None] / unit
    influence = abs(coef[:, : members * width]).reshape(-1, members, width).sum(axis=(0, 2))
    return Combiner(
        tuple((influence + 1e-12).tolist()),
        coef=tuple(map(tuple, coef.tolist())),
        intercept=tuple(np.atleast_1d(meta.intercept_).tolist()),
        passthrough=passthrough,
    )


@VOTINGS.add(seconds=lambda size, spec: 5e-3 + 1e-7 * size.cells * size.outputs**2)
def blending(held: OutOfFold, alpha: PositiveFloat = 1.0, passthrough: bool = False) -> Combiner:
    """The same meta-model, learned on one held-out part: the last fold."""
    return stacking(held.at(held.folds == held.folds.max()), alpha, passthrough)
