"""Why an exported model predicts what it does: an effect for each row and source column.

Each member's effects come from `attribution.py`, in that model's own units. Slopes carry them
through calibration and the vote. Those are measured from three made-up rows, the *anchors*: the
mean row, and one on either side of it.
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from subspacer.errors import UserError
from subspacer.export.assembly import holder_of
from subspacer.export.attribution import PATH, MemberEffects
from subspacer.matrices import dense

CELLS_AT_ONCE = 500_000


class Explainer:
    """A row's effects add up to its prediction, less a base that all rows share.

    For classes the prediction is one class's probability.
    """

    def __init__(self, model: Any) -> None:
        self._model, self._holder = model, holder_of(model)
        self._nominal = hasattr(model[-1], "classes_")
        if not hasattr(self._holder, "encoded_"):
            raise UserError(
                "This model is too old for reasons. Write it anew with `subspacer export`."
            )
        if self._nominal and not hasattr(model, "predict_proba"):
            raise UserError("A hard vote has no probabilities to explain. Use `soft`.")
        facts = self._holder.encoded_
        (mean, spread), sources, self._say = facts["moments"], facts["sources"], facts["weights"]
        self._members = [MemberEffects(one, mean, sources[0]) for one in self._holder.estimators_]
        # A column that is made of two gives half of its effect to each.
        places = np.tile(np.arange(len(mean)), 2), sources.ravel()
        self._credit = sparse.csr_array((np.full(sources.size, 0.5), places))
        self._anchors = mean + np.outer([0, 1, -1], spread * np.resize([1, -1, 1], len(mean)))
        self._at_anchors = cache(lambda output: self._measured(self._anchors, output))
        self.base = cache(self._base)

    def effects(self, X: Any, classes: np.ndarray | int = 0) -> np.ndarray:
        """By row, and by the columns that the model reads. `classes` are those to explain."""
        values = self._model[0].transform(X)
        classes = np.broadcast_to(classes, values.shape[:1])
        found = np.zeros(values.shape)
        step = max(1, min(CELLS_AT_ONCE // self._credit.shape[0] // self._say.shape[1], 200))
        for output in np.unique(classes).tolist():
            rows = np.flatnonzero(classes == output)
            for some in np.split(rows, range(step, len(rows), step)):
                encoded = dense(self._model[1].transform(values[some]))
                effects, predicted = self._effects(self._measured(encoded, output), output)
                # What the slopes miss, as where a prediction is clipped, is shared out by size.
                sizes = abs(effects) + 1e-300
                rest = predicted - self.base(output) - effects.sum(axis=1)
                effects += sizes * (rest / sizes.sum(axis=1))[:, None]
                found[some, : effects.shape[1]] = effects
        return found

    def _base(self, output: int) -> float:
        effects, predicted = self._effects(self._at_anchors(output), output)
        return float(predicted[0] - effects[0].sum())

    def _measured(self, encoded: np.ndarray, output: int) -> tuple[Any, ...]:
        """The members' effects, their outputs by member, row and column, and the prediction."""
        outputs, rest = self._holder.transform(encoded), self._model[2:]
        if self._model["members"] is self._holder:  # Then they need not predict again.
            rest, inputs = self._model[3:], outputs
        else:
            inputs = encoded
        predicted = rest.predict_proba(inputs)[:, output] if self._nominal else rest.predict(inputs)
        own = [member(encoded, output) for member in self._members]
        return own, outputs if self._nominal else outputs.T[..., None], predicted

    def _effects(self, rows: tuple[Any, ...], output: int) -> tuple[np.ndarray, np.ndarray]:
        anchors, total = self._at_anchors(output), np.zeros((len(rows[2]), self._credit.shape[0]))
        for n, member in enumerate(self._members):
            own, outputs = rows[0][n], rows[1][n]
            if self._nominal and member.in_log_odds:
                effects = _on_probability(own, outputs, anchors[0][n], anchors[1][n], output)
            else:
                sums, their_sums = own.sum(axis=2), anchors[0][n].sum(axis=2)
                slope = _slope(sums, outputs[:, [output]], their_sums, anchors[1][n][:, [output]])
                effects = slope * own[:, 0]
            total[:, member.places] += self._say[n, output] * effects
        votes = ((self._say[:, output] @ part[1][..., output])[:, None] for part in (rows, anchors))
        slope = _slope(next(votes), rows[2][:, None], next(votes), anchors[2][:, None])
        return slope * total @ self._credit, rows[2]


def _slope(x: np.ndarray, y: np.ndarray, their_x: np.ndarray, their_y: np.ndarray) -> np.ndarray:
    """For each row, the slope of y on x from the first anchor. The other anchors steady it."""
    dx, dy, their_dx, their_dy = (
        x - their_x[0],
        y - their_y[0],
        their_x - their_x[0],
        their_y - their_y[0],
    )
    products = (dx * dy).sum(axis=1) + 0.01 * (their_dx * their_dy).sum()
    squares = np.square(dx).sum(axis=1) + 0.01 * np.square(their_dx).sum()
    return np.divide(products, squares, out=np.ones(len(x)), where=squares > 0).clip(0)[:, None]


def _on_probability(
    effects: np.ndarray,
    chances: np.ndarray,
    theirs: np.ndarray,
    their_chances: np.ndarray,
    output: int,
) -> np.ndarray:
    """Effects on the log-odds, as effects on one class's probability."""

    def centred(values: np.ndarray) -> np.ndarray:
        if values.shape[1] == 1:  # Two classes have one margin.
            values = np.concatenate([-values, values], axis=1)
        return values - values.mean(axis=1, keepdims=True)

    effects, logs = centred(effects), centred(np.log(chances.clip(1e-300)))
    their_logs = centred(np.log(their_chances.clip(1e-300)))
    slope = _slope(effects.sum(axis=2), logs, centred(theirs).sum(axis=2), their_logs)
    effects, gradient = slope[..., None] * effects, np.zeros(logs.shape)
    for at, weight in PATH:
        there = softmax(logs - at * effects.sum(axis=2), axis=1)
        gradient += weight * there[:, [output]] * ((np.arange(logs.shape[1]) == output) - there)
    return np.einsum("rk,rkc->rc", gradient, effects)


explainer_of = lru_cache(maxsize=1)(Explainer)  # Making one takes longer than a row does.


def explained_classes(model: Any, X: Any, positive: int | None) -> np.ndarray | int:
    """The positive one of two classes; of more, each row's predicted one."""
    if positive is not None or not hasattr(model, "predict_proba"):
        return positive or 0
    return np.searchsorted(model.classes_, model.predict(X))
