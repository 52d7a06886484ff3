"""Votings: each learns a `Combiner` from the members' out-of-fold outputs."""

from dataclasses import dataclass, replace

import numpy as np

from subspacer.catalogue import Catalogue, Method
from subspacer.task import UNBOUNDED, Task


@dataclass(frozen=True)
class Ballots:
    """Members' outputs on rows that they were not trained on.

    Attributes
    ----------
    outputs
        Shaped (members, rows, classes or 1).
    folds
        The fold that each row was held out in.
    columns
        Encoded table columns, for a meta-model that has them passed through.
    bounds
        What the combined predictions are kept within.
    """

    task: Task
    outputs: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    folds: np.ndarray
    seed: int
    columns: np.ndarray | None = None
    bounds: tuple[float, float] = UNBOUNDED

    def at(self, rows: np.ndarray | slice) -> "Ballots":
        return replace(
            self,
            outputs=self.outputs[:, rows],
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            folds=self.folds[rows],
            columns=None if self.columns is None else self.columns[rows],
        )

    @property
    def shares(self) -> np.ndarray:
        """Row weights that sum to 1."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return weights / weights.sum()

    def errors(self) -> np.ndarray:
        """One row per member, whose squared length is its Brier score or mean squared error."""
        errors = self.outputs - self.task.ideal(self.y)
        if self.task.binary:
            errors = errors[:, :, 1:]
        return (errors * np.sqrt(self.shares)[:, None]).reshape(len(errors), -1)


@dataclass(frozen=True)
class MemberTraits:
    """
    Attributes
    ----------
    margins
        Marks the members whose outputs are not probabilities to be taken at their word.
    balanced
        Whether any learned from reweighted classes, which shifts its probabilities.
    """

    margins: np.ndarray
    balanced: bool = False


@dataclass(frozen=True, kw_only=True)
class Voting(Method):
    """
    Attributes
    ----------
    learns
        Whether it needs out-of-fold outputs.
    labels_only
        Whether it gives no probabilities.
    sharpens
        Whether it calibrates every member first, and not just those that give margins.
    """

    learns: bool = True
    labels_only: bool = False
    sharpens: bool = False

    def objection(self, task: Task) -> str:
        if self.labels_only and task.classes and task.reads != "labels":
            return (
                f"gives no probabilities, which {task.scoring} needs. "
                "Use `soft`, or a scoring such as accuracy"
            )
        return super().objection(task)


VOTINGS = Catalogue("voting", Voting, __name__, {})
