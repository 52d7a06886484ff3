"""Learning a combiner, and applying one: to arrays in a study, and as steps of the export."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline

from subspacer import stock
from subspacer.design import Spec
from subspacer.records import Combiner
from subspacer.stock.functions import compose, fork
from subspacer.targets import Target
from subspacer.targets.outputs import MemberTraits, OutOfFold, Predictions
from subspacer.voting import VOTINGS

FEWEST_ROWS = 5


def learns(voting: Spec, target: Target, traits: MemberTraits, calibrate: bool) -> bool:
    """Whether `learn` looks at the out-of-fold rows at all."""
    method = VOTINGS[voting.name]
    return method.learns or (target.adjusts(traits, calibrate) and not method.labels_only)


def learn(voting: Spec, held: OutOfFold, traits: MemberTraits, calibrate: bool) -> Combiner:
    """The members' calibration, the voting's weights, and then what the target adds to those."""
    method, target = VOTINGS[voting.name], held.target
    options = dict(voting.without("inner_folds").options)
    if not learns(voting, target, traits, calibrate):
        return method.function(held, **options)
    slopes = np.ones(len(traits.margins))
    if len(held.y) < FEWEST_ROWS:  # The first fold in time has nothing before it.
        return Combiner(
            voting.get("weights") or tuple(slopes.tolist()), threshold=target.first_threshold
        )
    if (raw := target.raw_members(traits) | (method.calibrates_members and calibrate)).any():
        slopes[raw] = target.fit_slopes(replace(held, outputs=held.outputs[raw]))
        held = replace(held, outputs=_calibrated(target, held.outputs, slopes))
    combiner = method.function(held, **options)
    if target.adjusts(traits, calibrate):
        pooled = replace(held, outputs=combine(combiner, held).output[None])
        combiner = target.adjusted(combiner, pooled, traits, calibrate)
    return replace(combiner, inverse_temperatures=tuple(slopes.tolist()))


def _calibrated(target: Target, outputs: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    if (changed := slopes != 1).any():
        outputs = outputs.copy()
        outputs[changed] = target.rescale(outputs[changed], slopes[changed, None, None])
    return outputs


def combine(combiner: Combiner, held: OutOfFold) -> Predictions:
    """The ensemble's predictions for the out-of-fold rows."""
    target, outputs = held.target, held.outputs
    if not all(combiner.weights):
        outputs, combiner = outputs[np.array(combiner.weights) > 0], pruned(combiner)
    outputs = _calibrated(target, outputs, np.array(combiner.inverse_temperatures))
    output = target.finish(Vote(target, combiner)(outputs, held.columns), combiner)
    return Predictions(output, target.decide(output, combiner.threshold))


def pruned(combiner: Combiner) -> Combiner:
    """The combiner without the members that have no weight."""
    used = [number for number, weight in enumerate(combiner.weights) if weight]
    slopes = combiner.inverse_temperatures
    return replace(
        combiner,
        weights=tuple(combiner.weights[number] for number in used),
        inverse_temperatures=slopes and tuple(slopes[number] for number in used),
    )


@dataclass(frozen=True)
class Vote:
    """From the members' outputs to one output, both on arrays and in stock parts."""

    target: Target
    combiner: Combiner

    def __call__(self, outputs: np.ndarray, passed: np.ndarray | None) -> np.ndarray:
        """`passed` are the table's columns, for a meta-model that has them passed through."""
        if self.combiner.coef:
            parts = [*outputs, *([] if passed is None else [passed])]
            return self.target.output_of(self._meta_model, np.hstack(parts))
        if self.combiner.hard:
            return self.target.ideal(self.target.decide(self._tally(outputs.argmax(axis=-1).T)))
        return self._mean(outputs)

    def steps(self, members: list[tuple[str, Any, Any]], passed: Any) -> stock.Steps:
        """The steps `members` and `vote`. `passed` is the transformer that picks those columns."""
        holder, shape = self.target.side_by_side(members)
        if self.combiner.hard:
            return [
                ("members", holder.set_params(voting="hard")),
                ("vote", stock.opaque(self._tally)),
            ]
        if not self.combiner.coef:
            return [("members", holder), ("vote", stock.opaque(compose(shape, self._mean)))]
        flatten = stock.opaque(compose(shape, list, np.hstack))
        meta, its_shape = self.target.side_by_side([("meta_model", "linear", self._meta_model)])
        vote = [("meta_model", meta), ("vote", stock.opaque(compose(its_shape, itemgetter(0))))]
        if not self.combiner.passthrough:
            return [("members", holder), ("flatten", flatten), *vote]
        outputs = Pipeline([("members", holder), ("flatten", flatten)])
        return [("members", FeatureUnion([("outputs", outputs), ("columns", passed)])), *vote]

    @property
    def say(self) -> np.ndarray:
        """By member and output column, about how much the vote moves with the member's output."""
        weights, width = np.array(self.combiner.weights), self.target.width
        if not self.combiner.coef:
            return np.outer(weights / weights.sum(), np.ones(width))
        coef = np.array(self.combiner.coef)[:, : len(weights) * width].reshape(
            -1, len(weights), width
        )
        if width == 1:
            return coef[0]
        coef = np.concatenate([-coef, coef]) if width == 2 else coef
        return np.einsum("cmc->mc", coef) - coef.mean(axis=2).T

    @property
    def _mean(self) -> Callable[[np.ndarray], np.ndarray]:
        return partial(np.average, axis=0, weights=np.array(self.combiner.weights))

    @property
    def _tally(self) -> Callable[[np.ndarray], np.ndarray]:
        """From each row's labels to each class's votes. scikit-learn counts row by row."""
        count = methodcaller("dot", np.array(self.combiner.weights))
        classes = (compose(partial(np.equal, code), count) for code in range(self.target.width))
        return compose(fork(*classes), np.column_stack)

    @property
    def _meta_model(self) -> Any:
        return self.target.linear_model(self.combiner.coef, self.combiner.intercept)
