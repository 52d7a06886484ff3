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
from subspacer.engine.scoring import Scorer
from subspacer.errors import UserError, listing
from subspacer.evidence.intervals import Resampled, draws, interval
from subspacer.settings import Settings
from subspacer.study.predict import AppliedModel
from subspacer.targets import Target, target_for
from subspacer.targets.outputs import Predictions


def evaluate_model(path: Path, source: str, settings: Settings) -> dict[str, Any]:
    applied = AppliedModel(path, source, dict(settings))
    manifest, raw, classes = applied.manifest, applied.raw, applied.manifest.classes
    scoring = settings.scoring or manifest.scoring
    if scoring == "custom":
        raise UserError("The study was scored by a function of your own. Name a --scoring.")
    positive = 1 if manifest.positive_class is None else classes.index(manifest.positive_class)
    target = target_for(manifest.target, classes, positive).scored_by(scoring)
    options = replace(applied.options, task=target.kind)
    name = raw.find(manifest.target if options.target is None else options.target, "target")
    truth = read_target(raw, name, options)[1]
    rows = np.flatnonzero(~pd.isna(truth))
    groups, _, weights = roles(raw, options, Labels(truth, target.kind))
    known, predicted = _as_scored(applied, target, truth[rows], rows)
    y = np.zeros(len(truth), dtype=known.dtype)
    y[rows] = known
    for role, values in (("group", groups), ("weight", weights)):
        if values is not None and np.isnan(values[rows]).any():
            raise UserError(f"The `{role}` is empty in some rows. Fill it in or remove them.")
    table = Table(np.empty((len(y), 0)), (), y, target, rows, groups=groups, weights=weights)
    scorer = Scorer(table, [Fold(rows[:0], rows)])
    found = Resampled.of(scorer, predicted, list(draws(scorer, 0)))
    low, high = interval(scorer, found)
    left_out = len(truth) - len(rows)
    return {
        "scoring": scoring,
        "score": found.score,
        "low": low,
        "high": high,
        "rows": len(rows),
        "study_estimate": manifest.model_dump(include={"estimate"})["estimate"]
        if scoring == manifest.scoring
        else None,
        "notes": raw.notes
        + [f"{left_out:,} rows with an empty target are left out."] * bool(left_out),
    }


def _as_scored(
    applied: AppliedModel, target: Target, truth: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, Predictions]:
    """The truth and the model's predictions in these rows, as a scorer takes them."""
    if not target.nominal:
        y, output = truth.astype(float), applied.labels[rows, None]
        # A model that was not made for a metric which needs positive values may predict exactly 0.
        return y, Predictions(
            target.learned_from(y).bounded(output) if target.metric.needs_positive else output
        )
    y, labels = (_codes(some, list(target.classes)) for some in (truth, applied.labels[rows]))
    if (chances := applied.probabilities) is not None:
        return y, Predictions(chances[rows], labels)
    if target.metric.reads != "labels":
        raise UserError(f"A hard vote gives no probabilities, which {target.metric.name} needs.")
    return y, Predictions(target.ideal(labels), labels)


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
