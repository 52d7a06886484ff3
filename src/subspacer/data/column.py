"""What training learned about one column, which is all that reading new rows needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from subspacer.data import cells, quantities

PERCENT = "percent"


@dataclass(frozen=True)
class Column:
    """
    Attributes
    ----------
    kind
        numeric, categorical, date or ignored.
    source
        The column's label in the user's frame, where that differs from its name.
    style
        The decimal mark or date format that its text was read with.
    dayfirst
        Training's setting of that name, for new dates that `style` does not fit.
    as_category
        Whether it came in pandas' dtype `category`.
    unit
        `PERCENT` for a workbook's percentages, or one of `quantities.CLOCKS` for seconds.
    limits
        Its distinct cells of the form `<1.15` or `>20`.
    annotation
        What the file says of it beside its name, such as a gene symbol.
    """

    name: str
    kind: str = "numeric"
    missing: int = 0
    reason: str = ""
    source: Any = None
    levels: Sequence[str] = ()
    style: str | None = None
    dayfirst: bool | None = None
    as_category: bool = False
    unit: str = ""
    limits: Sequence[str] = ()
    annotation: str = ""

    @property
    def label(self) -> Any:
        """What the user's frame called it. JSON stores a tuple as a list."""
        source = tuple(self.source) if isinstance(self.source, list) else self.source
        return self.name if source is None else source

    @property
    def gap_text(self) -> str:
        """pandas reads the category `None` as missing. If training had no gaps, a gap is that."""
        return "" if self.missing else "None"

    @property
    def censored_values(self) -> dict[str, list[float]]:
        """The values that stand for its limits, under "below" and "above"."""
        sides: dict[str, list[float]] = {}
        for text in self.limits:
            side = "below" if quantities.SIDES[text[0]] < 0 else "above"
            sides.setdefault(side, []).append(quantities.as_limit(text, self.style or "."))
        return sides

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Column:
        """JSON has lists for tuples, and a table's digest tells the two apart."""
        tuples = {name: tuple(stored.get(name, ())) for name in ("levels", "limits")}
        return cls(**{**stored, **tuples})

    def to_json(self) -> dict[str, Any]:
        """Only what differs from the defaults, since there may be 50,000 columns."""
        own = vars(self)
        return {name: own[name] for name, default in _DEFAULTS if own[name] != default}

    @cached_property
    def codes(self) -> dict[Any, int]:
        """Each level's code, under every value that another reader may have made of its text."""
        codes: dict[Any, int] = {level: code for code, level in enumerate(self.levels)}
        for level, code in list(codes.items()):
            word, number = level.lower(), cells.as_number(level)
            exact = not (np.isnan(number) or cells.is_too_long_for_float(level))
            forms: list[Any] = [number, cells.as_text(number)] if exact else []
            if word in cells.YES_NO_WORDS:
                forms += [word, *([cells.TRUTH[word]] if word in cells.TRUTH else [])]
            forms.append(level.removesuffix(" 00:00:00"))  # As pandas writes whole days to a file.
            for form in forms:
                codes.setdefault(form, code)
        return codes


_DEFAULTS = [(field.name, field.default) for field in fields(Column)]
