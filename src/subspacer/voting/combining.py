"""Learning a combiner, and applying one to arrays."""

from dataclasses import replace

import numpy as np

from subspacer import stock
from subspacer.design import Spec
from subspacer.records import Combiner, Threshold
from subspacer.task import Task
from subspacer.voting import VOTINGS, Ballots, MemberTraits
from subspacer.voting.calibration import (
    fit_calibration,
    fit_slopes,
    fit_threshold,
    rescale,
    threshold_undoing,
)
from subspacer.voting.meta import meta_features

FEWEST_ROWS = 5


def learns(voting: Spec, task: Task, traits: MemberTraits, calibrate: bool) -> bool:
    """Whether `learn` looks at the ballots' rows at all."""
    method = VOTINGS[voting.name]
    adjusts = bool(task.classes) and (calibrate or traits.margins.any() or task.tunes_threshold)
    return method.learns or (adjusts and not method.labels_only)


def learn(voting: Spec, ballots: Ballots, traits: MemberTraits, calibrate: bool) -> Combiner:
    """The voting's weights, then the calibration and the threshold of what it gives."""
    method, task, options = VOTINGS[voting.name], ballots.task, dict(voting.options)
    margins = traits.margins
    if not learns(voting, task, traits, calibrate):
        return method.function(ballots, **options)
    if len(ballots.y) < FEWEST_ROWS:  # The first fold in time has nothing before it.
        return Combiner(voting.get("weights") or (1.0,) * len(margins))
    sharpen = margins | (method.sharpens and calibrate)
    sharpness = np.ones(len(margins))
    if task.classes and sharpen.any():
        sharpness[sharpen] = fit_slopes(replace(ballots, outputs=ballots.outputs[sharpen]))
        ballots = replace(ballots, outputs=_sharpened(ballots.outputs, sharpness))
    combiner = method.function(ballots, **options)
    if not task.classes:
        return combiner
    pooled = replace(ballots, outputs=combine(combiner, ballots)[None])
    if calibrate:
        combiner = replace(combiner, calibration=fit_calibration(pooled, traits))
        pooled = replace(pooled, outputs=rescale(pooled.outputs, *combiner.calibration))
    threshold: Threshold = fit_threshold(pooled) if task.tunes_threshold else None
    if task.reads == "labels" and not task.tunes_threshold and any(combiner.calibration[1:]):
        threshold = threshold_undoing(task, combiner.calibration[1:])
    return replace(combiner, sharpness=tuple(sharpness.tolist()), threshold=threshold)


def _sharpened(outputs: np.ndarray, sharpness: np.ndarray) -> np.ndarray:
    changed = sharpness != 1
    if changed.any():
        outputs = outputs.copy()
        outputs[changed] = rescale(outputs[changed], sharpness[changed, None, None])
    return outputs


def combine(combiner: Combiner, ballots: Ballots) -> np.ndarray:
    """The ensemble's output for the ballots' rows."""
    task, outputs, weights = ballots.task, ballots.outputs, np.array(combiner.weights)
    if not weights.all():
        outputs, combiner = outputs[weights > 0], pruned(combiner)
        weights = np.array(combiner.weights)
    if combiner.hard:
        labels = task.decide(outputs)
        tally = np.column_stack([weights @ (labels == code) for code in range(task.width)])
        return task.ideal(task.decide(tally))
    outputs = _sharpened(outputs, np.array(combiner.sharpness))
    if combiner.coef:
        head = stock.linear_head(combiner.coef, combiner.intercept, range(len(task.classes)))
        features = meta_features(outputs, ballots.columns if combiner.passthrough else None)
        output = head.predict_proba(features) if task.classes else head.predict(features)[:, None]
    else:
        output = np.average(outputs, axis=0, weights=weights)
    output = output.clip(*ballots.bounds)
    return rescale(output, *combiner.calibration) if combiner.calibration else output


def pruned(combiner: Combiner) -> Combiner:
    """The combiner without the members that have no weight."""
    used = [number for number, weight in enumerate(combiner.weights) if weight]
    return replace(
        combiner,
        weights=tuple(combiner.weights[number] for number in used),
        sharpness=combiner.sharpness and tuple(combiner.sharpness[number] for number in used),
    )
