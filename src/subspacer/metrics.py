"""What Subspacer knows about each of scikit-learn's scorers. Greater is always better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from subspacer import hazards

Weights = np.ndarray | None
Reads = Literal["labels", "ranks", "probabilities", "values"]


@dataclass(frozen=True)
class Metric:
    """
    Attributes
    ----------
    name, label
        The scorer's name, and what the field calls it.
    reads
        What it needs of a model. `ranks` is the order of the positive class's probability.
    worst, best
        Its bounds. A loss is negated, so its best is 0.
    folds
        How the predictions of several folds make one score. `pool`: all rows are scored together.
        `apart`: each fold is scored alone, since the metric would otherwise rank one model's
        outputs against another's. `apart_in_time`: pooled, but not over folds that follow each
        other in time, where a model that only tracks the base rate would be credited for it.
    rare_class_matters
        Whether a row of a rare class counts for more than one of a common class.
    rewards_balance
        Whether class weights may raise it.
    needs_positive
        Whether it is undefined for a prediction of 0.
    function
        A quick form of the scorer. It takes the truth, what the metric reads, and row weights.
        With `two_classes`, the truth and the labels are masks of the positive class.
    prepare
        For a costly metric: takes the truth and one column of predictions, and returns the score
        as a function of row weights. One call then serves many resamples.
    of_counts
        The metric from counts of true and false positives, then false and true negatives.
        Where there is one, the decision threshold is tuned with it.
    scorer
        The user's own scorer, if it is one.
    """

    name: str
    label: str
    reads: Reads
    worst: float = 0.0
    best: float = 1.0
    folds: Literal["pool", "apart", "apart_in_time"] = "apart_in_time"
    rare_class_matters: bool = True
    rewards_balance: bool = False
    needs_positive: bool = False
    two_classes: bool = False
    function: Callable[[np.ndarray, np.ndarray, Weights], float] | None = None
    prepare: Callable[[np.ndarray, np.ndarray], Callable[[Weights], float]] | None = None
    of_counts: Callable[..., np.ndarray] | None = None
    scorer: Callable[..., float] | None = None

    @property
    def is_loss(self) -> bool:
        return self.best == 0


def _mean(values: np.ndarray, weights: Weights) -> float:
    return float(
        values.sum() / len(values) if weights is None else values @ weights / weights.sum()
    )


def dense_ranks(scores: np.ndarray) -> np.ndarray:
    """Ranks from 0. Integers pass as they are, so that one sort can serve many resamples."""
    return scores if scores.dtype.kind == "i" else np.unique(scores, return_inverse=True)[1]


def counts_by_rank(hit: np.ndarray, scores: np.ndarray, weights: Weights) -> np.ndarray:
    """The weight of the positive rows and of the others, at each score from low to high."""
    ranks, weights = dense_ranks(scores), np.ones(len(hit)) if weights is None else weights
    return np.array([np.bincount(ranks, weights * side) for side in (hit, ~hit)])


def _auc(hit: np.ndarray, scores: np.ndarray, weights: Weights) -> float:
    hits, misses = counts_by_rank(hit, scores, weights)
    pairs = hits.sum() * misses.sum()
    return float(hits @ (misses.cumsum() - misses / 2) / pairs) if pairs else np.nan


def _auc_one_against_rest(y: np.ndarray, output: np.ndarray, weights: Weights) -> float:
    present = np.flatnonzero(np.bincount(y, weights))
    return float(np.mean([_auc(y == code, output[:, code], weights) for code in present]))


def _average_precision(hit: np.ndarray, scores: np.ndarray, weights: Weights) -> float:
    hits, misses = counts_by_rank(hit, scores, weights)[:, ::-1]
    precision = hits.cumsum()[hits > 0] / (hits + misses).cumsum()[hits > 0]
    return float(precision @ hits[hits > 0] / hits.sum()) if hits.any() else np.nan


def _f1(hit: np.ndarray, flagged: np.ndarray, weights: Weights) -> float:
    total = _mean(hit, weights) + _mean(flagged, weights)
    return 2 * _mean(hit & flagged, weights) / total if total else 0.0


def _balanced_accuracy(y: np.ndarray, labels: np.ndarray, weights: Weights) -> float:
    totals = np.bincount(y, weights)
    right = np.bincount(y, (y == labels) * (1.0 if weights is None else weights))
    return float(np.mean(right[totals > 0] / totals[totals > 0]))


def _neg_log_loss(y: np.ndarray, output: np.ndarray, weights: Weights) -> float:
    eps = np.finfo(float).eps
    return _mean(np.log(np.clip(output[np.arange(len(y)), y], eps, 1 - eps)), weights)


def _squared_error(y: np.ndarray, predicted: np.ndarray, weights: Weights) -> float:
    return _mean((y - predicted) ** 2, weights)


def _r2(y: np.ndarray, predicted: np.ndarray, weights: Weights) -> float:
    spread = _mean((y - _mean(y, weights)) ** 2, weights)
    return 1 - _squared_error(y, predicted, weights) / spread if spread else np.nan


def _partial_likelihood(y: np.ndarray, risks: np.ndarray, weights: Weights) -> float:
    sets = hazards.RiskSets(y, weights)
    return -sets.loss(risks)[0] / sets.weights.sum()


def _loss(name: str, label: str, reads: Reads = "values", **traits: object) -> Metric:
    return Metric(f"neg_{name}", label, reads, -np.inf, 0.0, "pool", False, **traits)  # type: ignore[arg-type]


def _accuracy(name: str, label: str, reads: Reads = "labels", **traits: object) -> Metric:
    return Metric(name, label, reads, 0.0, 1.0, "pool", False, **traits)  # type: ignore[arg-type]


# A scikit-learn scorer spends about a millisecond on checks, and a study makes 100,000 calls.
# So the usual metrics have a `function`.
_KNOWN = [
    _accuracy("accuracy", "accuracy", function=lambda y, labels, w: _mean(y == labels, w)),
    _accuracy("top_k_accuracy", "top-2 accuracy", "probabilities"),
    *(_accuracy(f"{n}_micro", f"micro {n}") for n in ("f1", "precision", "recall", "jaccard")),
    Metric("roc_auc", "AUC", "ranks", folds="apart", two_classes=True, function=_auc),
    Metric("roc_auc_ovr", "AUC", "probabilities", folds="apart", function=_auc_one_against_rest),
    *(
        Metric(f"roc_auc_{kind}", "AUC", "probabilities", folds="apart")
        for kind in ("ovo", "ovo_weighted", "ovr_weighted")
    ),
    Metric(
        "average_precision",
        "average precision",
        "ranks",
        two_classes=True,
        function=_average_precision,
    ),
    Metric(
        "f1",
        "F1",
        "labels",
        two_classes=True,
        function=_f1,
        of_counts=lambda tp, fp, fn, tn: tp / (2 * tp + fp + fn),
    ),
    Metric(
        "f1_macro",
        "macro F1",
        "labels",
        rewards_balance=True,
        of_counts=lambda tp, fp, fn, tn: tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn),
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        "labels",
        rewards_balance=True,
        function=_balanced_accuracy,
        of_counts=lambda tp, fp, fn, tn: tp / (tp + fn) + tn / (tn + fp),
    ),
    Metric(
        "matthews_corrcoef",
        "Matthews correlation",
        "labels",
        -1.0,
        of_counts=lambda tp, fp, fn, tn: (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tn + fn)),
    ),
    Metric(
        "jaccard", "Jaccard index", "labels", of_counts=lambda tp, fp, fn, tn: tp / (tp + fp + fn)
    ),
    *(
        Metric(name, name.replace("_", " "), "labels", rewards_balance=True)
        for name in ("recall", "recall_macro", "jaccard_macro")
    ),
    Metric("positive_likelihood_ratio", "positive likelihood ratio", "labels", best=np.inf),
    Metric("neg_negative_likelihood_ratio", "negative likelihood ratio", "labels", -np.inf, 0.0),
    Metric("mutual_info_score", "mutual information", "labels", best=np.inf),
    Metric("adjusted_mutual_info_score", "adjusted mutual information", "labels", -1.0),
    Metric("adjusted_rand_score", "adjusted Rand index", "labels", -0.5),
    _loss("log_loss", "log loss", "probabilities", function=_neg_log_loss),
    _loss("brier_score", "Brier score", "probabilities"),
    Metric("d2_log_loss_score", "D squared (log loss)", "probabilities", -np.inf),
    Metric("d2_brier_score", "D squared (Brier)", "probabilities", -np.inf),
    _loss("mean_squared_error", "MSE", function=lambda *a: -_squared_error(*a)),
    _loss("root_mean_squared_error", "RMSE", function=lambda *a: -(_squared_error(*a) ** 0.5)),
    _loss("mean_absolute_error", "MAE", function=lambda y, values, w: -_mean(abs(y - values), w)),
    _loss("median_absolute_error", "median absolute error"),
    _loss("mean_absolute_percentage_error", "MAPE"),
    _loss("max_error", "largest error"),
    _loss("mean_squared_log_error", "MSLE"),
    _loss("root_mean_squared_log_error", "RMSLE"),
    _loss("mean_poisson_deviance", "Poisson deviance", needs_positive=True),
    _loss("mean_gamma_deviance", "gamma deviance", needs_positive=True),
    Metric(
        "concordance",
        "concordance",
        "values",
        folds="apart",
        function=lambda y, risks, weights: hazards.concordance(y, risks)(weights),
        prepare=hazards.concordance,
    ),
    _loss("integrated_brier_score", "integrated Brier score", "probabilities"),
    _loss("log_partial_likelihood", "partial likelihood loss", function=_partial_likelihood),
    Metric("r2", "R squared", "values", -np.inf, function=_r2),
    Metric("explained_variance", "explained variance", "values", -np.inf),
    Metric("d2_absolute_error_score", "D squared (absolute error)", "values", -np.inf),
]
_BY_NAME = {metric.name: metric for metric in _KNOWN}


def named_metric(name: str) -> Metric:
    """The scorers that are not listed here all run from 0 to 1 and read labels."""
    return _BY_NAME.get(name) or Metric(name, name.replace("_", " "), "labels")


def own_metric(reads: Reads, scorer: Callable[..., float] | None) -> Metric:
    """A user's scorer, of which nothing is known but what it asked for in a trial call."""
    return Metric("custom", "your score", reads, -np.inf, np.inf, scorer=scorer)
