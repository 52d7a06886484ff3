"""What MLflow is told about a trial."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from subspacer.choices import MIXED, PENALTIES, choices_of, used_members
from subspacer.design import Spec
from subspacer.engine.problem import Problem
from subspacer.errors import listing
from subspacer.export.bundle import describe_members, spec_of
from subspacer.records import Trial
from subspacer.tracking.entries import FORMAT_TAG, TrialEntry

_TABLE = "members_table.json"
_TAGS = {FORMAT_TAG: "2", "mlflow.loggedArtifacts": json.dumps([{"path": _TABLE, "type": "table"}])}
_STATUS = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}


def _names(items: Iterable[object]) -> str:
    """Well within MLflow's limit on a parameter. members.json has everything."""
    return listing(dict.fromkeys(items), 32)[:5000]


def _params(problem: Problem, trial: Trial) -> dict[str, str]:
    members = used_members(trial)
    ks = {member.k for member in members}
    listed = _names(member.k for member in members)
    choices = choices_of(trial, problem.width)
    specs = {spec for member in members for spec in (member.selector, member.model)}
    return {
        # MLflow draws a run that lacks a number at an invented value, so it gets a word.
        **{name: _instead_of_number(specs, *option) for name, option in PENALTIES.items()},
        **{name: f"{v:.12g}" if isinstance(v, float) else str(v) for name, v in choices.items()},
        "selectors": _names(member.selector for member in members),
        "k": f"[{listed}]" if len(ks) > 1 else listed,  # Charts read a bare 30, 27 as 3027.
        "models": _names(member.model for member in members),
        "voting": str(trial.design.voting),
        "transforms": _names(member.transform for member in members),
        "scoring": problem.table.target.metric.name,
    }


def _instead_of_number(specs: Iterable[Spec], methods: tuple[str, ...], option: str) -> str:
    values = {spec.get(option) for spec in specs if spec.name in methods}
    return "none" if not values else "default" if len(values) == 1 else MIXED


def _cells(member: Mapping[str, Any]) -> dict[str, Any]:
    """Methods are given with their options, and k as the number of features."""
    features = member["features"]
    counted = {"k": len(features) or None, "features": ", ".join(features)}
    return {**member, **member.get("spec", {}), **counted}


def _files(members: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    columns = ("model", "selector", "k", "features", "weight", "score", "transform")
    rows = [[cells.get(column) for column in columns] for cells in map(_cells, members)]
    lines = ",\n".join(json.dumps(member, ensure_ascii=False) for member in members)
    table = {"columns": columns, "data": rows}  # As `mlflow.log_table` writes it.
    return {"members.json": f"[\n{lines}\n]\n", _TABLE: json.dumps(table)}


def trial_entry(problem: Problem, trial: Trial, best_so_far: float | None) -> TrialEntry:
    members = [dict(member) for member in describe_members(problem, trial)]
    # A trial that stopped before it had any columns.
    members = members or [spec_of(member) | {"features": []} for member in trial.design.members]
    scores = [(fold, score) for fold, score in enumerate(trial.fold_scores) if score is not None]
    totals: dict[str, Any] = {  # MLflow's charts start with the first.
        "cv_score": trial.score,
        "selection_score": trial.selection_score,
        "cv_std": None if trial.score is None else np.std([score for _, score in scores]),
        "n_members": len(members),
        "n_features": trial.n_features,
    }
    return TrialEntry(
        trial.number,
        _STATUS[trial.state],
        trial.seconds,
        {"state": trial.state, "origin": trial.origin, **_TAGS}
        | ({"reason": trial.reason} if trial.reason else {}),
        _params(problem, trial),
        [(key, float(value), 0) for key, value in totals.items() if value is not None]
        + [("fold_score", score, fold) for fold, score in scores],
        _files(members),
        best_so_far,
    )
