"""Votings that give each member a weight."""

import numpy as np

from subspacer.errors import UserError
from subspacer.records import Combiner
from subspacer.voting import VOTINGS, Ballots


@VOTINGS.add(only="classification", learns=False, labels_only=True)
def hard(ballots: Ballots) -> Combiner:
    """The majority's label. A tie goes to the first class in sorted order."""
    return Combiner((1.0,) * len(ballots.outputs), hard=True)


@VOTINGS.add(learns=False)
def soft(ballots: Ballots) -> Combiner:
    """The mean probability or value."""
    return Combiner((1.0,) * len(ballots.outputs))


@VOTINGS.add()
def weighted(ballots: Ballots, weights: tuple[float, ...] = ()) -> Combiner:
    """A mean with the given weights, or else with one over each member's squared loss, squared."""
    if weights:
        if len(weights) != len(ballots.outputs):
            raise UserError(f"Got {len(weights)} weights for {len(ballots.outputs)} members.")
        return Combiner(tuple(map(float, weights)))
    errors = ballots.errors()
    loss = np.einsum("ij,ij->i", errors, errors) + 1e-300
    return Combiner(tuple(((loss.min() / loss) ** 2).tolist()))


@VOTINGS.add(sharpens=True)
def greedy(
    ballots: Ballots, steps: int = 25, bags: int = 20, share: float | None = None, most: int = 25
) -> Combiner:
    """Caruana's selection, averaged over bags that each see a random `share` of the members.

    Each step adds the member, repeats allowed, that lowers the squared loss most. That loss is
    smoother than AUC or accuracy, so it overfits less, and it needs only the members' Gram matrix.
    """
    errors = ballots.errors()
    gram, members = errors @ errors.T, len(errors)
    draws = np.random.default_rng(ballots.seed).random((bags, members))
    share = share or (0.3 if len(ballots.y) < 1500 else 0.5)  # Smaller bags overfit less.
    # Among a handful of members a bag would often lack the only good one.
    size = max(round(share * members), min(members, 8)) if bags > 1 else members
    barred = np.where(draws.argsort(axis=1).argsort(axis=1) < size, 0, np.inf) + gram.diagonal()
    counts, overlap = np.zeros((2, bags, members))
    for _ in range(steps):
        picks = (2 * overlap + barred).argmin(axis=1)
        counts[np.arange(bags), picks] += 1
        overlap += gram[picks]
    weights = counts.sum(axis=0) / (steps * bags)
    weights[np.argsort(-weights, kind="stable")[most:]] = 0
    weights[weights < min(0.01, weights.max())] = 0  # Not worth a final fit.
    return Combiner(tuple((weights / weights.sum()).tolist()))
