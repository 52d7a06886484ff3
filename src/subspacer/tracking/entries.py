"""What MLflow is told about a study and its trials."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from subspacer.engine.problem import Problem
from subspacer.errors import listing
from subspacer.export.bundle import describe_members, spec_of
from subspacer.records import Trial

_STATUS = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}


@dataclass(frozen=True)
class Heading:
    """The parent run. With no `uri` it goes into the database in `root`."""

    root: Path
    name: str
    study_id: str
    params: Mapping[str, str]
    uri: str | None
    register: str | None

    @property
    def remote(self) -> bool:
        return self.uri is not None and not self.uri.startswith("sqlite")


@dataclass(frozen=True)
class TrialEntry:
    number: int
    status: str
    seconds: float
    tags: Mapping[str, str]
    params: Mapping[str, str]
    metrics: Sequence[tuple[str, float, int]]
    members_json: str
    best_so_far: float | None


def _names(items: Iterable[object]) -> str:
    """Well within MLflow's limit on a parameter. members.json has everything."""
    return listing(dict.fromkeys(items), 32)[:5000]


def trial_entry(problem: Problem, trial: Trial, best_so_far: float | None) -> TrialEntry:
    design, members = trial.design, [dict(m) for m in describe_members(problem, trial)]
    # A trial that stopped before it had any columns.
    members = members or [spec_of(member) | {"features": []} for member in design.members]
    params = {
        "selectors": _names(design.selectors),
        "k": _names(member.k for member in design.members),
        "models": _names(design.models),
        "voting": str(design.voting),
        "transforms": _names(design.transforms),
        "spacing": trial.params.get("spacing", "listed"),
    }
    for spec in [] if trial.origin == "pool" else [*design.selectors, *design.models]:
        if spec.name == "lasso" and spec.get("alpha"):
            params["lasso_alpha"] = str(spec.get("alpha"))
        if spec.name in ("svc", "l1_svc") and spec.get("C"):
            params["svc_c"] = str(spec.get("C"))
    scores = [(fold, score) for fold, score in enumerate(trial.fold_scores) if score is not None]
    totals: dict[str, Any] = {"n_members": len(members), "n_features": trial.n_features}
    if trial.score is not None:
        totals |= {"cv_score": trial.score, "cv_std": np.std([score for _, score in scores])}
    return TrialEntry(
        trial.number,
        _STATUS[trial.state],
        trial.seconds,
        {"state": trial.state, "origin": trial.origin}
        | ({"reason": trial.reason} if trial.reason else {}),
        params,
        [(key, float(value), 0) for key, value in totals.items()]
        + [("fold_score", score, fold) for fold, score in scores],
        "[\n" + ",\n".join(json.dumps(member, ensure_ascii=False) for member in members) + "\n]\n",
        best_so_far,
    )
