"""The scikit-learn faces: the search, one fixed design, and a selector."""

import inspect
import time
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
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
from subspacer.records import Trial
from subspacer.search.snapshot import in_memory
from subspacer.settings import FOR_FILES, FixedDesign, Settings, make_settings
from subspacer.study.definition import make_problem
from subspacer.study.fixed import fit_design, select
from subspacer.study.folder import ROOT
from subspacer.study.parameters import guarded, plain_parameters
from subspacer.study.run import run_study

_SEARCH_DEFAULTS = {"cv": None} | {
    name: field.default for name, field in Settings.model_fields.items() if name not in FOR_FILES
}
_URLS = ("storage", "tracking_uri", "scheduler")


class _TableEstimator(BaseEstimator):
    _task: ClassVar[str | None] = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _table(self, X: Any, y: Any, groups: Any, weights: Any, settings: Settings) -> Table:
        if y is None:
            raise UserError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        raw, name = from_python(X), getattr(y, "name", None)
        y = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
        if weights is not None:
            weights = column_or_1d(weights, dtype=float, input_name="sample_weight")
        check_consistent_length(raw.frame, y, groups, weights)
        known = y[~pd.isna(y)]
        if not len(known) or known.dtype.kind in "fc":
            check_array(known if len(known) else y, ensure_2d=False, input_name="y")
        known = pd.Series(known).infer_objects().to_numpy()
        kind = self._task or inferred_task(known)
        if kind == "classification":
            check_classification_targets(known)
        self.n_features_in_ = raw.frame.shape[1]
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


class _Predictor(_TableEstimator):
    def _adopt(self, problem: Problem, trial: Trial, model: Any, settings: Settings) -> None:
        self._model, self._options = model, TableOptions.among(dict(settings))
        features = features_of(problem, trial)
        self._columns = [problem.table.columns[n] for n in features]
        self._ranges = training_ranges(problem.table, features)
        self.members_ = [member.model_dump() for member in describe_members(problem, trial)]
        self.features_ = [column.name for column in self._columns]

    def _call(self, method: str, X: Any) -> np.ndarray:
        """The exported model reads and predicts. Only the checks before it are our own."""
        check_is_fitted(self, "members_")
        raw = from_python(X)
        if self._layout.by_position(X):
            raw = self._layout.relabelled(raw, type(self).__name__)
            X = raw.frame
        for note in notes_on(raw, self._columns, self._options, self._ranges):
            warnings.warn(note, stacklevel=3)
        with stock.settings():
            return getattr(self._model, method)(X)

    def predict(self, X: Any) -> np.ndarray:
        """Labels or values. A frame needs only the columns in `features_`, in any order."""
        return self._call("predict", X)


class _Classifier(ClassifierMixin, _Predictor):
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
        """One column per entry of `classes_`. A hard vote has none."""
        return self._call("predict_proba", X)


class _Regressor(RegressorMixin, _Predictor):
    _task = "regression"


class _Search(_Predictor):
    def __init__(self, **settings: Any) -> None:
        if unknown := settings.keys() - _SEARCH_DEFAULTS.keys():
            make_settings(dict.fromkeys(unknown - set(FOR_FILES)))
            raise TypeError(f"{sorted(unknown)} are settings for reading files, not parameters.")
        for name, value in (_SEARCH_DEFAULTS | settings).items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, guarded(value) if name in _URLS else value)

    # scikit-learn reads the parameters from the signature, and `Settings` defines them.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
        + [
            inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=d)
            for n, d in _SEARCH_DEFAULTS.items()
        ]
    )

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Run the study, and fit its winner on all rows."""
        started, params = time.monotonic(), plain_parameters(self.get_params(deep=False))
        cv = params.pop("cv")
        settings = make_settings(params)
        table = self._table(X, y, groups, sample_weight, settings)
        run = run_study(
            settings, table, root=ROOT if settings.name else None, started=started, cv=cv
        )
        self._adopt(run.result.problem, run.result.winner, run.model, settings)
        self.summary_ = run.result.summary().model_dump()
        self.best_estimator_, self.best_score_ = run.model, run.result.winner.score
        self.estimate_ = self.summary_["estimate"]
        self.stable_features_ = self.summary_["stable_features"]
        self.feature_table_ = run.features
        self.study_ = in_memory(run.optuna_study) if settings.name else run.optuna_study
        for note in self.summary_["notes"]:
            warnings.warn(note, stacklevel=2)
        return self


class SubspaceSearchClassifier(_Classifier, _Search):
    """Search for the best subspace ensemble for classes.

    Parameters
    ----------
    cv : splitter or iterable of (train, test), optional
        Takes the place of `folds` and `repeats`.
    **settings
        Those of docs/settings.md, except the ones for reading files. With a `name`, the study is
        stored and tracked in ./mlruns, and fitting again resumes it.

    Attributes
    ----------
    best_estimator_ : Pipeline
        The winner, fitted on all rows. It holds stock objects only.
    estimate_ : dict or None
        `score`, `low`, `high` and `method`: what to expect on new rows.
    best_score_ : float
        The search's own cross-validated score, which flatters the winner.
    members_ : list of dict
        Each member's `selector`, `k`, `model`, `features`, `weight` and `score`.
    features_, stable_features_ : list of str
        The columns that the winner reads, and those that hold up under resampling.
    feature_table_ : DataFrame
    summary_ : dict
        What `subspacer run --json` prints.
    study_ : optuna.Study, in memory
    """


class SubspaceSearchRegressor(_Regressor, _Search):
    """Search for the best subspace ensemble for numbers. See `SubspaceSearchClassifier`."""


class _Ensemble(_Predictor):
    def __init__(
        self,
        selectors: Any = "anova",
        k: Any = "all",
        model: Any = "tree",
        voting: Any = "soft",
        *,
        transforms: Any = "none",
        calibrate: bool = False,
        folds: int = 5,
        keep: Any = None,
        max_features: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.selectors = selectors
        self.k = k
        self.model = model
        self.voting = voting
        self.transforms = transforms
        self.calibrate = calibrate
        self.folds = folds
        self.keep = keep
        self.max_features = max_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Rank the columns once per selector, and fit every member."""
        params = plain_parameters(self.get_params(deep=False))
        design = {name: params.pop(name) for name in FixedDesign.model_fields}
        settings, problem, fixed = _fixed_problem(self, X, y, groups, sample_weight, design, params)
        with stock.settings():
            trial, self.estimator_ = fit_design(problem, fixed, params["folds"], settings.n_jobs)
        self._adopt(problem, trial, self.estimator_, settings)
        return self


def _fixed_problem(
    estimator: _TableEstimator, X: Any, y: Any, groups: Any, weights: Any, design: Any, params: Any
) -> tuple[Settings, Problem, Design]:
    settings = make_settings(params | {"designs": [design]})
    table = estimator._table(X, y, groups, weights, settings)
    # Nothing is scored here; a metric on labels just admits every voting.
    scoring = table.target.any_scoring
    problem, (fixed,) = make_problem(table, settings.model_copy(update={"scoring": scoring}))
    return settings, problem, fixed


class SubspaceEnsembleClassifier(_Classifier, _Ensemble):
    """One member for each combination of selector, k and model, under one voting.

    Parameters
    ----------
    selectors : name, score function, estimator, or a list of them
    k : int, "auto", "all", or a list or range of them
        "auto" is the selector's natural size. A k above the column count is clipped.
    model : name, estimator, or a list of them
    voting : name
    calibrate : bool
        Whether to calibrate the probabilities on out-of-fold predictions.
    folds : int
        The folds that a voting or calibration learns from, where one does.
    keep, max_features, n_jobs, random_state
        As in docs/settings.md, except that `n_jobs=None` is one process.

    Attributes
    ----------
    members_ : list of dict
        Each member's `selector`, `k`, `model`, `features` and `weight`.
    features_ : list of str
        The columns that any member reads.
    estimator_ : Pipeline
        The same model in stock objects, for pickling.
    """


class SubspaceEnsembleRegressor(_Regressor, _Ensemble):
    """One fixed design for numbers. See `SubspaceEnsembleClassifier`."""


class SubspaceSelector(SelectorMixin, _TableEstimator):
    """Any selector as a transformer. The columns that it keeps pass through unchanged.

    Parameters
    ----------
    selector : name, score function or estimator
    k : int, "auto" or "all"
    task : "classification" or "regression", optional
        Inferred from the target if left out.
    random_state : int, RandomState or Generator

    Attributes
    ----------
    ranking_ : ndarray
        Each column's rank, from 1. Ignored columns, such as constant ones, come last.
    support_, tentative_ : ndarray of bool
        The kept columns, and those that Boruta could not decide on.
    """

    def __init__(
        self,
        selector: Any = "anova",
        k: Any = 10,
        *,
        task: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.selector = selector
        self.k = k
        self.target = task
        self.random_state = random_state

    @property
    def _task(self) -> str | None:  # type: ignore[override]
        return self.target

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Rank the columns."""
        params = plain_parameters(self.get_params(deep=False))
        design = {"selectors": [params.pop("selector")], "k": [params.pop("k")]}
        _, problem, fixed = _fixed_problem(self, X, y, groups, sample_weight, design, params)
        chosen, ranking = select(problem, fixed)
        places = pd.Index(self._layout.names).get_indexer(problem.table.names)
        self.ranking_ = np.full(self.n_features_in_, len(places) + 1)
        self.ranking_[places[ranking.order]] = np.arange(1, len(places) + 1)
        self.support_ = self.ranking_ <= len(chosen)
        self.tentative_ = (self.ranking_ > ranking.natural) & (
            self.ranking_ <= ranking.natural + ranking.tentative
        )
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns. scikit-learn checks names that are text; others are matched here."""
        check_is_fitted(self, "support_")
        if self._layout.labelling != "text" and isinstance(X, pd.DataFrame):
            X = self._layout.in_order(X)
        return super().transform(X)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_
