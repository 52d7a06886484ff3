"""The tables of trials: the leaderboard, the fixed designs and the winner's members."""

import math
from collections.abc import Sequence

from subspacer.errors import listing
from subspacer.records import Trial
from subspacer.report.scores import Scale
from subspacer.report.tables import Cell, Column, Table, count, share
from subspacer.schema import FixedDesignSummary, MemberSummary, TrialSummary
from subspacer.search import choice

MOST_TRIALS = 1000
SELECTION_SCORE = (
    "What trials are ranked by. It is the cross-validation score, except that an ensemble pooled "
    "from many models is credited two standard errors, since it owes less to luck than the best "
    "of many single trials. It is not an estimate for new rows."
)
_MEMBERS = Column("Members", "The models that vote.", "number")
_COLUMNS = Column("Columns", "How many columns any member reads.", "number")
_DESIGN = Column(
    "Design",
    "The model, the selector that ranks the columns, k (how many of the top columns a member "
    "reads) and the voting that combines the members.",
    "name",
)


def is_adjusted(trial: Trial | TrialSummary) -> bool:
    """Whether its selection score differs from its score by more than the breaking of a tie."""
    return not math.isclose(trial.selection_score or 0, trial.score or 0, abs_tol=1e-300)


def _score(score: float | None, scale: Scale) -> Cell:
    return Cell(scale.text(score), None if score is None else scale.value(score))


def _score_column(scale: Scale) -> Column:
    meaning = f"The {scale.label} under cross-validation; {scale.better} is better."
    return Column(f"CV {scale.label}", meaning, "number")


def leaderboard_table(trials: Sequence[Trial], winner: Trial, scale: Scale) -> Table:
    ranked = choice.leaderboard(trials)
    shown = ranked[:MOST_TRIALS]
    adjusted = any(map(is_adjusted, shown))
    columns = [
        Column("Rank", kind="number"),
        Column("Trial", kind="number"),
        _score_column(scale),
        Column("Selection score", SELECTION_SCORE, "number"),
        *(_MEMBERS, _COLUMNS, _DESIGN),
    ]
    rows = [
        [
            count(rank),
            Cell(str(trial.number), trial.number),
            _score(trial.score, scale),
            _score(trial.selection_score if adjusted else None, scale),
            count(len(trial.members)),
            count(trial.n_features),
            Cell(trial.description + " (winner)" * (trial.number == winner.number)),
        ]
        for rank, trial in enumerate(shown, 1)
    ]
    marked = [n for n, trial in enumerate(shown) if trial.number == winner.number]
    rest = 'The command "subspacer ui" shows them all.'
    return Table("leaderboard", "complete trials", columns, rows, marked, len(ranked), rest)


def fixed_design_table(designs: Sequence[FixedDesignSummary], scale: Scale) -> Table:
    columns = [
        Column("Trial", kind="number"),
        _score_column(scale),
        Column("Best member", f"The {scale.label} of its best member alone.", "number"),
        *(_MEMBERS, _COLUMNS, _DESIGN),
        Column("Why it has no score", kind="name"),
    ]
    rows = [
        [
            Cell(str(design.trial), design.trial),
            _score(design.score, scale),
            _score(max((s for s in design.member_scores if s is not None), default=None), scale),
            *(count(n) if n else Cell("") for n in (design.n_members, design.n_features)),
            Cell(design.design),
            Cell(design.reason.replace(scale.metric.name, scale.label) * (design.score is None)),
        ]
        for design in designs
    ]
    return Table("fixed-designs", "designs", columns, rows)


def member_table(members: Sequence[MemberSummary], scale: Scale) -> Table:
    columns = [
        Column("Member", kind="number"),
        Column("Weight", "Its share of the vote.", "number"),
        Column("Alone", f"Its own cross-validation {scale.label}.", "number"),
        Column("Model", kind="name"),
        Column("Selector", "What ranks the columns for it.", "name"),
        Column("Transform", "What is done to the numeric columns first."),
        Column("k", "How many columns it reads.", "number"),
        Column("Reads", kind="name"),
    ]
    rows = [
        [
            count(place),
            share(member.weight),
            _score(member.score, scale),
            Cell(str(member.spec["model"])),
            Cell(str(member.spec["selector"])),
            Cell(str(member.spec.get("transform", ""))),
            count(member.k),
            Cell(listing(member.features, 3)),
        ]
        for place, member in enumerate(members, 1)
    ]
    return Table("members", "members", columns, rows)
