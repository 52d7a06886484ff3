import numpy as np

from subspacer.records import Trial
from subspacer.search.racing import race_against


def test_racing_stops_only_the_hopeless():
    go_on = race_against(Trial(None, "fixed", fold_scores=(0.90, 0.88, 0.91, 0.90, 0.89)))
    assert go_on(np.array([0.88, 0.87]))
    assert not go_on(np.array([0.6, 0.62]))
