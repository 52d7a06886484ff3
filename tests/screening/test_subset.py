import numpy as np
import pytest
from helpers import seeds
from hypothesis import given
from scipy.stats import norm, pearsonr

from subspacer.screening.null import Rows
from subspacer.screening.subset import Subset
from subspacer.screening.terms import Form, Terms


def standardised(seed, *shape):
    return Rows().standardised(np.random.default_rng(seed).normal(size=shape))


@given(seeds)
def test_leaving_a_term_out_equals_fitting_without_it(seed):
    values = standardised(seed, 12, 40)
    model = Subset(Terms.of(values[2:], np.arange(10), Form.STRAIGHT), values[:2], 10)
    model.set([4, 1, 7])
    assert model.log_odds(1) == pytest.approx(model.started_at([4, 7]).log_odds(), abs=1e-5)
    assert model.residuals @ model.values[[4, 1, 7]].T == pytest.approx(0, abs=1e-6)


def test_on_plain_rows_the_test_is_the_t_test():
    values = standardised(0, 41, 300)
    values[1:] = Rows().standardised(values[1:] + 0.2 * values[0])
    expected = norm.isf(pearsonr(values[1:], values[:1], axis=1).pvalue / 2)
    assert Rows().z_scores(values[1:], values[:1])[:, 0] == pytest.approx(expected, rel=0.01)
