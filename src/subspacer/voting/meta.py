"""Votings that fit a linear meta-model on the members' outputs."""

import numpy as np
from pydantic import PositiveFloat
from sklearn.linear_model import LogisticRegression, Ridge

from subspacer.records import Combiner
from subspacer.voting import VOTINGS, Ballots


def meta_features(outputs: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
    features = outputs.transpose(1, 0, 2).reshape(outputs.shape[1], -1)
    return features if columns is None else np.hstack([features, columns])


@VOTINGS.add()
def stacking(ballots: Ballots, alpha: PositiveFloat = 1.0, passthrough: bool = False) -> Combiner:
    """Logistic or ridge regression on all the out-of-fold outputs."""
    task, X = ballots.task, meta_features(ballots.outputs, ballots.columns)
    members, _, width = ballots.outputs.shape
    weights = ballots.shares * len(X)
    if task.classes:
        # A faint average row of each class gives the meta-model a column for every class.
        X = np.vstack([X, np.tile(X.mean(axis=0), (width, 1))])
        y, weights = np.append(ballots.y, range(width)), np.append(weights, [1e-3] * width)
        meta = LogisticRegression(C=1 / alpha, max_iter=300).fit(X, y, sample_weight=weights)
        coef = meta.coef_
    else:
        # The outputs are in the target's units, and the penalty must not depend on those.
        unit = np.where(np.arange(X.shape[1]) < members, ballots.y.std() or 1.0, 1.0)
        meta = Ridge(alpha).fit(X / unit, ballots.y, sample_weight=weights)
        coef = meta.coef_[None] / unit
    influence = abs(coef[:, : members * width]).reshape(-1, members, width).sum(axis=(0, 2))
    return Combiner(
        tuple((influence + 1e-12).tolist()),
        coef=tuple(map(tuple, coef.tolist())),
        intercept=tuple(np.atleast_1d(meta.intercept_).tolist()),
        passthrough=passthrough,
    )


@VOTINGS.add()
def blending(ballots: Ballots, alpha: PositiveFloat = 1.0, passthrough: bool = False) -> Combiner:
    """The same meta-model, learned on one held-out part: the last fold."""
    return stacking(ballots.at(ballots.folds == ballots.folds.max()), alpha, passthrough)
