"""What a table of genes, proteins or microbes says of each beside its id."""

import re
from collections.abc import Sequence

import pandas as pd

from subspacer.data.cells import MISSING, as_text

LONGEST = 60
# The names of columns that tell a reader the most, the best first.
_TELLING = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"symbol|(gene|feature).?names?$|^genes?$",
        r"taxon|lineage|species|(protein|compound|metabolite).?names?$|^(compound|metabolite)$",
        r"descr|title|annotation|product|name",
    )
]


def annotations_in(about: pd.DataFrame, names: Sequence[str]) -> dict[str, str]:
    """For each feature, the cell of the most telling column of `about` that has one."""
    found: dict[str, str] = {}
    for column in dict.fromkeys(c for p in _TELLING for c in about if p.search(str(c))):
        for name, cell in zip(names, about[column].tolist(), strict=True):
            if name not in found and (text := as_text(cell)) not in (*MISSING, "na", "---", name):
                found[name] = _shortened(text.removeprefix(f"{name} ").strip())
    return found


def _shortened(text: str) -> str:
    if text.startswith("(") and text.count("(") == 1 and text.endswith(")"):
        text = text[1:-1]
    if len(text) <= LONGEST:
        return text
    # A lineage ends in its most exact rank.
    return f"...{text[3 - LONGEST :]}" if text.count(";") > 2 else f"{text[: LONGEST - 3]}..."
