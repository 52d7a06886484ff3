"""Votings that give each member a weight."""

import numpy as np
from pydantic import NonNegativeFloat

from subspacer.catalogue import Count, Share
from subspacer.errors import UserError
from subspacer.records import Combiner
from subspacer.targets.outputs import OutOfFold
from subspacer.voting import VOTINGS

SLICES = 12  # A bag draws whole slices of rows, so that their Gram matrices serve every bag.


@VOTINGS.add(only="classification", learns=False, labels_only=True)
def hard(held: OutOfFold) -> Combiner:
    """The majority's label. A tie goes to the first class in sorted order."""
    return Combiner((1.0,) * len(held.outputs), hard=True)


@VOTINGS.add(learns=False)
def soft(held: OutOfFold) -> Combiner:
    """The mean probability or value."""
    return Combiner((1.0,) * len(held.outputs))


@VOTINGS.add()
def weighted(held: OutOfFold, weights: tuple[NonNegativeFloat, ...] = ()) -> Combiner:
    """A mean with the given weights, or else with one over each member's squared loss, squared."""
    if weights:
        if len(weights) != len(held.outputs):
            raise UserError(f"Got {len(weights)} weights for {len(held.outputs)} members.")
        return Combiner(tuple(map(float, weights)))
    errors = held.errors()
    loss = np.einsum("ij,ij->i", errors, errors) + 1e-300
    return Combiner(tuple(((loss.min() / loss) ** 2).tolist()))


@VOTINGS.add(
    calibrates_members=True, seconds=lambda size, spec: 3e-3 + 2e-7 * size.cells * size.outputs
)
def greedy(
    held: OutOfFold, steps: Count = 15, bags: Count = 30, share: Share = 0.35, most: Count = 30
) -> Combiner:
    """Caruana's selection, averaged over bags that see half the rows and a `share` of the members.

    Each step adds the member, repeats allowed, that lowers the squared loss most. That loss is
    smoother than AUC or accuracy, so it overfits less, and it needs only the members' Gram matrix.
    For classes, errors are weighted so that it comes close to log loss.
    """
    random, members = np.random.default_rng(held.seed), len(held.outputs)
    errors = held.errors(held.target.error_weights(held.outputs.mean(axis=0)))
    errors = errors.reshape(members, len(held.y), -1)
    slices = (errors[:, start::SLICES] for start in range(SLICES))
    grams = np.array([np.tensordot(part, part, ((1, 2), (1, 2))) for part in slices])

    def drawn(among: int, size: int) -> np.ndarray:
        return random.permuted(np.tile(np.arange(among), (bags, 1)), axis=1) < size

    # Among a handful of members a bag would often lack the only good one.
    size = max(round(share * members), min(members, 8)) if bags > 1 else members
    seen = drawn(SLICES, SLICES // 2 if bags > 1 else SLICES).astype(float)
    alone = np.where(drawn(members, size), seen @ grams.diagonal(0, 1, 2), np.inf)
    counts, overlap = np.zeros((2, bags, members))
    for _ in range(steps):
        picks = (2 * overlap + alone).argmin(axis=1)
        counts[np.arange(bags), picks] += 1
        overlap += np.einsum("bs,sbm->bm", seen, grams[:, picks])
    weights = counts.sum(axis=0) / (steps * bags)
    weights[np.argsort(-weights, kind="stable")[most:]] = 0
    weights[weights < min(0.008, weights.max())] = 0  # Not worth a final fit.
    return Combiner(tuple((weights / weights.sum()).tolist()))
