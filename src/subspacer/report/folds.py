"""Box plots over the folds: designs beside each other, and members beside their ensemble."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from subspacer.design import NO_TRANSFORM, Member, Spec
from subspacer.records import Trial
from subspacer.report.figures import (
    BLUE,
    ORANGE,
    Figure,
    Trace,
    dot_trace,
    hover_text,
    padded,
    row_axes,
    upright_line,
    wrapped,
)
from subspacer.report.scores import Scale

# More would not fit on a printed page, if their names take three or four lines.
MOST_ROWS, MOST_ROWS_WITH_LONG_NAMES = 20, 12


@dataclass(frozen=True)
class _Row:
    name: str
    score: float | None
    fold_scores: Sequence[float | None]
    colour: str

    @property
    def scores(self) -> list[float]:
        return [score for score in self.fold_scores or [self.score] if score is not None]


def fixed_design_figures(designs: Sequence[Trial], scale: Scale) -> Iterator[Figure]:
    done = [trial for trial in designs if trial.score is not None]
    rows = [_Row(_title(trial), trial.score, trial.fold_scores, ORANGE) for trial in done]
    if done[1:] or (done and not done[0].members[1:]):
        yield from _boxes("All fixed designs", "Each design's score in each fold.", rows, scale)
    for trial in done:
        yield from member_figures(trial, _title(trial), scale)


def member_figures(trial: Trial, title: str, scale: Scale) -> Iterator[Figure]:
    """Nothing for a single model, which would only stand beside itself."""
    if not trial.members[1:]:
        return
    names = member_names([chosen.member for chosen in trial.members])
    rows = [
        _Row(name, chosen.score, chosen.fold_scores, BLUE)
        for name, chosen in zip(names, trial.members, strict=True)
    ]
    caption = (
        "Orange: the ensemble in each fold, with a dotted line at its overall score. Blue: "
        + (
            "each member alone."
            if any(row.fold_scores for row in rows)
            else "each member's overall score alone. Its scores by fold were not stored."
        )
    )
    ensemble = _Row("ensemble", trial.score, trial.fold_scores, ORANGE)
    yield from _boxes(title, caption, rows, scale, ensemble)


def member_names(members: Sequence[Member]) -> list[str]:
    """Selector and k, and as much more as it takes to tell the members apart."""
    models = {member.model for member in members}

    def name(member: Member, word: Callable[[Spec], str]) -> str:
        return (
            f"{word(member.model)} on " * (len(set(map(word, models))) > 1)
            + f"{word(member.selector)}, k={member.k}"
            + f", after {word(member.transform)}" * (member.transform != NO_TRANSFORM)
        )

    short = [name(member, attrgetter("name")) for member in members]
    counts = Counter(short)
    return [s if counts[s] == 1 else name(m, str) for s, m in zip(short, members, strict=True)]


def _title(trial: Trial) -> str:
    return f"Trial {trial.number}: {trial.description.replace('+', ' + ')}"


def _boxes(
    title: str, caption: str, rows: Sequence[_Row], scale: Scale, top: _Row | None = None
) -> Iterator[Figure]:
    """Many rows are split over several plots on one scale, each with `top` as its first row."""
    heading = [top] if top else []
    if not (values := [scale.value(score) for row in [*heading, *rows] for score in row.scores]):
        return
    long_names = any(wrapped(row.name).count("<br>") > 1 for row in rows)
    parts = math.ceil(len(rows) / (MOST_ROWS_WITH_LONG_NAMES if long_names else MOST_ROWS))
    size = math.ceil(len(rows) / parts)
    lines = [upright_line(scale.value(top.score), ORANGE)] if top and top.score is not None else []
    for start in range(0, len(rows), size):
        shown = [*heading, *rows[start : start + size]]
        span = f" ({start + 1} to {min(start + size, len(rows))} of {len(rows)})" * (parts > 1)
        labels = [wrapped(row.name, 4) for row in shown]
        yield Figure(
            title + span,
            caption,
            [_box(row, place, scale) for place, row in enumerate(shown)],
            row_axes(scale.axis, labels, {"range": padded(values)}, shapes=lines),
        )


def _box(row: _Row, place: int, scale: Scale) -> Trace:
    values, name = [scale.value(score) for score in row.scores], hover_text(row.name)
    if len(values) < 2:
        return dot_trace(values, [place], "", row.colour, text=[name], hoverinfo="x+text")
    return {
        "type": "box",
        "orientation": "h",
        "name": name,
        "x": values,
        "y0": place,
        "width": 0.6,
        "boxpoints": "all",
        "pointpos": 0,
        "jitter": 0,
        "marker": {"color": row.colour, "size": 3},
        "line": {"width": 1.2},
        "hoveron": "points",
        "text": name,
        "hoverinfo": "x+text",
    }
