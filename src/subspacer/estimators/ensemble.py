"""One fixed design as a scikit-learn estimator."""

from typing import Any, Self

from subspacer import stock
from subspacer.estimators.base import Classifier, Predictor, Regressor, fixed_problem
from subspacer.report.notebook import ensemble_html
from subspacer.settings import FixedDesign
from subspacer.study.fixed import fit_design
from subspacer.study.parameters import plain_parameters


class Ensemble(Predictor):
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
        """Rank the columns once per selector, and fit every member.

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
        design = {name: params.pop(name) for name in FixedDesign.model_fields if name in params}
        settings, problem, fixed = fixed_problem(self, X, y, groups, sample_weight, design, params)
        with stock.settings():
            trial, self.estimator_ = fit_design(problem, fixed, params["folds"], settings.n_jobs)
        self._adopt(problem, trial, self.estimator_, settings)
        self._voting = trial.design.voting.name
        return self

    def _summary_html(self) -> str | None:
        if not hasattr(self, "_voting"):
            return None
        return ensemble_html(type(self).__name__, self.members_, self.features_, self._voting)


PARAMETERS_AND_ATTRIBUTES = """
    Parameters
    ----------
    selectors : name, score function, estimator, or a list of them
    k : int, "auto", "all", or a list or range of them
        "auto" is the selector's natural size. A k above the column count is clipped.
    model : name, estimator, or a list of them
    voting : name
    transforms : name, or a list of them
        What is done to the numeric columns before selecting and fitting.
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


class SubspaceEnsembleClassifier(Classifier, Ensemble):
    __doc__ = f"""A classifier with one member for each transform, selector, k and model.
    {PARAMETERS_AND_ATTRIBUTES}
    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = SubspaceEnsembleClassifier(["anova", "rfe"], k=range(1, 4)).fit(X, y)
    >>> len(model.members_)
    6
    """


class SubspaceEnsembleRegressor(Regressor, Ensemble):
    __doc__ = f"""A regressor with one member for each transform, selector, k and model.
    {PARAMETERS_AND_ATTRIBUTES}
    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SubspaceEnsembleRegressor(k=2, model="linear").fit(X, y).features_
    ['bmi', 's5']
    """
