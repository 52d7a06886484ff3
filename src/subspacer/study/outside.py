"""Scoring an exported model on a table that its study never saw."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspacer.data.cells import as_text, word_key
from subspacer.data.folds import Fold
from subspacer.data.table import Labels, Table, roles
from subspacer.data.target import read_target
from subspacer.engine.scoring import Predictions, Scorer
from subspacer.errors import UserError, listing
from subspacer.evidence.intervals import Resampled, draws, interval
from subspacer.export.applying import Application
from subspacer.settings import Settings
from subspacer.task import Task


def evaluate_outside(path: Path, source: str, settings: Settings) -> dict[str, Any]:
    applied = Application(path, source, dict(settings))
    manifest, raw, classes = applied.manifest, applied.raw, applied.manifest["classes"]
    scoring = settings.scoring or manifest["scoring"]
    if scoring == "custom":
        raise UserError("The study was scored by a function of your own. Name a --scoring.")
    positive = classes.index(manifest["positive_class"]) if len(classes) == 2 else 1
    task = Task(tuple(classes), positive).scored_by(scoring)
    options = replace(applied.options, task=task.kind)
    name = raw.find(manifest["target"] if options.target is None else options.target, "target")
    truth = read_target(raw, name, options)[1]
    rows = np.flatnonzero(~pd.isna(truth))
    groups, _, weights = roles(raw, options, Labels(truth, task.kind))
    y, labels = np.zeros(len(truth), dtype=np.intp if classes else float), None
    if classes:
        y[rows], labels = _codes(truth[rows], classes), _codes(applied.labels[rows], classes)
        chances = applied.probabilities
        if chances is None and task.reads != "labels":
            raise UserError(f"A hard vote gives no probabilities, which {scoring} needs.")
        output = task.ideal(labels) if chances is None else chances[rows]
    else:
        y[rows], output = truth[rows], applied.labels[rows, None]
        if task.metric.needs_positive:  # A model that was not made for it may predict exactly 0.
            output = np.where(output == 0, task.bounds(y[rows])[0], output)
    for role, values in (("group", groups), ("weight", weights)):
        if values is not None and np.isnan(values[rows]).any():
            raise UserError(f"The `{role}` is empty in some rows. Fill it in or remove them.")
    table = Table(np.empty((len(y), 0)), (), y, task, rows, groups=groups, weights=weights)
    scorer = Scorer(table, [Fold(rows[:0], rows)])
    found = Resampled.of(scorer, Predictions(output, labels), list(draws(scorer, 0)))
    low, high = interval(scorer, found)
    left_out = len(truth) - len(rows)
    return {
        "scoring": scoring,
        "score": found.score,
        "low": low,
        "high": high,
        "rows": len(rows),
        "study_estimate": manifest["estimate"] if scoring == manifest["scoring"] else None,
        "notes": raw.notes
        + [f"{left_out:,} rows with an empty target are left out."] * bool(left_out),
    }


def _codes(labels: np.ndarray, classes: list[Any]) -> np.ndarray:
    def keys(values: Any) -> list[str]:
        return [word_key(as_text(value)) for value in values]

    rows, distinct = pd.factorize(labels)
    codes = pd.Index(keys(classes)).get_indexer(keys(distinct))
    if (codes < 0).any():
        raise UserError(
            f"The target has classes that the model never saw: {listing(distinct[codes < 0])}. "
            f"It knows {listing(classes)}. Mend them, or list them in `na_values`."
        )
    return codes[rows]
