import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from subspacer.data.folds import Fold
from subspacer.data.table import Table
from subspacer.engine.scoring import Scorer
from subspacer.evidence.intervals import draws
from subspacer.evidence.performance import performance
from subspacer.records import Performance
from subspacer.targets import target_for
from subspacer.targets.outputs import Predictions


def measured(y, output, classes=("no", "yes"), labels=None, positive=1, widening=1.0, **roles):
    rows = np.arange(len(y))
    table = Table(np.empty((len(y), 0)), (), y, target_for("y", classes, positive), rows, **roles)
    scorer = Scorer(table, [Fold(rows[:0], rows)])
    if output.ndim == 1:
        output = np.column_stack([1 - output, output]) if classes else output[:, None]
    return performance(scorer, Predictions(output, labels), list(draws(scorer, 0)), widening)


def named(found):
    return {measure.name: measure for measure in found.measures}


def risks(rows, seed=0, shift=0.0):
    """Outcomes, and their true probabilities."""
    random = np.random.default_rng(seed)
    chance = expit(random.normal(shift, 1.5, rows))
    return (random.random(rows) < chance).astype(int), chance


@pytest.mark.parametrize("positive", [0, 1])
def test_two_classes_agree_with_scikit_learn(positive):
    (y, chance), weights = risks(300), np.random.default_rng(1).integers(0, 4, 300).astype(float)
    chance, labels = expit(2 * logit(chance) + 1), (chance > 0.3).astype(int)
    found = measured(y, chance, labels=labels, positive=positive, weights=weights)
    values = {name: measure.value for name, measure in named(found).items()}
    hit, stated = y == positive, chance if positive else 1 - chance
    fit = LogisticRegression(alpha=0, tol=1e-9).fit(logit(stated)[:, None], hit, weights)
    shifted = expit(logit(stated) + values.pop("calibration_intercept"))
    assert weights @ shifted == pytest.approx(weights @ hit, rel=1e-5)
    ours, others = ({"pos_label": c, "sample_weight": weights} for c in (positive, 1 - positive))
    expected = {
        "sensitivity": metrics.recall_score(y, labels, **ours),
        "specificity": metrics.recall_score(y, labels, **others),
        "positive_predictive_value": metrics.precision_score(y, labels, **ours),
        "negative_predictive_value": metrics.precision_score(y, labels, **others),
        "flagged_share": np.average(labels == positive, weights=weights),
        "brier_score": metrics.brier_score_loss(y, chance, sample_weight=weights),
        "calibration_slope": fit.coef_.item(),
    }
    assert values == pytest.approx(expected, rel=1e-4)
    adapter = TypeAdapter(Performance)
    assert adapter.validate_json(adapter.dump_json(found)) == found


def test_net_benefit_by_hand():
    curve = measured(np.array([1, 1, 0, 0, 0]), np.array([0.9, 0.1, 0.6, 0.3, 0.1])).net_benefit
    at = curve.thresholds.index(0.2)
    assert curve.model[at] == pytest.approx(1 / 5 - 2 / 5 / 4)
    assert curve.treat_all[at] == pytest.approx(2 / 5 - 3 / 5 / 4)
    assert max(measured(*risks(2000, shift=-6.5)).net_benefit.thresholds) < 0.1


def test_each_of_several_classes_has_its_rates():
    random = np.random.default_rng(0)
    y, output = random.integers(3, size=90), random.dirichlet([1] * 3, 90)
    found = measured(y, output, "abc")
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(y, output.argmax(1)).reshape(3, 4).T
    expected = np.column_stack([tp / (tp + fn), tn / (tn + fp)]).ravel()
    assert [measure.value for measure in found.measures] == pytest.approx(expected)
    assert [measure.of_class for measure in found.measures] == list("aabbcc")
    assert found.net_benefit is None


def test_numbers_have_a_calibration_line():
    predicted, noise, weights = np.random.default_rng(0).random((3, 80))
    y = 3 + 0.5 * predicted + noise
    slope, intercept = measured(y, predicted, (), weights=weights).measures
    assert slope.value == pytest.approx(np.polyfit(predicted, y, 1, w=weights**0.5)[0])
    assert intercept.value == pytest.approx(np.average(y - predicted, weights=weights))
    assert measured(y, np.full(80, 0.1), ()).undefined == ("calibration_slope",)


def test_separated_classes_have_no_slope_and_their_rates_have_a_width():
    y = np.arange(200) % 2
    found = measured(y, 0.1 + 0.7 * y + np.linspace(0, 0.1, 200))
    assert found.undefined == ("calibration_slope",)
    wilson = binomtest(100, 100).proportion_ci(method="wilson")
    rate = named(found)["sensitivity"]
    assert (rate.low, rate.value, rate.high) == pytest.approx((wilson.low, 1, 1), abs=0.001)
    certain = measured(y, np.where(y, 1 - 1e-9, 1e-9))
    assert certain.undefined == ("calibration_slope", "calibration_intercept")


def test_a_hard_vote_has_only_rates():
    found = measured(np.arange(20) % 2, np.zeros(20))
    assert [*named(found)] == [
        "sensitivity",
        "specificity",
        "negative_predictive_value",
        "flagged_share",
    ]
    assert (found.undefined, found.net_benefit) == (("positive_predictive_value",), None)


def test_groups_and_widening_lengthen_the_intervals():
    def widths(found):
        return np.array([measure.high - measure.low for measure in found.measures])

    y, chance = (np.repeat(values, 9) for values in risks(100))
    plain = widths(measured(y, chance))
    assert (widths(measured(y, chance, groups=np.arange(900) // 9)) > 2.3 * plain).all()
    assert widths(measured(y, chance, widening=1.5)) == pytest.approx(1.5 * plain, rel=0.03)


@pytest.mark.parametrize(("rows", "shift"), [(100, 0.0), (300, -3.0)])
def test_the_intervals_cover_the_truth(rows, shift):
    def table(found):
        curve, at = found.net_benefit, found.net_benefit.thresholds.index(0.2)
        benefit = curve.low[at], curve.model[at], curve.high[at]
        return np.array([benefit, *((m.low, m.value, m.high) for m in found.measures)])

    def sample(rows, seed):
        y, chance = risks(rows, seed, shift)
        return table(measured(y, chance, labels=(chance > 0.3).astype(int)))

    truth = sample(100_000, 999)[:, 1]
    low, _, high = np.array([sample(rows, seed) for seed in range(150)]).transpose(2, 0, 1)
    coverage = ((low <= truth) & (truth <= high)).mean(axis=0)
    assert coverage.min() >= 0.9 and coverage.mean() <= 0.98
