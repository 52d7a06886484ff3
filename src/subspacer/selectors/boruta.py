"""Boruta, on the package of that name."""

import numpy as np
from sklearn import ensemble

from subspacer.catalogue import Count, Inner, Share
from subspacer.sample import Sample
from subspacer.selectors import SELECTORS, Scores, in_order
from subspacer.selectors.filters import explained_share


@SELECTORS.add(
    scale="auto",
    most_columns=300,
    most_rows=3000,
    seconds=lambda size, spec: spec.get("iterations", 30) * (0.05 + 4e-6 * size.cells),
)
def boruta(
    sample: Sample,
    estimator: Inner | None = None,
    iterations: Count = 30,
    trees: Count = 60,
    alpha: Share = 0.05,
) -> Scores:
    """Keep the columns that beat shuffled copies. The default model is a forest of depth 5."""
    from boruta import BorutaPy

    forest = sample.pick(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor)
    model = sample.build(estimator) if estimator else forest(max_depth=5)
    model = getattr(model, "plain", model)  # The package sets the forest's own parameters.
    search = BorutaPy(model, trees, alpha=alpha, max_iter=iterations, random_state=sample.seed)
    # The package takes no weights. Repeated rows would favour real columns over their shadows,
    # so rows are thinned instead.
    chance = sample.shares / np.quantile(sample.shares, 0.9)
    rows = np.random.default_rng(sample.seed).random(len(chance)) < chance
    search.fit(sample.X[rows], sample.y[rows])
    order = np.lexsort((-explained_share(sample), search.ranking_))
    return Scores(in_order(order, np.zeros(len(order))), search.support_, search.support_weak_)
