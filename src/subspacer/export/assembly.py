"""From a finished trial to a scikit-learn estimator that holds stock objects only."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from subspacer import stock
from subspacer.data.folds import Fold
from subspacer.design import Spec
from subspacer.engine.jobs import Encode, Fit
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan
from subspacer.export.reader import stock_reader
from subspacer.records import ChosenMember, Combiner, Trial
from subspacer.task import UNBOUNDED, Task
from subspacer.voting.calibration import rescaled


def columns_of(problem: Problem, chosen: ChosenMember) -> np.ndarray:
    return np.arange(problem.width) if chosen.columns is None else np.array(chosen.columns)


def features_of(problem: Problem, trial: Trial) -> np.ndarray:
    """Every column that the trial's model reads."""
    return np.unique(np.concatenate([columns_of(problem, chosen) for chosen in trial.members]))


def final_model(problem: Problem, trial: Trial) -> Plan[Pipeline]:
    """The trial fitted on all rows. Its steps are `read`, `encode` and `vote`."""
    table = problem.table
    columns = [columns_of(problem, chosen) for chosen in trial.members]
    core = yield from fit_core(problem, trial, Fold.whole(np.arange(len(table.y))), columns)
    features = [table.columns[column] for column in features_of(problem, trial)]
    return Pipeline([("read", stock_reader(features, table.na_values)), *core.steps])


def fit_core(
    problem: Problem, trial: Trial, fold: Fold, columns: Sequence[np.ndarray]
) -> Plan[Pipeline]:
    """An estimator for the table's numbers in the union of `columns`, in ascending order.

    Each scale is encoded once for all its members, and members that agree are fitted once.
    """
    assert trial.combiner
    union = np.unique(np.concatenate(columns))
    keys = [
        (_final_spec(chosen), tuple(np.sort(subset).tolist()))
        for chosen, subset in zip(trial.members, columns, strict=True)
    ]
    fits = list(dict.fromkeys(keys))
    wanted: defaultdict[str, set[int]] = defaultdict(set)
    for model, subset in fits:
        wanted[problem.scale(model)].update(subset)
    if trial.combiner.passthrough:
        wanted["standard"].update(union.tolist())
    scales = {scale: np.array(sorted(subset)) for scale, subset in wanted.items()}
    results = yield [
        *(Fit(fold, model, np.array(subset)) for model, subset in fits),
        *(Encode(fold, Spec(scale), subset) for scale, subset in scales.items()),
    ]
    encoders, sources, scale_of = [], [], []
    for (scale, inputs), encoding in zip(scales.items(), results[len(fits) :], strict=True):
        pick = [stock.take(np.searchsorted(union, inputs))] if len(inputs) < len(union) else []
        encoders.append(stock.chain(*pick, encoding.transformer))
        sources += inputs[encoding.sources].tolist()
        scale_of += [scale] * len(encoding.sources)
    source_of, scales_of = np.array(sources), np.array(scale_of)

    def picks(scale: str, subset: Any) -> Any:
        return stock.take(np.flatnonzero((scales_of == scale) & np.isin(source_of, subset)))

    members = {
        key: stock.chain(picks(problem.scale(key[0]), key[1]), fitted)
        for key, fitted in zip(fits, results, strict=False)
    }
    passed = [picks("standard", union)] if trial.combiner.passthrough else []
    vote = _combined(problem.table.task, trial.combiner, [members[key] for key in keys], passed)
    if problem.bounds != UNBOUNDED:
        within = stock.method("clip", *problem.bounds), stock.method("reshape", -1, 1)
        vote = stock.chain(stock.call(vote.predict), *within, stock.linear_head([[1]], [0]))
    # By column in memory, so that each member's pick is a quick copy.
    encode = stock.chain(stock.side_by_side(encoders), stock.call(np.asfortranarray))
    return Pipeline([("encode", encode), ("vote", vote)])


def _final_spec(chosen: ChosenMember) -> Spec:
    model = chosen.member.model
    return model.without("rounds").with_defaults(rounds=chosen.rounds) if chosen.rounds else model


def _combined(task: Task, combiner: Combiner, members: list[Any], passed: list[Any]) -> Any:
    """The stock twin of `combine`."""
    codes, labels = np.arange(task.width), np.array(task.classes)
    for number, slope in enumerate(combiner.sharpness):
        if slope != 1:
            members[number] = rescaled(members[number], codes, slope)
    if combiner.coef:
        outputs = [_output(member, task) for member in members]
        head = stock.linear_head(combiner.coef, combiner.intercept, labels)
        estimator = stock.chain(stock.side_by_side([*outputs, *passed]), head)
    else:
        estimator = _vote(task, combiner, members)
    if combiner.calibration:
        estimator = rescaled(estimator, labels, *combiner.calibration)
    if combiner.threshold is None:
        return estimator
    if isinstance(combiner.threshold, tuple):
        # No stock classifier has a threshold per class, so the last step borrows a `predict`.
        head = estimator[-1]
        head.predict = stock.linear_head(head.coef_, np.zeros(task.width), labels).predict
        return estimator
    return FixedThresholdClassifier(
        FrozenEstimator(estimator),
        threshold=combiner.threshold,
        pos_label=task.classes[task.positive],
        response_method="predict_proba",
    ).fit(np.zeros((2, 1)), labels)


def _output(member: Any, task: Task) -> Any:
    predict = member.predict_proba if task.classes else member.predict
    return stock.chain(stock.call(predict), stock.method("reshape", -1, task.width))


def _vote(task: Task, combiner: Combiner, members: list[Any]) -> Any:
    shares: dict[Any, float] = defaultdict(float)
    for member, weight in zip(members, combiner.weights, strict=True):
        shares[member] += weight
    named = [(f"member{n}", FrozenEstimator(member)) for n, member in enumerate(shares)]
    weights = np.array(list(shares.values()))
    # The members are frozen, so this `fit` only records the labels.
    if not task.classes:
        return VotingRegressor(named, weights=weights).fit(np.zeros((1, 1)), [0.0])
    vote = VotingClassifier(named, voting="hard" if combiner.hard else "soft", weights=weights)
    vote.fit(np.zeros((task.width, 1)), np.array(task.classes))
    if not combiner.hard:
        return vote
    # Its own `predict` counts votes row by row in Python; this counts them class by class.
    tallies = [
        stock.chain(stock.method("__eq__", code), stock.method("dot", weights[:, None]))
        for code in range(task.width)
    ]
    return stock.chain(vote, stock.side_by_side(tallies), stock.largest_of(task.classes))
