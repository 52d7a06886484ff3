"""What the estimators share: reading a table from Python, and predicting with the export."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    column_or_1d,
    estimator_html_repr,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from subspacer import stock
from subspacer.data.frames import Layout, from_python
from subspacer.data.options import TableOptions
from subspacer.data.table import Labels, Table, make_table
from subspacer.data.target import inferred_task
from subspacer.design import Design
from subspacer.engine.problem import Problem
from subspacer.errors import UserError
from subspacer.export.assembly import features_of
from subspacer.export.bundle import describe_members
from subspacer.export.checks import notes_on, training_ranges
from subspacer.export.reader import in_one_block
from subspacer.export.reasons import explained_classes, explainer_of
from subspacer.records import Trial
from subspacer.settings import Settings, make_settings
from subspacer.study.definition import make_problem


class TableEstimator(BaseEstimator):
    _task: ClassVar[str | None] = None
    _target_name: ClassVar[str | None] = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _html_repr(self) -> str:
        """scikit-learn calls this for `_repr_html_` and `_repr_mimebundle_`."""
        return self._summary_html() or estimator_html_repr(self)

    def _summary_html(self) -> str | None:
        """What a notebook shows once the estimator is fitted."""
        return None

    def _labels(self, y: Any) -> tuple[np.ndarray, str]:
        """The target's values, and its kind."""
        y = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
        known = y[~pd.isna(y)]
        if not len(known) or known.dtype.kind in "fc":
            check_array(known if len(known) else y, ensure_2d=False, input_name="y")
        known = pd.Series(known).infer_objects().to_numpy()
        kind = self._task or inferred_task(known)
        if kind == "classification":
            check_classification_targets(known)
        return y, kind

    def _table(self, X: Any, y: Any, groups: Any, weights: Any, settings: Settings) -> Table:
        if y is None:
            raise UserError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        raw, name = from_python(X), getattr(y, "name", self._target_name)
        y, kind = self._labels(y)
        if weights is not None:
            weights = column_or_1d(weights, dtype=float, input_name="sample_weight")
        check_consistent_length(raw.frame, y, groups, weights)
        self.n_features_in_ = len(raw.names)
        self._layout = Layout.of(X, raw)
        self.__dict__.pop("feature_names_in_", None)
        if self._layout.labelling == "text":
            self.feature_names_in_ = np.array(list(X.columns), dtype=object)
        table = make_table(
            raw, TableOptions.among(dict(settings)), Labels(y, kind, groups, weights)
        )
        return (
            replace(table, target=replace(table.target, name=name))
            if isinstance(name, str) and name
            else table
        )


class Predictor(TableEstimator):
    def _adopt(self, problem: Problem, trial: Trial, model: Any, settings: Settings) -> None:
        self._model, self._options = model, TableOptions.among(dict(settings))
        features = features_of(problem, trial)
        self._columns = [problem.table.columns[n] for n in features]
        self._positive = getattr(problem.table.target, "positive", None)
        self._ranges = training_ranges(problem.table, features)
        self.members_ = [member.model_dump() for member in describe_members(problem, trial)]
        self.features_ = [column.name for column in self._columns]

    def _answer(self, ask: Callable[..., Any], X: Any, *arguments: Any) -> Any:
        """The exported model reads and predicts. Only the checks before it are our own."""
        check_is_fitted(self, "members_")
        if isinstance(X, pd.DataFrame) and all(c.kind == "numeric" for c in self._columns):
            X = in_one_block(X)
        if self._layout.by_position(X):
            X, raw = self._layout.relabelled(X, type(self).__name__)
        else:
            raw = from_python(X)
        for note in notes_on(raw, self._columns, self._options, self._ranges):
            warnings.warn(note, stacklevel=3)
        with stock.settings():
            return ask(self._model, X, *arguments)

    def predict(self, X: Any) -> np.ndarray:
        """Predict labels, values or risks.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            A frame needs only the columns in `features_`, in any order.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._answer(lambda model, X: model.predict(X), X)

    def explain(self, X: Any) -> pd.DataFrame:
        """How much each column moves each row's prediction.

        A row's effects add up to its prediction, less the base in `attrs["base"]`. For two classes
        that is the positive one's probability. For more it is the predicted class's, and each row
        has its class's base.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix

        Returns
        -------
        DataFrame
            A row for each of X's, and a column for each entry of `features_`.
        """

        def effects(model: Any, rows: Any) -> pd.DataFrame:
            explainer, classes = explainer_of(model), explained_classes(model, rows, self._positive)
            frame = pd.DataFrame(explainer.effects(rows, classes), columns=self.features_)
            frame.attrs["base"] = np.vectorize(explainer.base, [float])(classes).tolist()
            return frame

        frame = self._answer(effects, X)
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame


class Classifier(ClassifierMixin, Predictor):
    _task = "classification"

    def _adopt(self, problem: Problem, trial: Trial, model: Any, settings: Settings) -> None:
        super()._adopt(problem, trial, model, settings)
        self.classes_ = np.array(problem.table.target.classes)

    def _gives_probabilities(self) -> bool:
        if hasattr(self, "_model"):
            return hasattr(self._model, "predict_proba")
        return getattr(self, "voting", None) not in ("hard", ["hard"])

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict probabilities. A hard vote has none.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix

        Returns
        -------
        ndarray of shape (rows, classes)
            One column per entry of `classes_`.
        """
        return self._answer(lambda model, X: model.predict_proba(X), X)


class Regressor(RegressorMixin, Predictor):
    _task = "regression"


def fixed_problem(
    estimator: TableEstimator, X: Any, y: Any, groups: Any, weights: Any, design: Any, params: Any
) -> tuple[Settings, Problem, Design]:
    settings = make_settings(params | {"designs": [design]})
    table = estimator._table(X, y, groups, weights, settings)
    # Nothing is scored here; a metric on labels just admits every voting.
    scoring = table.target.any_scoring
    problem, (fixed,) = make_problem(table, settings.model_copy(update={"scoring": scoring}))
    return settings, problem, fixed
