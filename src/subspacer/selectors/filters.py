"""Selectors that judge columns by simple statistics."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt
from scipy import special

from subspacer.catalogue import Count, Share
from subspacer.matrices import covariances, moments
from subspacer.sample import Sample
from subspacer.selectors import SELECTORS, Scores, in_order

Rule = Literal["fpr", "fdr", "fwe", "percentile"]
Percent = Annotated[float, Field(gt=0, le=100)]


def standardised(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Columns with weighted mean 0 and variance 1; constant ones become 0."""
    centred = values - shares @ values / len(values)
    spread = np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred) / len(values))
    centred /= np.where((values != values[0]).any(axis=0) & (spread > 0), spread, np.inf)
    return centred


def explained_share(sample: Sample) -> np.ndarray:
    """Each column's share of variance that goes with the target: eta or r, squared."""
    shares = sample.shares
    if not sample.classes:
        return covariances(sample.X, standardised(sample.targets, shares), shares)[0] ** 2
    membership = np.eye(sample.classes)[sample.y]
    return len(shares) / (shares @ membership) @ covariances(sample.X, membership, shares) ** 2


def significant(p: np.ndarray, rule: str, alpha: float, percentile: float) -> np.ndarray:
    ordered = np.sort(p)
    match rule:
        case "fpr":
            return p < alpha
        case "fwe":
            return p < alpha / len(p)
        case "fdr":
            passing = ordered[ordered <= alpha * np.arange(1, len(p) + 1) / len(p)]
            return p <= passing.max(initial=-1.0)
    return p.argsort(kind="stable").argsort() < len(p) * percentile // 100


@SELECTORS.add(takes_sparse=True)
def anova(
    sample: Sample, rule: Rule = "fdr", alpha: Share = 0.05, percentile: Percent = 10
) -> Scores:
    """The F test, as `f_classif` and `f_regression`, with row weights."""
    share = np.clip(explained_share(sample), 0, 1 - 1e-15)
    between = max(sample.classes - 1, 1)
    within = max(len(sample.y) - between - 1, 1)
    f = share / (1 - share) * within / between
    return Scores(f, significant(special.fdtrc(between, within, f), rule, alpha, percentile))


@SELECTORS.add(only="classification")
def chi2(
    sample: Sample, rule: Rule = "fdr", alpha: Share = 0.05, percentile: Percent = 10
) -> Scores:
    """The chi-squared test. A column with negative values is shifted to start at 0."""
    counts = sample.X - np.minimum(sample.X.min(axis=0), 0)
    membership = np.eye(sample.classes)[sample.y].T * sample.shares
    observed = membership @ counts
    expected = np.outer(membership.mean(axis=1), observed.sum(axis=0))
    statistic = ((observed - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=0)
    p = special.chdtrc(sample.classes - 1, statistic)
    return Scores(statistic, significant(p, rule, alpha, percentile))


@SELECTORS.add(takes_sparse=True)
def variance(sample: Sample, threshold: float = 0.0) -> Scores:
    """Variance before scaling."""
    values = moments(sample.X, sample.shares)[1]
    return Scores(values, values > threshold)


@SELECTORS.add(sized=False, takes_sparse=True)
def random(sample: Sample, draw: NonNegativeInt = 0) -> Scores:
    """Random subspaces. Each `draw` is another order."""
    # One draw per source column: with one per dummy, a category would nearly always come first.
    sources = np.arange(sample.X.shape[1]) if sample.sources is None else sample.sources
    distinct, source = np.unique(sources, return_inverse=True)
    return Scores(np.random.default_rng([sample.seed, draw]).random(len(distinct))[source])


@SELECTORS.add(
    sized=False,
    most_columns=2000,
    most_rows=10_000,
    seconds=lambda size, spec: 3e-3 + 5e-8 * size.cells,
)
def mrmr(sample: Sample, depth: Count = 100) -> Scores:
    """Correlation with the target, minus mean correlation with the columns already chosen."""
    relevance = np.sqrt(explained_share(sample))
    columns = standardised(sample.X, sample.shares)
    redundancy = np.zeros_like(relevance)
    order: list[int] = []
    for chosen in range(min(depth, len(relevance))):
        merit = relevance - redundancy / max(chosen, 1)
        merit[order] = -np.inf
        order.append(int(merit.argmax()))
        redundancy += abs((columns[:, order[-1]] * sample.shares) @ columns) / len(columns)
    return Scores(in_order(order, relevance))
