"""Writing a stored study's results: to its folder, its database and MLflow."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from subspacer.budget import PATIENCE
from subspacer.data.spreadsheet import write_csv
from subspacer.engine.problem import Problem
from subspacer.errors import UserError
from subspacer.export import bundle
from subspacer.files import NoSpaceError, replacing
from subspacer.records import Trial
from subspacer.search.store import Store
from subspacer.settings import Settings
from subspacer.study.definition import Definition
from subspacer.study.folder import StudyFolder
from subspacer.study.result import StudyResult
from subspacer.study.sources import Sources
from subspacer.study.state import RunState
from subspacer.tracking.entries import Heading
from subspacer.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

_ARTIFACTS = ("report.html", "features.csv", "folds.json", "best.pkl.json")


@contextmanager
def tracking(
    folder: StudyFolder,
    definition: Definition,
    settings: Settings,
    problem: Problem,
    earlier: Sequence[Trial],
) -> Iterator[Tracker]:
    """However a run ends early, MLflow is told, so that it does not stay RUNNING there."""
    heading = _heading(folder, definition, settings)
    # Before anything is logged or cached, so that `delete` finds it even after a kill.
    Sources.load(folder).with_run(folder, settings, heading.uri, problem.key).save(folder)
    with closing(Tracker(heading, problem, earlier)) as tracker:
        try:
            yield tracker
        except KeyboardInterrupt:
            tracker.finish("KILLED", patience=PATIENCE["stopped"])
            raise
        except BaseException as error:
            ending = "no space" if isinstance(error, NoSpaceError) else "failed"
            tracker.finish("FAILED", patience=PATIENCE[ending])
            raise


def _heading(folder: StudyFolder, definition: Definition, settings: Settings) -> Heading:
    facts = {f"data_{key}": value for key, value in definition.data.items()}
    layout = {
        key: getattr(definition, key) for key in ("folds", "repeats", "search_rows", "estimate")
    }
    params = {
        key: str(value)[:5000] for key, value in (definition.settings | facts | layout).items()
    }
    uri = settings.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or None
    if uri and uri.startswith("sqlite:///"):  # The tracker works from another directory.
        uri = f"sqlite:///{Path(uri.removeprefix('sqlite:///')).resolve()}"
    return Heading(
        folder.root, definition.name, definition.id, params, uri, settings.register_model
    )


def _store_overview(result: StudyResult, folder: StudyFolder) -> None:
    """From the stored table, as `show` would make it. It only saves time, so it may fail."""
    try:
        with folder.damage_explained():
            replace(result, problem=folder.load_problem(with_own=False)).overview().save(folder)
    except UserError:
        logger.warning("The summary is not stored.", exc_info=True)


def publish(
    result: StudyResult,
    state: RunState,
    store: Store,
    folder: StudyFolder,
    tracker: Tracker,
) -> None:
    """If MLflow is not up to date afterwards, the findings get a note, which is not stored."""
    findings, manifest = result.findings, result.manifest(result.winner)
    bundle.save(state.model, manifest, folder / "best.pkl")
    for name, frame in {"features": state.features, "held_out": state.held_out_predictions}.items():
        text, typed = folder / f"{name}.csv", folder / f"{name}.parquet"
        if frame is None:  # An earlier run's would pass for this one's.
            text.unlink(missing_ok=True)
            continue
        write_csv(frame, text)
        with replacing(typed) as draft, draft.open("wb") as file:
            frame.to_parquet(file)
    result.report(folder / "report.html")
    store.write("findings", findings.model_dump())
    if not folder.storage:  # Others may change a shared database at any time.
        _store_overview(result, folder)
    metrics: dict[str, Any] = {
        "cv_score": result.winner.score,
        "best_trial": result.winner.number,
        "stability_index": findings.stability_index,
        "p_value": findings.p_value,
        "panel_columns": findings.panel and len(findings.panel.features),
        "panel_estimate": findings.panel and findings.panel.estimate.score,
        **{f"baseline_{name}": score for name, score in findings.baselines.items()},
    }
    if found := findings.estimate:
        metrics |= {"estimate": found.score, "estimate_low": found.low, "estimate_high": found.high}
    known = {key: value for key, value in metrics.items() if value is not None}
    files, stored = [folder / name for name in _ARTIFACTS], (folder / "best.pkl", manifest)
    if note := tracker.finish("FINISHED", known, files, stored, PATIENCE["finished"]):
        findings.notes.append(note)
