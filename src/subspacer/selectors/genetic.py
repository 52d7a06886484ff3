"""Genetic selection, on the package sklearn-genetic, and all that adapts that package."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any

import joblib
import numpy as np
from sklearn.model_selection import cross_val_score

from subspacer.catalogue import Count, Folds, Inner
from subspacer.sample import Sample, weight_argument
from subspacer.selectors import SELECTORS, Scores
from subspacer.selectors.filters import explained_share

_GLOBAL_RANDOM_STATE = threading.Lock()


@cache
def _search_class() -> Any:
    """Version 0.6.0 imports a module and passes a keyword that scikit-learn no longer has."""
    stub = ModuleType("sklearn.utils._joblib")
    vars(stub)["cpu_count"] = joblib.cpu_count
    sys.modules[stub.__name__] = stub
    try:
        from genetic_selection import gscv
    finally:
        del sys.modules[stub.__name__]
    gscv.cross_val_score = lambda fit_params, **rest: cross_val_score(params=fit_params, **rest)
    return gscv.GeneticSelectionCV


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """The package has no seed of its own and draws from both global generators."""
    with _GLOBAL_RANDOM_STATE:
        python_state, numpy_state = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


@SELECTORS.add(
    scale="standard",
    most_columns=100,
    most_rows=2000,
    seconds=lambda size, spec: (
        spec.get("population", 30) * spec.get("generations", 10) * (4e-3 + 5e-6 * size.rows)
    ),
)
def genetic(
    sample: Sample,
    estimator: Inner = "tree",
    cap: Count = 10,
    population: Count = 30,
    generations: Count = 10,
    folds: Folds = 3,
) -> Scores:
    """Evolve subsets of at most `cap` columns. The best one's columns come first."""
    model, width = sample.build(estimator), sample.X.shape[1]
    argument = None if sample.weights is None else weight_argument(model)
    with _seeded(sample.seed):
        search = _search_class()(
            model,
            cv=sample.splits(folds),
            fit_params={argument: sample.weights} if argument else None,
            max_features=min(cap, width),
            n_population=population,
            n_generations=generations,
            mutation_independent_proba=1 / width,
            caching=True,
        )
        # Its crossover and mutation need something to choose from.
        kept = search.fit(sample.X, sample.y).support_ if width > 1 else np.ones(1, dtype=bool)
    return Scores(2 * kept + explained_share(sample), kept)
