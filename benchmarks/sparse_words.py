"""A study of 20,000 texts by 100,000 terms, beside TF-IDF with logistic regression.

The texts are the code of functions in this environment's packages, without their docstrings, and
the terms are words and pairs of words. The target is whether a function had a docstring. 5,000
more are held out.
"""

import argparse
import ast
import os
import random
import sysconfig
import tempfile
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from subspacer import SubspaceSearchClassifier

ROWS, HELD_OUT, WORDS, PER_FILE = 20_000, 5000, 100_000, 8


def functions():
    files = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    random.Random(0).shuffle(files)
    for file in files:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(file.read_bytes())
        except SyntaxError:
            continue
        found = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        for node in [node for node in found if len(node.body) > 2][:PER_FILE]:
            documented = ast.get_docstring(node) is not None
            yield "\n".join(map(ast.unparse, node.body[documented:])), documented


def table(kept):
    if not kept.exists():
        pairs = zip(range(ROWS + HELD_OUT), functions(), strict=False)
        texts, y = zip(*(pair for _, pair in pairs), strict=True)
        counter = CountVectorizer(ngram_range=(1, 2), max_features=WORDS).fit(texts[:ROWS])
        sparse.save_npz(kept, sparse.hstack([np.array(y)[:, None], counter.transform(texts)]))
    both = sparse.load_npz(kept).tocsr()
    both = both[np.random.default_rng(0).permutation(both.shape[0])]
    return both[:, 1:], both[:, 0].toarray().ravel()


def watch_memory(peak):
    """Of this process and its workers together. Shared pages count once."""
    me = psutil.Process()
    while True:
        try:
            peak.append(sum(p.memory_full_info().pss for p in [me, *me.children(recursive=True)]))
        except psutil.Error:
            continue
        time.sleep(0.5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir(), "words.npz"))
    options = parser.parse_args()
    X, y = table(options.keep)
    train, test, peak = slice(ROWS), slice(ROWS, None), []
    print(f"{X[train].shape}, {X[train].nnz:,} filled cells; {X[test].shape[0]:,} rows held out")
    plain = make_pipeline(TfidfTransformer(sublinear_tf=True), LogisticRegression(max_iter=300))
    models = {
        "Subspacer": SubspaceSearchClassifier(
            time_budget=options.seconds, n_jobs=options.cores, name="words"
        ),
        "TF-IDF, logistic": plain,
        "the same, tuned": GridSearchCV(
            plain,
            {"logisticregression__alpha": [1, 1 / 3, 1 / 10, 1 / 30]},
            scoring="roc_auc",
            cv=3,
        ),
    }
    threading.Thread(target=watch_memory, args=(peak,), daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, model in models.items():
            start, seen = time.monotonic(), len(peak)
            model.fit(X[train], y[train])
            fitted = time.monotonic()
            loss = 1 - roc_auc_score(y[test], model.predict_proba(X[test])[:, 1])
            print(
                f"{name}: 1 - AUC {loss:.4f}, fit {fitted - start:.1f} s, predict "
                f"{time.monotonic() - fitted:.2f} s, {max(peak[seen - 1 :]) / 1e9:.2f} GB"
            )
    print(*models["Subspacer"].summary_["verdict"], sep="\n")


if __name__ == "__main__":
    main()
