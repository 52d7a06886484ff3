"""The search as a scikit-learn estimator."""

import inspect
import time
import warnings
from typing import Any, Self

import numpy as np

from subspacer import progress
from subspacer.errors import UserError
from subspacer.estimators.base import Classifier, Predictor, Regressor
from subspacer.estimators.results import cv_results
from subspacer.report.notebook import search_html
from subspacer.schema import Summary
from subspacer.settings import FOR_FILES, Settings, make_settings
from subspacer.stock import answers
from subspacer.study.folder import ROOT
from subspacer.study.parameters import guarded, plain_parameters
from subspacer.study.run import run_study

_SEARCH_DEFAULTS = {"cv": None, "verbose": None} | {
    name: field.default for name, field in Settings.model_fields.items() if name not in FOR_FILES
}
_URLS = ("storage", "tracking_uri", "scheduler")


class Search(Predictor):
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
        """Run the study, and fit its winner on all rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (rows, columns)
            Text, dates and gaps are read as docs/tables.md says.
        y : array-like of shape (rows,)
        groups : array-like of shape (rows,), optional
            Rows with equal values stay on one side of every split.
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        self
        """
        started, params = time.monotonic(), plain_parameters(self.get_params(deep=False))
        cv, verbose = params.pop("cv"), params.pop("verbose")
        if not isinstance(verbose, int | None):
            raise UserError(f"`verbose` is {verbose!r}. Give 1 for a progress bar, or 0 for none.")
        settings = make_settings(params)
        table = self._table(X, y, groups, sample_weight, settings)
        run = run_study(
            settings,
            table,
            root=ROOT if settings.name else None,
            started=started,
            cv=cv,
            show_progress=progress.wanted_by_default() if verbose is None else verbose > 0,
        )
        self._adopt(run.result.problem, run.result.winner, run.model, settings)
        self.summary_ = run.result.summary().model_dump()
        self.best_estimator_, self.best_score_ = run.model, run.result.winner.score
        winner = run.result.winner
        self.cv_results_ = cv_results(run.result.trials, winner, run.result.problem.width)
        self.best_index_, self.n_splits_ = winner.number, len(winner.fold_scores)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.estimate_ = self.summary_["estimate"]
        self.stable_features_ = self.summary_["stable_features"]
        self.signature_, self.panel_ = self.summary_["signature"], self.summary_["panel"]
        self.panel_estimator_, self.held_out_ = run.panel_model, run.held_out_predictions
        self.feature_table_ = run.features
        self.study_ = run.optuna_study()
        for note in self.summary_["notes"]:
            warnings.warn(note, stacklevel=2)
        return self

    def _summary_html(self) -> str | None:
        if not hasattr(self, "cv_results_"):
            return None
        return search_html(type(self).__name__, Summary.model_validate(self.summary_))


PARAMETERS_AND_ATTRIBUTES = """
    Parameters
    ----------
    cv : splitter or iterable of (train, test), optional
        Takes the place of `folds` and `repeats`.
    verbose : int, optional
        1 shows a progress bar and 0 none. By default only a notebook gets one.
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
        The cross-validation score. It is optimistic, since it was used to pick the winner.
    best_params_ : dict
        The winner's choices, such as `selector`, `k_max` and `voting`, and its `design` in words.
    cv_results_ : dict of arrays
        A row for each trial, as in scikit-learn's searches; `pandas.DataFrame` takes it. Trials
        are ranked by its `selection_score`. Those that were pruned or failed have NaN scores.
    best_index_, n_splits_ : int
        The winner's row in `cv_results_`, and the number of folds.
    members_ : list of dict
        Each member's `selector`, `k`, `model`, `features`, `weight` and `score`.
    features_, stable_features_ : list of str
        The columns that the winner reads, and those that are associated with the target.
    signature_ : list of dict
        The few columns that each add something given the others: `feature` and `stand_ins`.
    panel_ : dict or None
        The smallest model that does about as well: `features`, `estimate`, `equations`, `curve`.
    panel_estimator_ : Pipeline or None
        That model, fitted on all rows.
    held_out_ : DataFrame or None
        The predictions behind the estimate.
    feature_table_ : DataFrame
    summary_ : dict
        What `subspacer run --json` prints.
    study_ : optuna.Study, in memory
"""


class SubspaceSearchClassifier(Classifier, Search):
    __doc__ = f"""Search for the best subspace ensemble for classes.
    {PARAMETERS_AND_ATTRIBUTES}
    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> search = SubspaceSearchClassifier(n_trials=2, models=["linear"], n_jobs=1).fit(X, y)
    >>> "worst radius" in search.stable_features_
    True
    """

    def predict_set(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Predict a set of classes that holds the true one for a share `level` of new rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
        level : float

        Returns
        -------
        ndarray of bool, of shape (rows, classes)
            One column per entry of `classes_`. A set is empty where no class is likely enough.
        """
        return self._answer(answers.prediction_set, X, level)


class SubspaceSearchRegressor(Regressor, Search):
    __doc__ = f"""Search for the best subspace ensemble for numbers.
    {PARAMETERS_AND_ATTRIBUTES}
    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> search = SubspaceSearchRegressor(n_trials=2, models=["linear"], n_jobs=1).fit(X, y)
    >>> search.estimate_["method"]
    'nested'
    """

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Predict an interval that holds the true value for a share `level` of new rows.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
        level : float

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper end.
        """
        return self._answer(answers.interval, X, level)
