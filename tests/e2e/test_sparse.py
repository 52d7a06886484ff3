import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from subspacer import SubspaceEnsembleClassifier, SubspaceSearchClassifier
from subspacer.data import sparse_tables
from subspacer.errors import UserError
from subspacer.study.folder import ROOT, StudyFolder
from subspacer.study.result import StudyResult


def words(rows, width, seed=0):
    """Counts in which the first three columns are commoner in class 1."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    noise = sparse.random_array((rows, width - 3), density=20 / width, rng=random).ceil()
    signal = random.poisson(0.05 + 0.6 * y[:, None], (rows, 3))
    return sparse.hstack([signal, noise], format="csr"), y


def test_a_large_sparse_table_is_searched_stored_and_exported_without_a_dense_copy(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    X, y = words(6000, 20_000)
    search = SubspaceSearchClassifier(n_trials=2, n_jobs=1, name="words").fit(X[:5000], y[:5000])
    assert {entry["feature"] for entry in search.signature_} == {"x0", "x1", "x2"}
    assert search.feature_table_["direction"][0] == "higher: more often 1"
    assert set(search.panel_["features"]) >= {"x0", "x1", "x2"}
    assert roc_auc_score(y[5000:], search.panel_estimator_.predict_proba(X[5000:])[:, 1]) > 0.8
    model = pickle.loads(pickle.dumps(search.best_estimator_))
    tracemalloc.start()
    chances = model.predict_proba(X)
    assert tracemalloc.get_traced_memory()[1] < 50e6  # A dense copy has 960 MB.
    tracemalloc.stop()
    assert chances == pytest.approx(search.predict_proba(X))
    assert chances[:5] == pytest.approx(search.predict_proba(X[:5].toarray()))
    stored = StudyResult.load(StudyFolder(ROOT.resolve(), "words")).problem.table
    assert sparse.issparse(stored.values) and stored.values.sum() == X[:5000].sum()


@pytest.mark.parametrize("transform", ["none", "log", "share(log=true)", "tfidf", "clr"])
def test_sparse_and_dense_forms_of_a_table_give_one_model(transform, monkeypatch):
    X, y = words(1000, 1200)
    names = [f"w{n}" for n in range(X.shape[1])]

    def fitted(table):
        models = ["linear", "lda", "extra_trees(trees=3)", "tree(depth=2)"]
        model = SubspaceEnsembleClassifier(k=[5, 300], model=models, transforms=transform)
        return model.fit(table, y)

    expected = fitted(X.toarray()).predict_proba(X.toarray())
    monkeypatch.setattr(sparse_tables, "MOST_DENSE_CELLS", 0)
    monkeypatch.setattr("subspacer.data.frames.MOST_DENSE_CELLS", 0)
    X.indices, X.indptr = X.indices.astype("i8"), X.indptr.astype("i8")
    assert fitted(X).predict_proba(X) == pytest.approx(expected)
    named = fitted(frame := pd.DataFrame.sparse.from_spmatrix(X, columns=names))
    assert named.members_[0]["features"][0] in names[:3]
    assert named.predict_proba(frame[names[::-1]]) == pytest.approx(expected)
    assert named.predict_proba(X) == pytest.approx(expected)


def test_text_beside_a_large_sparse_table_is_named(monkeypatch):
    monkeypatch.setattr(sparse_tables, "MOST_DENSE_CELLS", 0)
    monkeypatch.setattr("subspacer.data.frames.MOST_DENSE_CELLS", 0)
    X, y = words(60, 300)
    frame = pd.DataFrame.sparse.from_spmatrix(X).assign(site=["a", "b"] * 30)
    with pytest.raises(UserError, match="numbers without gaps, which site is not"):
        SubspaceEnsembleClassifier().fit(frame, y)
