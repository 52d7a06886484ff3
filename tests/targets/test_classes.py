import pickle

import numpy as np
import pytest
from helpers import quick_search

from subspacer import SubspaceEnsembleClassifier

pytestmark = pytest.mark.filterwarnings("ignore")


def skewed(cuts):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 3))
    return X, np.digitize(X[:, 0] + random.normal(size=1500), cuts)


@pytest.mark.parametrize("cuts", [[2.2], [1.0, 2.2]])
def test_balanced_models_are_calibrated_to_the_base_rate_and_keep_their_labels(cuts):
    X, y = skewed(cuts)
    raw, calibrated = (
        SubspaceEnsembleClassifier(model="linear(balanced=true)", calibrate=flag).fit(X, y)
        for flag in (False, True)
    )
    exported = pickle.loads(pickle.dumps(calibrated.estimator_))
    np.testing.assert_allclose(
        exported.predict_proba(X).mean(axis=0), np.bincount(y) / len(y), atol=0.01
    )
    assert (exported.predict(X) == raw.predict(X)).mean() > 0.995


def test_a_search_on_labels_gives_probabilities_at_the_base_rate():
    X, y = skewed([2.2])
    design = {"n_trials": None, "designs": [{"model": "linear(balanced=true)"}]}
    search = quick_search(scoring="balanced_accuracy", **design).fit(X, y)
    assert search.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)
    assert search.best_score_ > 0.75
