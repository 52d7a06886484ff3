"""The plots of the search: its trials in order, and their scores by size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from subspacer.records import Trial
from subspacer.report.figures import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    Figure,
    Trace,
    axes,
    dot_trace,
    hover_text,
    line_trace,
    log_axis,
    padded,
    star_trace,
)
from subspacer.report.scores import Scale
from subspacer.schema import Summary

MOST_SELECTORS = 6


def trial_figures(summary: Summary, trials: Sequence[Trial], winner: Trial) -> Iterator[Figure]:
    scale, done = Scale.of(summary.scoring), [t for t in trials if t.score is not None]
    unscored = len(trials) - len(done)
    yield _by(
        "number",
        done,
        winner,
        scale,
        "History",
        "Each complete trial's cross-validation score."
        + f" {unscored:,} more stopped early or failed." * (unscored > 0),
    )
    if not (summary.panel and summary.panel.curve):
        yield _by(
            "n_features",
            done,
            winner,
            scale,
            "Score against columns",
            "Each complete trial's cross-validation score, by the number of columns that it reads. "
            "The best of many trials is optimistic.",
        )
    yield from _score_by_k(done, summary.columns, scale)


def _by(
    field: str, done: Sequence[Trial], winner: Trial, scale: Scale, title: str, caption: str
) -> Figure:
    """Scores against a field of the trials, with the best score up to each of its values."""
    done = sorted(done, key=lambda trial: (getattr(trial, field), -_score(trial)))
    places, scores = [getattr(trial, field) for trial in done], [_score(trial) for trial in done]
    floor = min(_floor(scores), _score(winner))

    def about(trial: Trial) -> str:
        heading = f"Trial {trial.number}: {scale.label} {scale.text(trial.score)}"
        return f"{heading}<br>{hover_text(trial.description)}"

    groups = defaultdict[tuple[str, str], list[Trial]](list)
    for trial in done:
        kind = ("ensemble", BLUE) if trial.members[1:] else ("single model", PALETTE[2])
        groups[("worse than the axis shows", GREY) if _score(trial) < floor else kind].append(trial)
    dots = [
        dot_trace(
            [getattr(trial, field) for trial in group],
            [scale.value(max(floor, _score(trial))) for trial in group],
            name,
            colour,
            text=[about(trial) for trial in group],
            hoverinfo="text",
        )
        for (name, colour), group in sorted(groups.items())
    ]
    best = [scale.value(max(floor, score)) for score in accumulate(scores, max)]
    in_order = field == "number"
    name = "best so far" if in_order else "best with this many or fewer"
    front = line_trace(places, best, name, ORANGE, shape="hv", width=1.5) | {"hoverinfo": "skip"}
    star = star_trace(
        getattr(winner, field),
        scale.value(_score(winner)),
        f"winner (trial {winner.number})",
        text=[about(winner)],
        hoverinfo="text",
    )
    whole_numbers = {"tickformat": "d", "nticks": min(7, places[-1] - places[0] + 2)}
    return Figure(
        title,
        caption,
        [*dots, front, star],
        axes(
            "trial" if in_order else "columns",
            scale.axis,
            whole_numbers if in_order else log_axis(places),
            {"range": padded([scale.value(floor), scale.value(max(scores))])},
        ),
    )


def _score(trial: Trial) -> float:
    return trial.score or 0.0


def _floor(scores: Sequence[float]) -> float:
    """The worst score that an axis shows, so that a few terrible trials cannot flatten the rest."""
    low = float(np.percentile(scores, 15, method="higher")) if len(scores) > 5 else min(scores)
    return max(min(scores), low - (max(scores) - low)) if low < max(scores) else min(scores)


def _score_by_k(done: Sequence[Trial], width: int, scale: Scale) -> Iterator[Figure]:
    best: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for chosen in (c for trial in done for c in trial.members if c.score is not None):
        k = width if chosen.columns is None else len(chosen.columns)
        curve = best["all columns" if chosen.columns is None else chosen.member.selector.name]
        curve[k] = max(curve.get(k, -np.inf), chosen.score or 0.0)
    if not (leading := sorted(best, key=lambda name: -len(best[name]))[:MOST_SELECTORS]):
        return
    curves: list[Trace] = []
    for name, colour in zip(leading, PALETTE, strict=False):
        ks = sorted(best[name])
        values = [scale.value(best[name][k]) for k in ks]
        curves.append(dot_trace(ks, values, name, colour, mode="lines+markers"))
    scores = [score for name in leading for score in best[name].values()]
    floor = _floor(scores)
    yield Figure(
        "Score against k",
        "The best single member at each k, the number of top-ranked columns that it reads."
        + f" These are the {len(leading)} most tried selectors." * (len(best) > len(leading))
        + " The worst scores lie outside the plot." * (floor > min(scores)),
        curves,
        axes(
            "k",
            scale.axis,
            log_axis([k for name in leading for k in best[name]]),
            {"range": padded([scale.value(floor), scale.value(max(scores))])},
        ),
    )
