import numpy as np
import pytest
from helpers import cohort, scikit_survival, seeds
from hypothesis import given, settings

from subspacer import hazards
from subspacer.cox import fit_cox

quick = settings(max_examples=15, derandomize=True, deadline=None)


def tied_cohort(seed, rows=80, columns=4):
    X, y = cohort(rows, columns, seed, tied=True)
    return X.to_numpy(), hazards.signed(y["time"].to_numpy(), y["event"].to_numpy())


@quick
@given(seeds)
def test_concordance_is_scikit_survivals_with_tied_times_and_risks(seed):
    X, y = tied_cohort(seed)
    for risks in (X[:, 0], X[:, 0].round(), np.zeros(len(y))):
        expected = scikit_survival("metrics").concordance_index_censored(
            hazards.had_event(y), abs(y), risks
        )[0]
        assert hazards.concordance(y, risks)(None) == pytest.approx(expected)


@quick
@given(seeds)
def test_a_weight_counts_as_so_many_copies(seed):
    X, y = tied_cohort(seed)
    counts = np.random.default_rng(seed).integers(0, 4, len(y))
    rows, risks = np.repeat(np.arange(len(y)), counts), X[:, 0].round(1)
    weighted = hazards.concordance(y, risks)(counts.astype(float))
    assert weighted == pytest.approx(hazards.concordance(y[rows], risks[rows])(None))
    loss = hazards.RiskSets(y, counts.astype(float)).loss(risks)[0]
    assert loss == pytest.approx(hazards.RiskSets(y[rows]).loss(risks[rows])[0])


@quick
@given(seeds)
def test_brier_scores_are_scikit_survivals(seed):
    X, y = tied_cohort(seed)
    times, outcome = np.array([1.0, 3.0, 7.5]), hazards.structured(y)
    survival = np.exp(-np.outer(np.exp(X[:, 0]), times / 10))
    expected = scikit_survival("metrics").brier_score(outcome, outcome, survival, times)[1]
    assert hazards.brier_terms(y, survival, times, None).mean(axis=0) == pytest.approx(expected)


@pytest.mark.parametrize("alpha", [[0, 0, 0, 0], [20, 20, 20, 20], [0, 50, 50, 50]])
def test_ridge_coefficients_and_the_baseline_hazard_are_scikit_survivals(alpha):
    (X, y), alpha = tied_cohort(1), np.array(alpha, dtype=float)
    peer = (
        scikit_survival("linear_model").CoxPHSurvivalAnalysis(alpha).fit(X, hazards.structured(y))
    )
    sets = hazards.RiskSets(y)
    assert fit_cox(X, sets, alpha, 0 * alpha) == pytest.approx(peer.coef_, abs=1e-4)
    assert sets.baseline_hazard(X @ peer.coef_) == pytest.approx(peer.cum_baseline_hazard_.y)


@pytest.mark.parametrize("share", [0.3, 1.0])
def test_elastic_net_coefficients_are_scikit_survivals_on_a_wide_table(share):
    X, y = tied_cohort(2, columns=200)
    peer = scikit_survival("linear_model").CoxnetSurvivalAnalysis(
        alphas=[0.2], l1_ratio=share, tol=1e-12
    )
    expected = peer.fit(X, hazards.structured(y)).coef_[:, 0]
    penalty = np.full(200, 0.2 * len(y))
    coef = fit_cox(X, hazards.RiskSets(y), penalty * (1 - share), penalty * share)
    assert coef == pytest.approx(expected, abs=2e-3)
    assert 0 < np.count_nonzero(coef) < 100
