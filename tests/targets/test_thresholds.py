import numpy as np
import pytest
from helpers import numeric, quick_search
from scipy.special import expit
from sklearn.metrics import fbeta_score, make_scorer, precision_score, recall_score

from subspacer.errors import UserError
from subspacer.targets.thresholds import by_rule


def claims(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, (random.random(rows) < expit(1.2 * X[:, 0] - 3.5)).astype(int)


def fitted(**settings):
    return quick_search(models=["linear"], n_trials=1, **settings).fit(*claims(3000, 0))


NEW, TRUTH = claims(40_000, 1)


def test_costs_give_nearly_the_cheapest_labels_and_the_summary_says_what_is_flagged():
    search = fitted(costs="1,20", estimate="bootstrap")
    chances, labels = search.predict_proba(NEW)[:, 1], search.predict(NEW)

    def cost(flagged):
        return np.mean((flagged > TRUTH) + 20 * (flagged < TRUTH))

    assert cost(labels) < 1.03 * min(cost(chances > cut) for cut in np.linspace(0.01, 0.3, 60))
    (sentence,) = (s for s in search.summary_["verdict"] if "flags" in s)
    assert "0.0476" in sentence and "precision" in sentence and "recall" in sentence


def test_recall_precision_and_a_plain_threshold_hold_on_new_rows():
    assert 0.74 < recall_score(TRUTH, fitted(min_recall=0.8).predict(NEW)) < 0.88
    assert 0.16 < precision_score(TRUTH, fitted(min_precision=0.2).predict(NEW)) < 0.35
    search = fitted(threshold=0.1)
    assert (search.predict(NEW) == (search.predict_proba(NEW)[:, 1] >= 0.1)).all()


def test_an_own_scorer_on_labels_tunes_the_threshold():
    search = fitted(scoring=make_scorer(fbeta_score, beta=2))
    assert fbeta_score(TRUTH, search.predict(NEW), beta=2) > 0.35


@pytest.mark.parametrize("estimate", ["none", "bootstrap"])
def test_a_rare_class_that_is_seldom_predicted_names_the_setting(estimate):
    assert "--costs 1," in " ".join(fitted(estimate=estimate).summary_["verdict"])


def test_probabilities_that_are_clearly_off_do_not_set_the_cut():
    chances, shares = expit(1.2 * NEW[:, 0] - 3.5), np.full(len(NEW), 1 / len(NEW))
    assert by_rule("costs", (1, 20), TRUTH == 1, chances, shares) == 1 / 21
    assert by_rule("costs", (1, 20), TRUTH == 1, chances / 4, shares) < 0.02


@pytest.mark.parametrize(
    ("task", "settings", "words"),
    [
        ("binary", {"costs": (1, 2), "threshold": 0.3}, "Give one"),
        ("multiclass", {"min_recall": 0.9}, "two classes"),
        ("regression", {"horizons": [1]}, "survival"),
        ("binary", {"costs": (1, 2), "voting": "hard", "scoring": "accuracy"}, "threshold needs"),
    ],
)
def test_a_setting_that_does_not_suit_is_refused(task, settings, words):
    with pytest.raises(UserError, match=words):
        quick_search(task, **settings).fit(*numeric(task))


def test_a_recall_of_one_flags_down_to_the_last_positive_row_and_no_further():
    hit, chances = np.array([0, 0, 1, 0, 1], bool), np.array([0.1, 0.2, 0.4, 0.5, 0.9])
    assert by_rule("min_recall", 1.0, hit, chances, np.full(5, 0.2)) == pytest.approx(0.3)
