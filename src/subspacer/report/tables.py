"""What a table on a page is made of. The page's script sorts and searches it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from subspacer.errors import readable


@dataclass(frozen=True)
class Cell:
    """It sorts by `key`, or else by its text. `marks` draws a strip of filled and empty boxes."""

    text: str
    key: float | None = None
    marks: Sequence[bool] = ()


@dataclass(frozen=True)
class Column:
    """`meaning` is printed below the table. A `name` is users' text, which may break anywhere."""

    heading: str
    meaning: str = ""
    kind: Literal["words", "name", "number"] = "words"


@dataclass(frozen=True)
class Table:
    """`things` is what the rows are, in the plural. `marked` are the positions of bold rows.

    If the page holds only the first of `total` rows, `rest` says where to find the others.
    """

    id: str
    things: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    marked: Sequence[int] = ()
    total: int = 0
    rest: str = ""
    note: str = ""
    terms: Mapping[str, str] = field(default_factory=dict)

    @property
    def filled(self) -> list[int]:
        """The positions of the columns that are worth showing, since they hold something."""
        return [n for n in range(len(self.columns)) if any(row[n].text for row in self.rows)]

    @property
    def glossary(self) -> dict[str, str]:
        shown = (self.columns[n] for n in self.filled)
        return {column.heading: column.meaning for column in shown if column.meaning} | {
            **self.terms
        }


def number(value: float | None, digits: int = 4) -> Cell:
    return Cell("" if value is None else readable(value, digits), value)


def count(value: int) -> Cell:
    return Cell(f"{value:,}", value)


def share(value: float) -> Cell:
    return Cell("<1%" if 0 < value < 0.005 else f"{value:.0%}", value)
