"""Scoring an exported model on a table that its study never saw."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspacer.data.cells import as_text, word_key
from subspacer.data.folds import Fold
from subspacer.data.spreadsheet import write_csv
from subspacer.data.table import Labels, Table, roles, with_weights_of
from subspacer.data.target import read_target
from subspacer.engine.scoring import Scorer
from subspacer.errors import UserError, listing
from subspacer.evidence.estimate import Evaluation, evaluation_of
from subspacer.evidence.external import ExternalValidation, OtherModel, external_verdict
from subspacer.evidence.intervals import FOR_TWO_MODELS
from subspacer.evidence.performance import performance
from subspacer.evidence.verdict import HEAVY_TAILS
from subspacer.report.evaluation import write_evaluation
from subspacer.report.performance import performance_sentences
from subspacer.schema import Manifest
from subspacer.settings import Settings
from subspacer.study import migration
from subspacer.study.outputs import REPORT, SCORED_ROWS, guarded
from subspacer.study.outside_baselines import blind_guess, fitted_baselines
from subspacer.study.predict import AppliedModel, Exported, stored_target
from subspacer.study.training import OutsideTable
from subspacer.targets import Target
from subspacer.targets.outputs import Predictions


@dataclass(frozen=True)
class Evaluated:
    """The result, with what its files are written from. They are as private as `sources`."""

    result: ExternalValidation
    predictions: pd.DataFrame
    diagnostics: dict[str, Any]
    sources: list[Path]

    def write(self, report: Path | None, predictions: Path | None) -> None:
        """Neither is written unless both may be."""
        if report and predictions and os.path.realpath(report) == os.path.realpath(predictions):
            raise UserError("Give --report and --predictions different paths.")
        with (
            guarded({report: REPORT} if report else {}, self.sources, "--report"),
            guarded(
                {predictions: SCORED_ROWS} if predictions else {}, self.sources, "--predictions"
            ),
        ):
            if report:
                write_evaluation(report, self.result, self.diagnostics)
            if predictions:
                write_csv(self.predictions, predictions)


def evaluate_model(
    path: Path,
    source: str,
    settings: Settings,
    *,
    against: Path | None = None,
    baselines: bool = True,
) -> Evaluated:
    """Without `baselines` nothing is fitted, and the model is only set against chance."""
    exported = migration.load_model(path)
    second = against and _load_comparable(against, exported[1])
    outside = OutsideTable(path, exported, source, settings)
    applied, manifest = outside.applied, outside.manifest
    scorer = _scorer(applied, _target(manifest, settings))
    target, rows = scorer.target, scorer.rows
    predicted = _as_scored(scorer, *applied.answers)
    scored = evaluation_of(("outside", source), [], scorer, predicted, 0)
    estimate, counts = scored.estimate, scored.counts
    seen = outside.training_rows(scorer)
    notes = [*_on_overlap(seen, len(rows), "the model"), *_on_reading(outside, len(rows), settings)]
    notes += [HEAVY_TAILS] * target.has_heavy_tails(scorer.y, predicted.output)
    other = None
    if against and second:
        theirs = OutsideTable(against, second, source, settings)
        other = _other_model(against, theirs, outside, scored, notes)
    leads = {"dummy": scored.against(blind_guess(outside, scorer))}
    if baselines and outside.study:
        answers, missing = fitted_baselines(outside, outside.study.problem, settings)
        notes += missing
        for name, answer in answers.items():
            leads[name] = scored.against(_as_scored(scorer, *answer), FOR_TWO_MODELS)
    result = ExternalValidation(
        model=str(path),
        data=source,
        study=manifest.study,
        task=manifest.task,
        target=manifest.target,
        positive_class=manifest.positive_class,
        scoring=target.metric.name,
        score=estimate.score,
        low=estimate.low,
        high=estimate.high,
        rows=len(rows),
        group=settings.group,
        weight=settings.weight,
        resamples=len(counts),
        study_estimate=manifest.estimate if target.metric.name == manifest.scoring else None,
        performance=performance(scorer, predicted, counts),
        baselines={name: score for name, (score, _) in leads.items()},
        comparisons={name: lead for name, (_, lead) in leads.items()},
        against=other,
        reference="table" if outside.study else "manifest",
        shifted=outside.shifted(rows, scorer.table.groups),
        training_rows=seen,
        verdict=[],
        notes=notes,
    )
    result.verdict = [
        *external_verdict(scorer.table, result),
        *performance_sentences(result.performance),
    ]
    inputs = [Path(name) for name in (path, against, source, settings.labels) if name]
    return Evaluated(
        result,
        _beside_truth(applied, scorer),
        target.diagnostics(scorer.y, predicted.output, scorer.weights, predicted.labels),
        [*inputs, *outside.private_as],
    )


def _target(manifest: Manifest, settings: Settings) -> Target:
    scoring = settings.scoring or manifest.scoring
    if scoring == "custom":
        raise UserError("The study was scored by a function of your own. Name a --scoring.")
    return stored_target(manifest).scored_by(scoring)


def _scorer(applied: AppliedModel, target: Target) -> Scorer:
    """For the file's rows that have a target."""
    unset = {k: v for k, v in target.reading.items() if getattr(applied.options, k) is None}
    raw, options = applied.raw, replace(applied.options, task=target.kind, **unset)
    options = with_weights_of(raw, options)
    name = raw.find(target.name if options.target is None else options.target, "target")
    truth = read_target(raw, name, options)[1]
    rows = np.flatnonzero(~pd.isna(truth))
    groups, _, weights = roles(raw, options, Labels(truth, target.kind))
    known = (
        _codes(truth[rows], list(target.classes)) if target.nominal else truth[rows].astype(float)
    )
    y = np.zeros(len(truth), dtype=known.dtype)
    y[rows] = known
    for role, values in (("group", groups), ("weight", weights)):
        if values is not None and np.isnan(values[rows]).any():
            raise UserError(f"The `{role}` is empty in some rows. Fill it in or remove them.")
    table = Table(np.empty((len(y), 0)), (), y, target, rows, groups=groups, weights=weights)
    return Scorer(table, [Fold(rows[:0], rows)])


def _as_scored(scorer: Scorer, labels: np.ndarray, chances: np.ndarray | None) -> Predictions:
    """A model's answers for the whole file, as the scorer takes them."""
    target, rows = scorer.target, scorer.rows
    if not target.nominal:
        assert chances is not None
        output = chances[rows]
        # A model that was not made for a metric which needs positive values may predict exactly 0.
        return Predictions(
            target.learned_from(scorer.y).bounded(output)
            if target.metric.needs_positive
            else output
        )
    codes = _codes(labels[rows], list(target.classes))
    if chances is not None:
        return Predictions(chances[rows], codes)
    if target.metric.reads != "labels":
        raise UserError(f"A hard vote gives no probabilities, which {target.metric.name} needs.")
    return Predictions(target.ideal(codes), codes)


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


def _other_model(
    path: Path, other: OutsideTable, ours: OutsideTable, scored: Evaluation, notes: list[str]
) -> OtherModel:
    applied, scorer = other.applied, scored.scorer
    if not applied.raw.frame.index.equals(ours.applied.raw.frame.index):
        raise UserError(f"{path} reads other rows from this file. Pass --header or --no-header.")
    seen = other.training_rows(scorer)
    notes += _on_overlap(seen, len(scorer.rows), str(path))
    notes += [f"For {path}: {n}" for n in applied.raw.notes if n not in ours.applied.raw.notes]
    applied.target = scorer.target  # Its output must have the same columns.
    score, lead = scored.against(_as_scored(scorer, *applied.answers))
    return OtherModel(model=str(path), score=score, **asdict(lead))


def _load_comparable(path: Path, manifest: Manifest) -> Exported:
    def task(of: Manifest) -> str:
        classes = f"the classes {listing(map(repr, of.classes))}" if of.classes else "a number"
        return f"{of.target!r} ({classes})"

    model, its = migration.load_model(path)
    if (its.target, its.classes, its.task) != (manifest.target, manifest.classes, manifest.task):
        raise UserError(
            f"The two models cannot be compared: the first predicts {task(manifest)}, and {path} "
            f"predicts {task(its)}. Give --against a model of the same target and classes."
        )
    return model, its


def _on_overlap(seen: int, rows: int, model: str) -> Iterator[str]:
    if seen:
        share = "All" if seen == rows else f"{seen:,} of the"
        yield (
            f"{share} {rows:,} rows are also in the training table of {model}. "
            "An outside test needs rows that it has not seen."
        )


def _on_reading(outside: OutsideTable, rows: int, settings: Settings) -> Iterator[str]:
    raw = outside.applied.raw
    yield from raw.notes
    if left_out := len(raw.frame) - rows:
        yield f"{left_out:,} rows with an empty target are left out."
    if not outside.study:
        yield (
            f"{outside.why_no_study} Without its table, chance is the only baseline, and shifts "
            "are judged from the model's manifest. Run this command in the study's folder for more."
        )
        return
    for role in ("group", "weight"):
        name = outside.study.definition.settings.get(role)
        if name in raw.frame and getattr(settings, role) is None:
            yield f"The study had {name!r} as its `{role}`. Pass --{role} to use it here too."


def _beside_truth(applied: AppliedModel, scorer: Scorer) -> pd.DataFrame:
    """`row` counts the table's rows from 1, those with an empty target included."""
    frame, truth = applied.predictions().iloc[scorer.rows], scorer.target.truth_columns(scorer.y)
    return frame.assign(row=scorer.rows + 1, **truth)[["row", *truth, *frame]]
