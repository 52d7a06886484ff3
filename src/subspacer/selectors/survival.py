"""Selectors for a survival outcome. The others rank by the rows' rank scores."""

import numpy as np
from pydantic import PositiveFloat
from scipy.special import chdtrc

from subspacer.catalogue import Share, log_ladder
from subspacer.cox import fit_cox
from subspacer.hazards import RiskSets
from subspacer.sample import Sample
from subspacer.selectors import SELECTORS, Scores, in_order
from subspacer.selectors.filters import Percent, Rule, significant


@SELECTORS.add(
    only="survival", scale="standard", seconds=lambda size, spec: 1e-3 + 6e-8 * size.cells
)
def score_test(
    sample: Sample, rule: Rule = "fdr", alpha: Share = 0.05, percentile: Percent = 10
) -> Scores:
    """The score test of a Cox model of each column alone."""
    score, information = RiskSets(sample.outcome, sample.weights).score_and_information(
        sample.X.T, np.zeros(len(sample.y))
    )
    statistic = score**2 / np.where(information > 1e-9, information, np.inf)
    return Scores(statistic, significant(chdtrc(1, statistic), rule, alpha, percentile))


@SELECTORS.add(
    only="survival",
    scale="standard",
    most_columns=10_000,
    most_rows=10_000,
    ladders={"alpha": log_ladder(-2, 0, 4)[:-2]},
    seconds=lambda size, spec: 0.03 + 1e-5 * size.rows + 3e-8 * size.cells,
)
def cox_lasso(sample: Sample, alpha: PositiveFloat = 0.1) -> Scores:
    """An L1 Cox model. Columns at zero follow in the order in which they would enter."""
    sets, ones = RiskSets(sample.outcome, sample.weights), np.ones(sample.X.shape[1])
    size = abs(coef := fit_cox(sample.X, sets, 0 * ones, alpha * len(sample.y) * ones))
    order = np.argsort(-size, kind="stable")[: np.count_nonzero(size)]
    return Scores(in_order(order, abs(sets.loss(sample.X @ coef)[1] @ sample.X)), size > 0)
