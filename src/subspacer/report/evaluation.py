"""The page for a model on an outside table."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from subspacer.errors import readable
from subspacer.evidence.external import ExternalValidation
from subspacer.evidence.shift import SMALLEST_SHIFT
from subspacer.export.checks import as_date
from subspacer.records import Shift
from subspacer.report.page import write_page
from subspacer.report.performance import net_benefit_figures, performance_table
from subspacer.report.predictions import prediction_figures
from subspacer.report.scores import Scale
from subspacer.report.tables import Cell, Column, Table

SHIFT_HEADINGS = ("column", "what moved", "in the study", "here", "size", "in the model")


def shift_cells(shift: Shift) -> list[str]:
    """A row under `SHIFT_HEADINGS`."""
    forms: dict[str, tuple[str, Callable[[float], str]]] = {
        "mean": ("mean", readable),
        "date": ("mean date", as_date),
        "gaps": ("share missing or unknown", "{:.0%}".format),
        "level": (f"share of {shift.level}", "{:.0%}".format),
    }
    what, shown = forms[shift.kind]
    values = shown(shift.training), shown(shift.outside), f"{shift.size:+.2f}"
    return [shift.feature, what, *values, "yes" if shift.in_model else "no"]


def _shift_table(shifts: Sequence[Shift]) -> Table:
    name, what, before, after, size, used = (heading.capitalize() for heading in SHIFT_HEADINGS)
    meaning = "The standardised difference, here minus the study. 0.5 is moderate and 0.8 is large."
    columns = [
        *(Column(heading, kind="name") for heading in (name, what)),
        *(Column(heading, kind="number") for heading in (before, after)),
        Column(size, meaning, "number"),
        Column(used),
    ]
    rows = [
        list(
            map(
                Cell, shift_cells(s), (None, None, s.training, s.outside, s.size, None), strict=True
            )
        )
        for s in shifts
    ]
    return Table("shifted", "columns", columns, rows)


def write_evaluation(path: Path, found: ExternalValidation, plots: Mapping[str, Any]) -> None:
    values = dict(
        found,
        name=f"{Path(found.model).name} on {Path(found.data).name}",
        figures=[*prediction_figures(plots), *net_benefit_figures(found.performance)],
        scale=Scale.of(found.scoring),
        measures=performance_table(found.performance),
        shifts=_shift_table(found.shifted),
        smallest_shift=SMALLEST_SHIFT,
    )
    write_page(path, "evaluation.html.jinja", values)
