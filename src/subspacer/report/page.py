"""One HTML file that holds everything it needs, Plotly's script included."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from subspacer.errors import listing, readable
from subspacer.files import write_text
from subspacer.records import Trial
from subspacer.report import feature_tables, folds, trial_tables
from subspacer.report.effects import effect_figures
from subspacer.report.panel import hazard_ratio_table, panel_figures
from subspacer.report.performance import net_benefit_figures, performance_table
from subspacer.report.predictions import prediction_figures
from subspacer.report.scores import Scale
from subspacer.report.trials import trial_figures
from subspacer.schema import Summary


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("subspacer.report"), autoescape=True
    )
    environment.filters.update(number=readable, listing=listing, count="{:,}".format)
    return environment


def render(template: str, values: Mapping[str, Any]) -> str:
    return _environment().get_template(template).render(values)


def write_page(path: Path, template: str, values: Mapping[str, Any]) -> None:
    script = resources.files("plotly") / "package_data" / "plotly.min.js"
    write_text(path, render(template, {**values, "plotly": script.read_text(encoding="utf-8")}))


def write_report(
    path: Path, summary: Summary, trials: Sequence[Trial], plots: Mapping[str, Any]
) -> None:
    assert summary.best, "a report needs a winner"
    scale, winner, panel = Scale.of(summary.scoring), trials[summary.best.trial], summary.panel
    fixed = [trials[design.trial] for design in summary.fixed_designs]
    title = "Members against the ensemble"
    figures = {
        "panel": panel_figures(summary),
        "fixed": folds.fixed_design_figures(fixed, scale),
        "effects": effect_figures(summary.what_mattered, scale),
        "members": () if winner in fixed else folds.member_figures(winner, title, scale),
        "predictions": [*prediction_figures(plots), *net_benefit_figures(summary.performance)],
        "trials": trial_figures(summary, trials, winner),
    }
    tables = {
        "panel": panel
        and panel.performance
        and performance_table(panel.performance, "panel-performance"),
        "hazard_ratios": panel and hazard_ratio_table(panel),
        "fixed": trial_tables.fixed_design_table(summary.fixed_designs, scale),
        "signature": feature_tables.signature_table(summary.signature, summary.annotations),
        "features": feature_tables.feature_table(summary, scale),
        "unused": feature_tables.unused_table(summary.ignored),
        "members": trial_tables.member_table(summary.best.members, scale),
        "readers": feature_tables.reader_table(summary, summary.best.members),
        "performance": summary.performance and performance_table(summary.performance),
        "leaderboard": trial_tables.leaderboard_table(trials, winner, scale),
    }
    values = dict(
        summary,
        scale=scale,
        winner=winner,
        figures={section: list(some) for section, some in figures.items()},
        tables=tables,
        honest_plots=plots.get("honest"),
    )
    write_page(path, "report.html.jinja", values)
