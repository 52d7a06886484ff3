import numpy as np
import pytest
from helpers import noise, quick_search
from sklearn.metrics import roc_auc_score


def test_pls_beyond_the_rank_is_scored_and_exported_alike():
    X, y = noise(2, 1040, 4)
    X = np.tile(X + y[:, None], 50)
    design = {"designs": [{"model": "pls(components=20)"}], "n_trials": None}
    search = quick_search(**design).fit(X[:40], y[:40])
    fresh = roc_auc_score(y[40:], search.predict_proba(X[40:])[:, 1])
    assert fresh == pytest.approx(search.best_score_, abs=0.12)
    assert fresh > 0.85
