"""The estimators for a time to an event."""

from typing import Any

import numpy as np
import pandas as pd

from subspacer import hazards
from subspacer.data.frames import from_python
from subspacer.data.options import TableOptions
from subspacer.data.target import read_target
from subspacer.errors import UserError
from subspacer.estimators import ensemble, search
from subspacer.estimators.base import Predictor
from subspacer.stock import answers


class _Survival(Predictor):
    _task, _target_name = "survival", "time"

    def _labels(self, y: Any) -> tuple[np.ndarray, str]:
        if len(fields := list(getattr(getattr(y, "dtype", None), "names", None) or ())) == 2:
            # scikit-survival has the event first, under any name.
            event, time = ("event", "time") if set(fields) == {"event", "time"} else fields
            y = pd.DataFrame({"event": y[event], "time": y[time]})
        if not {"time", "event"} <= set(getattr(y, "columns", ())):
            raise UserError(
                "For survival, y is a frame with the columns `time` and `event`, or a structured "
                "array of event and time, as scikit-survival has."
            )
        options = TableOptions(event="event", positive_class=getattr(self, "positive_class", None))
        return read_target(from_python(y), "time", options)[1:]

    def predict_survival(self, X: Any, times: Any = None) -> np.ndarray:
        """Predict the chance of being free of the event.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
        times : array-like, optional
            By default the horizons. After the last event of training, the chance stays as it is.

        Returns
        -------
        ndarray of shape (rows, times)
        """
        return self._answer(answers.survival, X, times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of the predicted risks.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
        y : structured array, or a frame with `time` and `event`
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        float
        """
        known = ~np.isnan(outcome := self._labels(y)[0])
        weights = None if sample_weight is None else np.asarray(sample_weight, float)[known]
        return hazards.concordance(outcome[known], self.predict(X)[known])(weights)


_OUTCOME = """
    `y` is scikit-survival's structured array, or a frame with the columns `time` and `event`.
    `predict` gives the risk: the logarithm of the relative hazard, so higher is sooner.
"""
_EXAMPLE = """
    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> X = np.random.default_rng(0).normal(size=(80, 3))
    >>> y = pd.DataFrame({"time": np.exp(-X[:, 0]), "event": np.arange(80) % 4 > 0})"""


class SubspaceSearchSurvival(_Survival, search.Search):
    __doc__ = f"""Search for the best subspace ensemble for a time to an event.
    {_OUTCOME}{search.PARAMETERS_AND_ATTRIBUTES}{_EXAMPLE}
    >>> search = SubspaceSearchSurvival(n_trials=2, models=["linear"], n_jobs=1).fit(X, y)
    >>> search.predict_survival(X, [0.5, 1.0]).shape
    (80, 2)
    """


class SubspaceEnsembleSurvival(_Survival, ensemble.Ensemble):
    __doc__ = f"""A survival model with one member for each transform, selector, k and model.
    {_OUTCOME}{ensemble.PARAMETERS_AND_ATTRIBUTES}{_EXAMPLE}
    >>> SubspaceEnsembleSurvival("score_test", k=1, model="linear").fit(X, y).features_
    ['x0']
    """
