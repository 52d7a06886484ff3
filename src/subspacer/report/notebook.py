"""Fitted estimators as a notebook shows them: a few kilobytes of HTML, without scripts."""

from collections.abc import Mapping, Sequence
from typing import Any

from subspacer.report.page import render
from subspacer.report.scores import Scale
from subspacer.report.trial_tables import SELECTION_SCORE, is_adjusted
from subspacer.schema import Summary

SHOWN_TRIALS = 5


def search_html(title: str, summary: Summary) -> str:
    leaders = summary.leaderboard[:SHOWN_TRIALS]
    values = dict(
        summary,
        title=title,
        scale=Scale.of(summary.scoring),
        leaders=leaders,
        on_selection=SELECTION_SCORE if any(map(is_adjusted, leaders)) else "",
    )
    return render("notebook_search.html.jinja", values)


def ensemble_html(
    title: str, members: Sequence[Mapping[str, Any]], features: Sequence[str], voting: str
) -> str:
    values = {"title": title, "members": members, "features": features, "voting": voting}
    return render("notebook_ensemble.html.jinja", values)


def selector_html(title: str, kept: Sequence[str], width: int) -> str:
    """`kept` is best first."""
    return render("notebook_selector.html.jinja", {"title": title, "kept": kept, "width": width})
