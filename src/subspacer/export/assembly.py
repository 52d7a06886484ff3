"""From a finished trial to a scikit-learn pipeline that holds stock objects only."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import FeatureUnion, Pipeline

from subspacer import stock
from subspacer.data.folds import Fold
from subspacer.design import NO_TRANSFORM, SPARSE, STANDARD, Member, Spec, View, with_transform
from subspacer.engine.jobs import Encode, Fit
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan
from subspacer.engine.subsets import columns_of
from subspacer.export.reader import stock_reader
from subspacer.export.streamlining import streamline_members, streamlined
from subspacer.records import ChosenMember, Trial
from subspacer.stock.arrays import to_dense, to_sparse
from subspacer.stock.functions import compose
from subspacer.targets import Target
from subspacer.transforms import TRANSFORMS
from subspacer.voting.combining import Vote


def features_of(problem: Problem, trial: Trial) -> np.ndarray:
    """Every column that the trial's model reads."""
    return problem.columns_read([c.member for c in trial.members], columns_of(problem, trial))


def final_model(problem: Problem, trial: Trial) -> Plan[Pipeline]:
    """The trial fitted on all rows, behind a step that reads a raw frame."""
    table = problem.table
    whole = Fold.whole(np.arange(len(table.y)))
    core = yield from fit_core(problem, trial, whole, columns_of(problem, trial))
    features = [table.columns[column] for column in features_of(problem, trial)]
    reader = stock_reader(features, table.na_values, keeps_sparse=table.is_sparse)
    model = Pipeline([("read", reader), *core.steps])
    predict = stock.calling(Pipeline(model.steps), "predict")
    vars(model).update(table.target.further_methods(predict, model[-1]))
    return model


def fit_core(
    problem: Problem, trial: Trial, fold: Fold, columns: Sequence[np.ndarray]
) -> Plan[Pipeline]:
    """The steps from `encode` on, for the table's numbers in the columns that the members read.

    Each view is encoded once for all its members, and members that agree are fitted once.
    """
    assert trial.combiner
    target, combiner = problem.table.target, trial.combiner
    keys = [
        (_final_spec(chosen), tuple(np.sort(subset).tolist()))
        for chosen, subset in zip(trial.members, columns, strict=True)
    ]
    fits, wanted = list(dict.fromkeys(keys)), defaultdict[View, set[int]](set)
    for model, subset in fits:
        wanted[_view(problem, model, subset)].update(subset)
    passed = np.unique(np.concatenate(columns))
    if combiner.passthrough:
        wanted[STANDARD].update(passed.tolist())
    views = {view: np.array(sorted(subset)) for view, subset in wanted.items()}
    results = yield [
        *(Fit(fold, model, np.array(subset)) for model, subset in fits),
        *(Encode(fold, with_transform(Spec(v.scale), v.transform), c) for v, c in views.items()),
    ]
    read = problem.columns_read([chosen.member for chosen in trial.members], columns)
    encoder = _Encoder(problem, read, views, results[len(fits) :])
    fitted, slopes = dict(zip(fits, results, strict=False)), combiner.inverse_temperatures
    members: dict[object, tuple[str, str, Any]] = {}
    weights = defaultdict[object, float](float)
    for number, (chosen, key) in enumerate(zip(trial.members, keys, strict=True)):
        slope = slopes[number] if slopes else 1.0
        # Members that are the same vote as one, unless a meta-model has a coefficient for each.
        same = number if combiner.coef else (key, slope)
        weights[same] += combiner.weights[number]
        if same not in members:
            pick = encoder.pick(_view(problem, *key), key[1])
            estimator = _member(target, pick, fitted[key], slope)
            members[same] = f"member{number}", _described(chosen.member, len(key[1])), estimator
    vote = Vote(target, replace(combiner, weights=tuple(weights.values())))
    steps = vote.steps(list(members.values()), encoder.pick(STANDARD, passed))
    core = Pipeline([("encode", encoder.step), *steps, *target.final_steps(combiner)])
    holder = holder_of(stock.pin_output(core))
    # For `export/reasons.py`: where each encoded column is from, and each member's say in the vote.
    holder.encoded_ = encoder.facts | {"weights": vote.say}
    # A user's own estimators may have options that the plain functions know nothing of.
    if not (problem.table.is_sparse or any(spec.name in problem.own for spec, _ in fits)):
        streamline_members(holder)
    return core


def holder_of(model: Pipeline) -> Any:
    """The step that holds the members. Columns may be passed through beside it."""
    step = model["members"]
    return step.named_transformers["outputs"][0] if isinstance(step, FeatureUnion) else step


def _view(problem: Problem, model: Spec, subset: tuple[int, ...]) -> View:
    view = problem.view(model)
    return replace(view, among=subset) if TRANSFORMS[view.transform.name].joint else view


class _Encoder:
    """The step that lays all views side by side, and the way to pick from what it gives."""

    def __init__(
        self,
        problem: Problem,
        read: np.ndarray,
        views: dict[View, np.ndarray],
        encodings: list[Any],
    ) -> None:
        self._places: dict[View, tuple[int, np.ndarray]] = {}
        parts, start, credited = [], 0, []
        for (view, columns), encoding in zip(views.items(), encodings, strict=True):
            inputs = problem.inputs(view.transform, columns)
            pick = [stock.take(np.searchsorted(read, inputs))] if len(inputs) < len(read) else []
            parts.append(stock.chain(*pick, encoding.transformer))
            self._places[view] = start, columns[encoding.sources]
            start += len(encoding.sources)
            second = encoding.sources if encoding.partners is None else encoding.partners
            credited.append(np.searchsorted(read, columns[[encoding.sources, second]]))
        self.facts = {
            "sources": np.hstack(credited).astype(np.int32),
            "moments": np.hstack([encoding.moments for encoding in encodings]),
        }
        # By column in memory, so that each member's pick is a quick copy.
        encode = streamlined(stock.side_by_side(parts), dense=not problem.table.is_sparse)
        self._sparse = any(view.scale == SPARSE for view in views)
        before = [to_sparse] * problem.table.is_sparse
        # LightGBM warns of the newer `csc_array`.
        after = sparse.csc_matrix if self._sparse else np.asfortranarray
        self.step = stock.opaque(compose(*before, encode, after))

    def pick(self, view: View, columns: Any) -> Any:
        start, sources = self._places.get(view, (0, np.zeros(0)))
        pick = stock.take(start + np.flatnonzero(np.isin(sources, columns)))
        if self._sparse and view.scale != SPARSE:
            return stock.chain(pick, stock.call(to_dense))
        return pick


def _member(target: Target, pick: Any, model: Any, slope: float) -> Pipeline:
    if slope == 1:
        return Pipeline([("columns", pick), ("model", model)])
    holder, shape = target.side_by_side([("model", model, model)])
    output = stock.opaque(compose(shape, itemgetter(0)))
    steps = [("columns", pick), ("model", holder), ("output", output)]
    return Pipeline([*steps, *target.rescale_steps(slope)])


def _described(member: Member, count: int) -> str:
    after = f" after {member.transform}" * (member.transform != NO_TRANSFORM)
    return f"{member.model} on {count} by {member.selector.name}{after}"


def _final_spec(chosen: ChosenMember) -> Spec:
    model = chosen.member.fitting
    return model.without("rounds").with_defaults(rounds=chosen.rounds) if chosen.rounds else model
