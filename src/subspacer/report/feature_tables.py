"""The tables of columns: the signature, the evidence, who reads what, and what was not used."""

from collections.abc import Mapping, Sequence
from typing import Any

from subspacer.errors import annotated
from subspacer.report.scores import Scale
from subspacer.report.tables import Cell, Column, Table, count, number, share
from subspacer.schema import MemberSummary, SignatureEntry, Summary

MOST_ROWS = 300
_NAME = Column("Column", kind="name")
_LISTS = {"in_signature": "signature", "in_panel": "panel", "stable": "associated"}
_IN_FILE = "features.csv in the study's folder lists them all."
_IN_JSON = 'The command "subspacer show --json" lists them all.'


def signature_table(signature: Sequence[SignatureEntry], annotations: Mapping[str, str]) -> Table:
    columns = [
        _NAME,
        Column(
            "Stand-ins", "They could take its place: these rows cannot tell them apart.", "name"
        ),
        Column("Probability", "That the column or one of its stand-ins is needed.", "number"),
    ]
    rows = [
        [
            Cell(annotated([e.feature], annotations)[0]),
            Cell(
                f"the band from {' to '.join(e.band)}"
                if e.band
                else ", ".join(annotated(e.stand_ins, annotations))
            ),
            Cell("over 99%", e.probability) if e.probability > 0.99 else share(e.probability),
        ]
        for e in signature
    ]
    return Table("signature", "entries", columns, rows)


def feature_table(summary: Summary, scale: Scale) -> Table:
    found = summary.feature_table
    ranks = [key for key in (found[0] if found else ()) if key.startswith("rank ")]
    selectors = ", ".join(key.removeprefix("rank ") for key in ranks)
    change = "rise" if scale.metric.is_loss else "fall"
    columns = [
        _NAME,
        Column(
            "Lists",
            "Signature: it adds something, given the others. Panel: the smallest good model reads "
            "it. Associated (bold): it is related to the target, taken alone.",
        ),
        Column(
            "q-value",
            "The lowest false discovery rate (the share of false entries to expect in a list) at "
            "which the column counts as associated.",
            "number",
        ),
        Column("Vote share", "The part of the winner's vote that reads it.", "number"),
        Column(
            "Importance",
            f"The {change} in {scale.label} on held-out rows when the column is shuffled. Near or "
            "below 0, the winner does not need it.",
            "number",
        ),
        Column("Ranks", f"Its place on all rows by {selectors}."),
        Column("Boruta", "Whether it beat shuffled copies of the columns."),
        Column("Direction", "Its association with the target, taken alone.", "name"),
        Column("Correlated with", "At 0.8 or more.", "name"),
    ]
    rows = [_feature_row(row, ranks) for row in found]
    if summary.annotations:
        columns.insert(1, Column("Annotation", kind="name"))
        for cells, row in zip(rows, found, strict=True):
            cells.insert(1, Cell(row.get("annotation") or ""))
    marked = [n for n, row in enumerate(found) if row.get("stable")]
    return Table("features", "columns", columns, rows, marked, summary.columns, _IN_FILE)


def _feature_row(row: Mapping[str, Any], ranks: Sequence[str]) -> list[Cell]:
    """Studies of earlier releases lack some of the keys."""
    q, places = row.get("q_value"), [row[key] for key in ranks]
    return [
        Cell(row["feature"]),
        Cell(", ".join(name for key, name in _LISTS.items() if row.get(key))),
        Cell("" if q is None else "<0.001" if q < 0.001 else f"{q:.3f}", q),
        share(row["vote_share"]),
        number(row.get("importance"), 2),
        Cell(", ".join(map(str, places)), min(places, default=None)),
        *(Cell(row.get(key) or "") for key in ("boruta", "direction", "stand_ins")),
    ]


def reader_table(summary: Summary, members: Sequence[MemberSummary]) -> Table:
    """Which member reads which column, the best supported column first."""
    read, subsets = set(summary.features), [set(member.features) for member in members]
    ranked = [row["feature"] for row in summary.feature_table if row["feature"] in read]
    rows = []
    for name in list(dict.fromkeys([*ranked, *summary.features]))[:MOST_ROWS]:
        marks = [name in subset for subset in subsets]
        rows.append(
            [
                Cell(annotated([name], summary.annotations)[0]),
                Cell(count(sum(marks)).text, sum(marks), marks),
            ]
        )
    meaning = f"A box for each member, from 1 to {len(members)}, filled if it reads the column."
    columns = [_NAME, Column("Read by", meaning)]
    return Table("readers", "columns", columns, rows, total=len(read), rest=_IN_JSON)


def unused_table(reasons: Mapping[str, str]) -> Table:
    rows = [[Cell(name), Cell(reason)] for name, reason in list(reasons.items())[:MOST_ROWS]]
    columns = [_NAME, Column("Reason", kind="name")]
    return Table("unused", "columns", columns, rows, total=len(reasons), rest=_IN_JSON)
