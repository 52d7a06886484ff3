"""Some rows of a table in the form that both feature lists are tested in."""

import numpy as np
import pandas as pd

from subspacer.data.table import Table
from subspacer.screening.null import TREND_TERMS, Rows
from subspacer.screening.terms import Terms, category_terms, normal_scores, numeric_terms


class Screened:
    """`targets` has a row per contrast of the target, and `ranked` the same as normal scores."""

    def __init__(self, table: Table, rows: np.ndarray, seed: int) -> None:
        self.table, self.positions = table, rows
        groups = None if table.groups is None else pd.factorize(table.groups[rows])[0]
        contrasts = table.target.contrasts(table.y[rows]).T.astype(float)
        contrasts = contrasts[np.ptp(contrasts, axis=1) > 0]
        contrasts = contrasts - contrasts.mean(axis=1, keepdims=True)
        contrasts /= abs(contrasts).max(axis=1, keepdims=True)
        self.rows = Rows(table.weights_at(rows), groups)
        if table.times is not None and len(rows) > 2 * TREND_TERMS:  # The table is in time order.
            self.rows = self.rows.in_time(contrasts, normal_scores(contrasts))
        self.targets = self.rows.standardised(contrasts)
        self.ranked = self.rows.standardised(normal_scores(contrasts))
        # Each class's indicator follows from the others', so together they count for one less.
        self.freedom = int(np.linalg.matrix_rank(self.targets @ self.targets.T, rtol=1e-6))
        self.variances = contrasts.var(axis=1)
        unit = np.arange(len(rows)) if groups is None else groups
        self._unit = np.random.default_rng(seed).permutation(unit.max() + 1)[unit]

    def terms(self, columns: np.ndarray) -> Terms:
        """Every term of these columns, not yet prepared."""
        values = self.table.cells(self.positions, columns).T
        categorical = self.table.kinds[columns] == "categorical"
        parts = [*numeric_terms(values[~categorical], columns[~categorical])]
        for codes, column in zip(values[categorical], columns[categorical], strict=True):
            parts += category_terms(codes, column, self.ranked, self._unit)
        return Terms.joined(parts)
