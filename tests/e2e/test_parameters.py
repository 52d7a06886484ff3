"""Parameters in the forms that scikit-learn's users write, and pickles of a search."""

import pickle
import shutil
from functools import partial

import numpy as np
import pytest
from helpers import numeric, quick_search
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

from subspacer import SubspaceEnsembleClassifier, SubspaceEnsembleRegressor, SubspaceSelector
from subspacer.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore")
ONE, TWO, THREE = np.int64(1), np.int32(2), np.int64(3)
FIXED = {"selectors": "random", "k": [TWO, THREE], "voting": "weighted", "folds": THREE}
SEARCH = {"cv": THREE, "n_trials": TWO, "n_jobs": ONE, "k_range": (ONE, THREE)}


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
@pytest.mark.parametrize(
    ("task", "make"),
    [
        ("binary", partial(SubspaceEnsembleClassifier, **FIXED, n_jobs=ONE)),
        ("regression", partial(SubspaceEnsembleRegressor, **FIXED, max_features=THREE)),
        ("binary", partial(SubspaceSelector, "random", THREE)),
        ("binary", partial(quick_search, **SEARCH)),
        ("regression", partial(quick_search, "regression", **SEARCH)),
    ],
)
def test_numpy_integers_and_generators(task, make, generator):
    X, y = numeric(task)
    first, second = (make(random_state=generator(4)).fit(X, y) for _ in range(2))
    method = "predict" if hasattr(first, "predict") else "transform"
    np.testing.assert_array_equal(getattr(first, method)(X), getattr(second, method)(X))
    assert isinstance(first.random_state, type(generator()))


@pytest.mark.parametrize("make", [SubspaceEnsembleClassifier, SubspaceSelector])
@pytest.mark.parametrize("bad", [{"random_state": "x"}, {"random_state": -ONE}, {"k": ONE - 1}])
def test_bad_values_are_still_named(make, bad):
    with pytest.raises(UserError, match="Bad value"):
        make(**bad).fit(*numeric())


def test_a_named_search_loads_without_its_database(tmp_path):
    X, y = numeric()
    search = quick_search(name="moved", n_trials=2)
    pickled = pickle.dumps(search.fit(X, y))
    assert b"optuna.db" not in pickled
    shutil.rmtree(tmp_path / "mlruns")
    loaded = pickle.loads(pickled)
    assert loaded.study_.best_value == search.best_score_
    assert loaded.study_.study_name == "moved"
    np.testing.assert_array_equal(loaded.predict(X), search.predict(X))


def test_passwords_are_neither_pickled_nor_shown():
    urls = {
        "storage": "postgresql://ann:hunter2@db.invalid/studies",
        "tracking_uri": "https://ann:hunter2@mlflow.invalid",
    }
    for search in (quick_search(**urls), quick_search().set_params(**urls)):
        search = clone(search)
        assert urls.items() <= search.get_params().items()
        pipeline = make_pipeline(search)
        assert "hunter2" not in f"{search!r} {pipeline!r} {estimator_html_repr(pipeline)}"
        search.fit(*numeric())  # Without a name, it connects to neither.
        assert b"hunter2" not in pickle.dumps(search)
        assert pickle.loads(pickle.dumps(search)).storage == "postgresql://ann@db.invalid/studies"
