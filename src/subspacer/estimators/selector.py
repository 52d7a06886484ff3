"""Any selector as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from subspacer.estimators.base import TableEstimator, fixed_problem
from subspacer.report.notebook import selector_html
from subspacer.study.fixed import select
from subspacer.study.parameters import plain_parameters


class SubspaceSelector(SelectorMixin, TableEstimator):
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

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> SubspaceSelector("anova", k=2).fit(X, y).get_feature_names_out().tolist()
    ['petal length (cm)', 'petal width (cm)']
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
        self.task = task
        self.random_state = random_state

    @property
    def _task(self) -> str | None:  # type: ignore[override]
        return self.task

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Rank the columns.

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
        params = plain_parameters(self.get_params(deep=False))
        design = {"selectors": [params.pop("selector")], "k": [params.pop("k")]}
        _, problem, fixed = fixed_problem(self, X, y, groups, sample_weight, design, params)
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

    def _summary_html(self) -> str | None:
        if not hasattr(self, "support_"):
            return None
        kept = self.get_feature_names_out()[np.argsort(self.ranking_[self.support_])]
        return selector_html(type(self).__name__, kept.tolist(), self.n_features_in_)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_
