"""The page for a model on an outside table."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from subspacer.errors import readable
from subspacer.evidence.external import ExternalValidation
from subspacer.evidence.shift import SMALLEST_SHIFT
from subspacer.export.checks import as_date
from subspacer.records import Shift
from subspacer.report.figures import prediction_figures
from subspacer.report.page import write_page
from subspacer.report.performance import net_benefit_figures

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


def write_evaluation(path: Path, found: ExternalValidation, plots: Mapping[str, Any]) -> None:
    values = dict(
        found,
        name=f"{Path(found.model).name} on {Path(found.data).name}",
        figures=[*prediction_figures(plots), *net_benefit_figures(found.performance)],
        shift_headings=SHIFT_HEADINGS,
        shift_rows=[shift_cells(shift) for shift in found.shifted],
        smallest_shift=SMALLEST_SHIFT,
    )
    write_page(path, "evaluation.html.jinja", values)
