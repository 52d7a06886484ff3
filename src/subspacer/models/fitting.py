"""Fit any model so that it gives probabilities, or values on the target's own scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from subspacer import stock
from subspacer.design import Spec
from subspacer.matrices import moments
from subspacer.models import MODELS, Model, survival
from subspacer.models.boosting import EARLY_STOPPING_ROWS
from subspacer.sample import Sample, fit_weighted
from subspacer.units import shift_and_scale

# These scales depend on all of a member's columns, so they are applied here, not in the encoding.
SHARED_SPREAD = {"mixed": 0.5, "shared": 1.0}


@dataclass(frozen=True)
class Fitted:
    """A stock estimator, and the number of boosting rounds at which it stopped (or 0).

    `core` is the model itself, without the steps that were put around it.
    """

    estimator: Any
    core: Any
    rounds: int = 0


def build(model: Model, spec: Spec, sample: Sample) -> Any:
    return model.function(sample, **dict(spec.without(*MODELS.shared).options))


def fit(model: Model, spec: Spec, sample: Sample, *, all_rows: bool = False) -> Fitted:
    """`all_rows` refits a model that stopped early, so that no row is left out of it."""
    steps, model = [], model if sample.outcome is None else survival.for_survival(model, spec)
    if (share := _shared_spread(model, spec, sample)) is not None:
        steps.append(_scaler(sample.X, share))
        sample = replace(sample, X=steps[-1].transform(sample.X))
    if components := spec.get("whiten"):
        steps.append(_whitener(sample, components))
        sample = replace(sample, X=steps[-1].transform(sample.X), categorical=[], kept=[])
    copies = [
        (_fit_classes if sample.classes else _fit_values)(model, spec, seeded, all_rows)
        for seeded in (replace(sample, seed=sample.seed + n) for n in range(spec.get("seeds", 1)))
    ]
    fitted = copies[0]
    if copies[1:]:
        mean = stock.mean_of([copy.estimator for copy in copies], sample.classes)
        fitted = Fitted(mean, fitted.core, sum(copy.rounds for copy in copies) // len(copies))
    return replace(fitted, estimator=stock.chain(*steps, fitted.estimator)) if steps else fitted


def does_more_than_build(model: Model, spec: Spec, sample: Sample) -> bool:
    """Whether `fit` does anything for this model that its own `fit` method would not."""
    if any(spec.get(option) for option in ("whiten", "log_target", "balanced", "seeds")):
        return True
    if (
        _stops_early(model, spec, sample)
        or sample.categorical
        or spec.get("scale") in SHARED_SPREAD
    ):
        return True
    if sample.outcome is not None and survival.has_own_form(spec):
        return True
    if sample.classes:
        return model.margins or model.regresses or spec.get("loss") == "squared"
    return _target_units(model, sample.y) != (0, 1)


def _shared_spread(model: Model, spec: Spec, sample: Sample) -> float | None:
    """Sparse rows come unscaled, so their standard scale is applied here too."""
    scale = spec.get("scale", model.scale)
    return 0.0 if scale == "standard" and sparse.issparse(sample.X) else SHARED_SPREAD.get(scale)


def _scaler(X: np.ndarray, share: float) -> StandardScaler:
    """Divides by a mix of each column's own spread and the mean of all. It centres dense rows."""
    scaler, (mean, variance) = StandardScaler(with_mean=not sparse.issparse(X)), moments(X)
    spread = np.sqrt(variance)
    scale = (1 - share) * spread + share * spread.mean()
    scale[scale == 0] = 1.0
    scaler.mean_, scaler.n_features_in_ = mean, X.shape[1]
    # The total variance becomes that of standard columns, so that the same penalties suit.
    scaler.scale_ = scale * (np.sqrt(np.square(spread / scale).mean()) or 1.0)
    return scaler


def _whitener(sample: Sample, components: int) -> PCA:
    def pca(count: int) -> PCA:
        return PCA(count, whiten=True, random_state=sample.seed).fit(sample.X)

    fitted = pca(min(components, *sample.X.shape))
    # Whitening would blow rounding error up to full size.
    real = max(1, int((fitted.explained_variance_ratio_ > 1e-10).sum()))
    return fitted if real == fitted.n_components_ else pca(real)


def _fit_classes(model: Model, spec: Spec, sample: Sample, all_rows: bool) -> Fitted:
    if spec.get("balanced"):
        sample = replace(
            sample, weights=sample.shares * compute_sample_weight("balanced", sample.y)
        )
    codes, identity = np.arange(sample.classes), np.eye(sample.targets.shape[1])
    if model.regresses:
        shares = np.average(sample.targets, axis=0, weights=sample.weights)
        regression = build(model, spec, sample)
        _fit_core(model, regression, replace(sample, y=sample.targets - shares))
        # Around a half, the logistic curve with slope 4 follows the line.
        head = stock.linear_head(4 * identity, 4 * (shares - 0.5), codes)
        return Fitted(_then(regression, "predict", head), regression)
    fitted = _train(model, spec, sample, all_rows)
    if hasattr(fitted.core, "predict_proba"):
        return fitted
    head = stock.linear_head(identity, np.zeros(len(identity)), codes)
    return replace(fitted, estimator=_then(fitted.core, "decision_function", head))


def _target_units(model: Model, y: np.ndarray) -> tuple[float, float]:
    """What to subtract from the target, and then divide it by."""
    if model.unit_target:
        return y.mean(), y.std() or 1.0
    shift, scale = (0.0, 1.0) if model.raw_target else shift_and_scale(y)
    return float(shift), float(scale)


def _fit_values(model: Model, spec: Spec, sample: Sample, all_rows: bool) -> Fitted:
    logged = bool(spec.get("log_target")) and sample.y.min() > 0
    y = np.log(sample.y) if logged else sample.y
    shift, scale = _target_units(model, y)
    fitted = _train(model, spec, replace(sample, y=(y - shift) / scale), all_rows)
    if sample.outcome is not None and spec.name == "lightgbm":
        # Cox's likelihood leaves the level of the risks open, and all folds must share one.
        shift, scale = -fitted.core.predict(sample.X[:: len(y) // 500 + 1]).mean(), 1.0
    if not logged and (shift, scale) == (0, 1):
        return fitted
    steps = [stock.linear_head([[scale]], [shift])]
    if logged:
        # One wild logarithm would otherwise outweigh every other row's error.
        bounded = stock.call(np.clip, a_min=y.min() - 0.2, a_max=y.max() + 0.2)
        unscaled = stock.method("__mul__", scale), stock.method("__add__", shift)
        steps = [*unscaled, bounded, stock.call(np.exp), stock.linear_head([[1]], [0])]
    return replace(fitted, estimator=_then(fitted.core, "predict", *steps))


def _then(model: Any, method: str, *steps: Any) -> Any:
    """An estimator that passes what the model's `method` gives through these steps."""
    # In 64 bits: XGBoost predicts in 32, too few to carry a large shift.
    widened = stock.call(np.asarray, dtype="float64")
    return stock.chain(stock.output_of(model, method), widened, *steps)


def _stops_early(model: Model, spec: Spec, sample: Sample) -> bool:
    open_ended = spec.get("rounds", "auto") == "auto" and len(sample.y) >= EARLY_STOPPING_ROWS
    return open_ended and model.stop_early is not None


def _train(model: Model, spec: Spec, sample: Sample, all_rows: bool) -> Fitted:
    estimator, rounds = build(model, spec, sample), 0
    if model.stop_early and _stops_early(model, spec, sample):
        train, check = sample.splits(8)[-1]
        rare = ~np.isin(sample.y[check], sample.y[train]) if sample.classes else check < 0
        train, check = np.append(train, check[rare]), check[~rare]
        rounds = model.stop_early(estimator, sample.at(train), sample.at(check))
        if not all_rows:
            return Fitted(estimator, estimator, rounds)
        estimator = build(model, spec.without("rounds").with_defaults(rounds=rounds), sample)
    _fit_core(model, estimator, sample)
    return Fitted(estimator, estimator, rounds)


def _fit_core(model: Model, estimator: Any, sample: Sample) -> None:
    if model.fit:
        model.fit(estimator, sample)
    else:
        fit_weighted(estimator, sample.X, sample.y, sample.weights)
