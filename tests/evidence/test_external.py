import numpy as np
import pytest

from subspacer.data.table import Table
from subspacer.evidence.external import ExternalValidation, external_verdict
from subspacer.records import Estimate
from subspacer.targets import target_for


@pytest.mark.parametrize(
    ("score", "words"),
    [
        (-1.51, "falls short of the study's estimate (1) by 0.51"),
        (-1.49, "worse than the study's estimate (1) by 0.49 (-0.01 to 0.99), which is within"),
        (-0.9, "in line with"),
        (-0.49, "better than"),
    ],
)
def test_the_score_is_set_against_the_estimate_with_both_margins(score, words):
    table = Table(np.empty((0, 0)), (), np.zeros(0), target_for("y"), np.zeros(0))
    found = ExternalValidation.model_construct(
        **{"score": score, "low": score - 0.3, "high": score + 0.3, "rows": 50, "training_rows": 0},
        **{"baselines": {}, "comparisons": {}, "against": None, "shifted": []},
        study_estimate=Estimate(-1, -1.4, -0.6, "nested", ""),
    )
    opening, on_estimate = external_verdict(table, found)
    assert f"is {-score} (95% interval {-score - 0.3:.3g} to" in opening
    assert words in on_estimate
