"""One HTML file that holds everything it needs, Plotly's script included."""

from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from subspacer.errors import readable
from subspacer.files import write_text
from subspacer.records import Trial
from subspacer.report import figures
from subspacer.report.panel import panel_figures
from subspacer.report.performance import MEASURE_NAMES, net_benefit_figures
from subspacer.schema import Summary

SHOWN_FEATURES = 40


def write_page(path: Path, template: str, values: Mapping[str, Any]) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("subspacer.report", "."), autoescape=True
    )
    environment.filters["number"] = lambda value, *digits: (
        "" if value is None else readable(value, *digits)
    )
    environment.globals["measure_names"] = MEASURE_NAMES
    script = resources.files("plotly") / "package_data" / "plotly.min.js"
    page = environment.get_template(template).render(
        values, plotly=script.read_text(encoding="utf-8")
    )
    write_text(path, page)


def write_report(
    path: Path, summary: Summary, trials: Sequence[Trial], plots: Mapping[str, Any]
) -> None:
    values = dict(
        summary,
        feature_rows=summary.feature_table[:SHOWN_FEATURES],
        feature_map=figures.feature_map(summary),
        search_figures=list(figures.search_figures(summary, trials)),
        prediction_figures=[
            *figures.prediction_figures(plots),
            *net_benefit_figures(summary.performance),
        ],
        panel_figures=panel_figures(summary),
        winner=summary.best and trials[summary.best.trial],
        honest_plots=plots.get("honest"),
    )
    write_page(path, "report.html.jinja", values)
