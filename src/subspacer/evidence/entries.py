"""From posterior draws to the signature's entries: columns of which at least one is needed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subspacer.data.table import Table
from subspacer.sampling import sample_rows
from subspacer.schema import SignatureEntry
from subspacer.screening.gibbs import Draws
from subspacer.screening.null import Rows
from subspacer.screening.terms import normal_scores

SURE, LEAST_LIKELY, LEAST_LEAD = 0.95, 0.5, 0.05
# A stand-in is correlated with the lead, and makes the entry so much likelier to be true.
LEAST_CORRELATION, LEAST_GAIN = 0.5, 0.02
FEW_COLUMNS, MOST_COLUMNS, MOST_IN_BAND, BAND_CORRELATION = 3, 10, 60, 0.95
MOST_RIVALS, CORRELATED_ROWS = 100, 2000


@dataclass(frozen=True)
class Entry:
    """`columns` begin with the likeliest. `chance` is that of at least one being needed."""

    columns: list[int]
    chance: float


class Posterior:
    def __init__(self, table: Table, chains: Sequence[Draws]) -> None:
        self.table, self._chains = table, chains
        self._subsets = [subset for chain in chains for subset in chain.subsets]
        # Chains count equally, although one with fewer terms makes more draws.
        self._shares = np.array(
            [1 / len(chain.subsets) / len(chains) for chain in chains for _ in chain.subsets]
        )
        self._rows = sample_rows(table.target.strata(table.y), CORRELATED_ROWS)[0]
        chances = Counter[int]()
        for subset, share in zip(self._subsets, self._shares, strict=True):
            chances.update(dict.fromkeys(subset, share))
        self.chances = np.zeros(len(table.columns))
        self.chances[list(chances)] = list(chances.values())

    def entries(self, fdr: float) -> list[Entry]:
        """The longest list whose expected share of false entries is within `fdr`.

        Entries of a few columns are preferred. Larger ones are made where those are not enough.
        """
        listed: list[Entry] = []
        for most in (FEW_COLUMNS, MOST_COLUMNS):
            taken = {column for entry in listed for column in entry.columns}
            for entry in sorted(self._candidates(taken, most), key=lambda e: -e.chance):
                false = sum(1 - one.chance for one in [*listed, entry])
                # Sure entries must not carry a doubtful one along.
                least = max(LEAST_LIKELY, 1 - (3 if most == FEW_COLUMNS else 2) * fdr)
                if entry.chance >= least and false <= fdr * (len(listed) + 1):
                    listed.append(entry)
        return sorted(listed, key=lambda entry: -entry.chance)

    def _candidates(self, taken: set[int], most: int) -> list[Entry]:
        found, taken = [], set(taken)
        for lead in np.argsort(-self.chances, kind="stable").tolist():
            if self.chances[lead] < LEAST_LEAD:
                break
            if lead not in taken and (entry := self._around(lead, taken, most)).chance > 0.3:
                found.append(entry)
                taken.update(entry.columns)
        return found

    def _around(self, lead: int, taken: set[int], most: int) -> Entry:
        columns, covered = [lead], self._holding(lead)
        if self._shares @ covered < SURE:
            for rival, correlation in self._rivals(lead, taken):
                close = correlation >= BAND_CORRELATION and most > FEW_COLUMNS
                if self._shares @ covered >= SURE:
                    break
                if len(columns) >= (MOST_IN_BAND if close else most):
                    continue
                wider = covered | self._holding(rival)
                if self._shares @ (wider & ~covered) >= LEAST_GAIN / (4 if close else 1):
                    columns, covered = [*columns, rival], wider
        return Entry(columns, min(float(self._shares @ covered), 1.0))

    def _holding(self, column: int) -> np.ndarray:
        return np.array([column in subset for subset in self._subsets])

    def _rivals(self, lead: int, taken: set[int]) -> list[tuple[int, float]]:
        """The columns that could most often replace the lead, each with its correlation."""
        swaps = np.zeros(len(self.chances))
        for chain in self._chains:
            some = chain.swaps.get(lead, swaps[:0])
            swaps[: len(some)] += some
        rivals = np.argsort(-swaps, kind="stable")[:MOST_RIVALS]
        rivals = rivals[(swaps[rivals] > 0) & (self.chances[rivals] > 0)]
        pairs = zip(rivals.tolist(), self._correlations(lead, rivals).tolist(), strict=True)
        return [pair for pair in pairs if pair[0] not in taken and pair[1] >= LEAST_CORRELATION]

    def _correlations(self, column: int, others: np.ndarray) -> np.ndarray:
        """Of ranks. A category's codes have no order, so it is let pass."""
        both = np.append(column, others)
        values = np.nan_to_num(self.table.cells(self._rows, both).T, nan=np.inf)
        scores, nominal = Rows().standardised(normal_scores(values)), self.table.kinds[both]
        sizes, nominal = abs(scores[1:] @ scores[0]) / len(self._rows), nominal == "categorical"
        return np.where(nominal[0] | nominal[1:], LEAST_CORRELATION, sizes)

    def described(self, entry: Entry) -> SignatureEntry:
        feature, *stand_ins = self.table.named(entry.columns)
        return SignatureEntry(feature, stand_ins, entry.chance, self._band(entry.columns))

    def _band(self, columns: list[int]) -> list[str] | None:
        """The first and last column, if they are numbered and all between them move as one."""
        order = np.array(self.table.file_order or range(len(self.chances)))
        places = np.flatnonzero(np.isin(order, columns))
        between = order[places[0] : places[-1] + 1]
        numbered = all(re.search(r"\d", name) for name in self.table.named(columns))
        if not (numbered and 1 < len(between) <= 10 * len(columns)):
            return None
        alike = self._correlations(columns[0], between).min() >= 0.9
        return self.table.named([between[0], between[-1]]) if alike else None
