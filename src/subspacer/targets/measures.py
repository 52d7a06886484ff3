"""The measures that a paper reports: rates, calibration and net benefit.

`shares` are row weights that sum to 1. `hit` marks the rows of the positive class, and `chance` is
its predicted probability.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

SLOPE, INTERCEPT = "calibration_slope", "calibration_intercept"
NEAREST_TO_CERTAIN = 1e-6  # Forests and neighbours give exact zeros, which have no log-odds.
LARGEST_ERROR = 5.0  # Beyond this standard error, a logistic coefficient says nothing.
THRESHOLD_STEPS = 50


@dataclass(frozen=True)
class Statistic:
    """A measure's value, which is NaN where it is undefined, and what its interval needs.

    Attributes
    ----------
    influence
        How much the value changes when each row is taken once more. A resample then needs no
        refit, which would be slow, and would diverge if that resample happened to be separable.
    least_error
        A floor for the standard error, since resamples cannot show mistakes that did not occur.
    least_fall
        The same for the lower end alone, where one such mistake would cost more than that.
    among
        For a value between 0 and 1, the weights of the rows that it is the mean of.
    is_rate
        Whether each of those rows counts as either 0 or 1.
    """

    name: str
    value: float = np.nan
    influence: np.ndarray = field(default_factory=lambda: np.zeros(0))
    least_error: float = 0.0
    least_fall: float = 0.0
    among: np.ndarray | None = None
    is_rate: bool = False
    of_class: str | None = None


@dataclass(frozen=True)
class DecisionPoint:
    """The net benefit of acting on the rows from this probability up, and on every row."""

    threshold: float
    model: Statistic
    treat_all: float


def effective_size(weights: np.ndarray) -> float:
    """How many equally weighted rows would be as precise (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def weighted_mean(name: str, values: np.ndarray, weights: np.ndarray) -> Statistic:
    if not (total := weights.sum()):
        return Statistic(name)
    value = float((values * weights).sum() / total)
    return Statistic(name, value, (values - value) * weights / total)


def _rates(
    right: np.ndarray, shares: np.ndarray, of_class: object, **rows: np.ndarray
) -> Iterator[Statistic]:
    for name, chosen in rows.items():
        among = shares * chosen
        yield replace(
            weighted_mean(name, right, among), among=among, is_rate=True, of_class=str(of_class)
        )


def detection_rates(
    hit: np.ndarray, called: np.ndarray, shares: np.ndarray, of_class: object
) -> Iterator[Statistic]:
    """`called` marks the rows that the model gave this class."""
    return _rates(hit == called, shares, of_class, sensitivity=hit, specificity=~hit)


def predictive_values(
    hit: np.ndarray, called: np.ndarray, shares: np.ndarray, of_class: object
) -> Iterator[Statistic]:
    rows = {"positive_predictive_value": called, "negative_predictive_value": ~called}
    return _rates(hit == called, shares, of_class, **rows)


def brier_score(hit: np.ndarray, chance: np.ndarray, shares: np.ndarray) -> Statistic:
    found = weighted_mean("brier_score", (hit - chance) ** 2, shares)
    return replace(found, among=shares, least_error=1 / effective_size(shares))


def logistic_calibration(
    hit: np.ndarray, chance: np.ndarray, shares: np.ndarray
) -> list[Statistic]:
    """The slope of the outcome on the predicted log-odds, and the intercept at a slope of 1."""
    log_odds = logit(chance.clip(NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN))
    cases, others = log_odds[hit & (shares > 0)], log_odds[~hit & (shares > 0)]
    if not (len(cases) and len(others)):
        return [Statistic(SLOPE), Statistic(INTERCEPT)]
    # Where a cut separates the classes, the slope is infinite.
    overlap = cases.min() < others.max() and others.min() < cases.max()
    slope = _logistic_slope(hit, log_odds, shares) if overlap else Statistic(SLOPE)
    shift = brentq(lambda shift: shares @ (hit - expit(log_odds + shift)), -60, 60)
    fitted = expit(log_odds + shift)
    return [slope, _coefficient(INTERCEPT, shift, np.ones(len(hit)), hit, fitted, shares)]


def _logistic_slope(hit: np.ndarray, log_odds: np.ndarray, shares: np.ndarray) -> Statistic:
    model = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-8)
    with warnings.catch_warnings(action="ignore"):  # A fit that fails shows in its error.
        model.fit(log_odds[:, None], hit, sample_weight=shares * len(hit))
    fitted = expit(model.decision_function(log_odds[:, None]))
    centre = weighted_mean(SLOPE, log_odds, shares * fitted * (1 - fitted)).value
    return _coefficient(SLOPE, model.coef_.item(), log_odds - centre, hit, fitted, shares)


def _coefficient(
    name: str, value: float, x: np.ndarray, hit: np.ndarray, fitted: np.ndarray, shares: np.ndarray
) -> Statistic:
    """The logistic coefficient of `x`, which must be orthogonal to the fit's other column."""
    information = shares @ (fitted * (1 - fitted) * x**2)
    precision = information * effective_size(shares)
    if not precision > LARGEST_ERROR**-2:
        return Statistic(name)
    return Statistic(name, value, shares * (hit - fitted) * x / information, precision**-0.5)


def linear_calibration(y: np.ndarray, predicted: np.ndarray, shares: np.ndarray) -> list[Statistic]:
    """The slope of the truth on the prediction, and the intercept at a slope of 1."""
    intercept = weighted_mean(INTERCEPT, y - predicted, shares)
    x, centred = predicted - shares @ predicted, y - shares @ y
    # Predictions that hardly vary, such as each fold's mean, would give a slope of any size.
    if (spread := shares @ x**2) <= 1e-4 * (shares @ centred**2) or not np.ptp(predicted):
        return [Statistic(SLOPE), intercept]
    slope = float(shares @ (x * centred) / spread)
    residuals = centred - slope * x
    textbook_error = (shares @ residuals**2 / spread / effective_size(shares)) ** 0.5
    return [Statistic(SLOPE, slope, shares * residuals * x / spread, textbook_error), intercept]


def net_benefits(
    hit: np.ndarray, chance: np.ndarray, shares: np.ndarray
) -> Iterator[DecisionPoint]:
    """True positives per row, less false positives weighted by the odds of the threshold."""
    prevalence, size = float(shares @ hit), effective_size(shares)
    # A rare outcome is acted on at low probabilities, so the thresholds are spread over those.
    top = next((top for top in (0.01, 0.05, 0.1, 0.5) if 10 * prevalence <= top), 1.0)
    for step in range(1, THRESHOLD_STEPS):
        threshold = round(top * step / THRESHOLD_STEPS, 6)
        harm = threshold / (1 - threshold)
        found = weighted_mean(
            "net_benefit", (chance >= threshold) * (hit * (1 + harm) - harm), shares
        )
        model = replace(found, least_error=1 / size, least_fall=harm / size)
        yield DecisionPoint(threshold, model, prevalence - (1 - prevalence) * harm)
