"""Forward and backward selection, with the terms and the prior that the signature uses."""

import numpy as np

from subspacer.catalogue import Count, Size
from subspacer.design import Spec
from subspacer.sample import Sample
from subspacer.screening.candidates import sparse_model
from subspacer.screening.null import Rows
from subspacer.screening.terms import Form, Terms, numeric_terms
from subspacer.selectors import SELECTORS, Scores, in_order
from subspacer.selectors.filters import explained_share


def _seconds(size: Size, spec: Spec) -> float:
    columns = size.columns * (6 if spec.get("curves") else 1)
    steps = min(columns, size.rows / 4, 40)
    return 2e-3 + steps * (2e-4 + 1.5e-7 * min(columns, 2000)) + 4e-8 * size.rows * columns


@SELECTORS.add(most_columns=10_000, most_rows=5000, seconds=_seconds)
def stepwise(sample: Sample, curves: bool = False, depth: Count = 24) -> Scores:
    """Least squares with a price on each column. `curves` also tries curved effects and products.

    The natural subset is the likeliest model. Forward selection goes on from it up to `depth`
    terms, and the other columns follow by the F test.
    """
    rows, width = Rows(sample.weights), sample.X.shape[1]
    forms = [*numeric_terms(sample.X.T, np.arange(width), Form.WAVE if curves else Form.STRAIGHT)]
    terms, alone = rows.prepared(Terms.joined(forms)), explained_share(sample)
    if not len(terms):
        return Scores(alone, alone > 0)
    factors = rows.prepared(forms[0][np.argsort(-alone, kind="stable")]) if curves else None
    targets = rows.standardised(sample.targets.T[: max(sample.classes - 1, 1)])
    model = sparse_model(terms, targets, rows, width, factors=factors, rounds=1 + curves)
    likely = model.terms.sources[model.active]
    model.set(sorted(model.active, key=model.weakness))
    model.grow(min(depth, model.most, len(model.active) + len(sample.y) // 10))
    order = dict.fromkeys(model.terms.sources[model.active].ravel().tolist())
    return Scores(in_order(list(order), alone), np.isin(np.arange(width), likely))
