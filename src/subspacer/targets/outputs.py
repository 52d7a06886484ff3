"""Predictions as arrays.

An *output* has one row per table row: the class probabilities, or one column of predicted values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from subspacer.targets.base import Target


@dataclass(frozen=True)
class Predictions:
    """Outputs for the test rows of some folds, one fold after another.

    `labels` are the class codes that were decided on, where those are not just the likeliest.
    """

    output: np.ndarray
    labels: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray | slice) -> Predictions:
        return Predictions(self.output[rows], None if self.labels is None else self.labels[rows])

    @classmethod
    def joined(cls, parts: Sequence[Predictions]) -> Predictions:
        labels = [part.output.argmax(1) if part.labels is None else part.labels for part in parts]
        return cls(np.concatenate([part.output for part in parts]), np.concatenate(labels))


@dataclass(frozen=True)
class OutOfFold:
    """Members' outputs on rows that they were not trained on.

    Attributes
    ----------
    outputs
        Shaped (members, rows, classes or 1).
    folds
        The fold that each row was held out in.
    columns
        Encoded table columns, for a meta-model that has them passed through.
    rows
        The table's row for each entry. Repeated folds hold a row several times.
    """

    target: Target
    outputs: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    folds: np.ndarray
    seed: int
    columns: np.ndarray | None = None
    rows: np.ndarray | None = None

    def at(self, rows: np.ndarray | slice) -> OutOfFold:
        return replace(
            self,
            outputs=self.outputs[:, rows],
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            folds=self.folds[rows],
            columns=None if self.columns is None else self.columns[rows],
            rows=None if self.rows is None else self.rows[rows],
        )

    @property
    def repeats(self) -> float:
        return 1.0 if self.rows is None else len(self.rows) / len(np.unique(self.rows))

    @property
    def shares(self) -> np.ndarray:
        """Row weights that sum to 1."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return weights / weights.sum()

    def errors(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """One row per member, whose squared length is its Brier score or mean squared error."""
        errors = self.target.residuals(self.outputs, self.y) * weights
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
