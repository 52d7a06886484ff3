"""Writing a study to MLflow. This runs in the tracker's own process.

Every write can be repeated, so catching up after a kill or an outage is just writing again.
"""

import logging
import os
import pickle
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from subspacer.engine.worker_process import as_fit_error
from subspacer.schema import Manifest
from subspacer.tracking import artifacts, embedded
from subspacer.tracking.entries import Heading, TrialEntry
from subspacer.tracking.trouble import Trouble

RETRY_SECONDS = 5
_PARENT_TAG = "mlflow.parentRunId"


@dataclass(frozen=True)
class _Parent:
    experiment: str
    run: str
    artifact_uri: str


def _deleted(entity: Any) -> bool:
    return entity.lifecycle_stage == "deleted"


class Logbook:
    def __init__(self, heading: Heading) -> None:
        logging.disable(logging.WARNING)
        logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # Its errors reach us as exceptions.
        os.chdir(heading.root)
        self.heading = heading
        self._parent: _Parent | None = None
        self._trials: dict[int, Any] = {}  # The trials' runs that were there on opening.
        self._backlog: list[TrialEntry] = []
        self._next_try = 0.0

    def add(self, entries: Sequence[TrialEntry]) -> None:
        """What fails here stays in the backlog, for a later call or for `finish`."""
        self._backlog += entries
        if time.monotonic() >= self._next_try:
            try:
                self._parent = self._parent or self._open()
                self._catch_up(self._parent)
            except Exception:
                self._parent, self._next_try = None, time.monotonic() + RETRY_SECONDS
                raise

    def finish(
        self, status: str, metrics: Mapping[str, float], files: Sequence[Path], model: Any
    ) -> tuple[Trouble, Exception] | None:
        """Close the parent run. If that fails, returns why, and the error for the log."""
        try:
            parent = self._parent
            if parent is None or _deleted(self._client.get_run(parent.run).info):
                parent = self._open()
            try:
                self._catch_up(parent)
                self._log(parent.run, metrics=[(key, value, 0) for key, value in metrics.items()])
                sources = [*files, *(model or ())[:1]]
                with artifacts.as_private_as(sources, self.heading.root, parent.artifact_uri):
                    for path in files:
                        self._client.log_artifact(parent.run, str(path))
                    if model and (self.heading.register or not self.heading.remote):
                        self._log_model(parent, *model)
            finally:
                self._client.set_terminated(parent.run, status)
        except Exception as error:
            return Trouble.of(error), as_fit_error(error)
        return None

    def _catch_up(self, parent: _Parent) -> None:
        while self._backlog:
            self._log_trial(parent, self._backlog[0])
            self._backlog.pop(0)

    def _open(self) -> _Parent:
        heading = self.heading
        if heading.uri is None:
            embedded.create(heading.root)
            embedded.follow_move(heading.root)
        self._client = mlflow.MlflowClient(heading.uri or embedded.URI)
        experiment = self._experiment()
        runs = self._search(experiment, f"tags.`subspacer.study` = '{heading.study_id}'")
        parents = [run for run in runs if "subspacer.trial" not in run.data.tags]
        if parents:
            parent = min(parents, key=lambda run: _deleted(run.info))
            if _deleted(parent.info):  # Deleting a parent leaves its trials and its model behind.
                self._client.restore_run(parent.info.run_id)
            self._client.update_run(parent.info.run_id, "RUNNING")
        else:
            tags = {"subspacer.study": heading.study_id}
            parent = self._client.create_run(experiment, tags=tags, run_name=heading.name)
        # MLflow refuses to change a parameter.
        params = {k: v for k, v in heading.params.items() if k not in parent.data.params}
        self._log(parent.info.run_id, params=params)
        self._trials = {
            int(run.data.tags["subspacer.trial"]): run
            for run in runs
            if "subspacer.trial" in run.data.tags and not _deleted(run.info)
        }
        return _Parent(experiment, parent.info.run_id, parent.info.artifact_uri)

    def _experiment(self) -> str:
        name = self.heading.name
        found = self._client.get_experiment_by_name(name)
        place = artifacts.prepare_location(self.heading)
        if found:
            if _deleted(found):  # It keeps its name, and refuses new runs.
                self._client.restore_experiment(found.experiment_id)
            return found.experiment_id
        tags = {"mlflow.experimentKind": "custom_model_development"}
        try:
            return self._client.create_experiment(name, place, tags)
        except MlflowException:  # Someone else may just have made it.
            if found := self._client.get_experiment_by_name(name):
                return found.experiment_id
            raise

    def _search(self, experiment: str, condition: str) -> list[Any]:
        runs, token = list[Any](), None
        while True:
            page = self._client.search_runs([experiment], condition, ViewType.ALL, page_token=token)
            runs += page
            if not (token := page.token):
                return runs

    def _log_trial(self, parent: _Parent, entry: TrialEntry) -> None:
        found = self._trials.get(entry.number)
        if found is None:
            tags = {
                _PARENT_TAG: parent.run,
                "subspacer.study": self.heading.study_id,
                "subspacer.trial": str(entry.number),
                **entry.tags,
            }
            start = int((time.time() - entry.seconds) * 1000)
            found = self._client.create_run(parent.experiment, start, tags, f"trial {entry.number}")
        run, unfinished = found.info.run_id, found.info.status == "RUNNING"
        orphan = found.data.tags.get(_PARENT_TAG) != parent.run  # Its parent is gone for good.
        if entry.best_so_far is not None and (unfinished or orphan):
            self._log(parent.run, metrics=[("best_cv_score", entry.best_so_far, entry.number)])
        if orphan:
            self._client.set_tag(run, _PARENT_TAG, parent.run)
        if unfinished:
            self._log(run, entry.params, entry.metrics)
            root = self.heading.root
            with artifacts.as_private_as([root], root, found.info.artifact_uri):
                self._client.log_text(run, entry.members_json, "members.json")
            self._client.set_terminated(run, entry.status)

    def _log(
        self,
        run: str,
        params: Mapping[str, str] | None = None,
        metrics: Sequence[tuple[str, float, int]] = (),
    ) -> None:
        now = int(time.time() * 1000)
        self._client.log_batch(
            run,
            [Metric(key, value, now, step) for key, value, step in metrics],
            [Param(key, value) for key, value in (params or {}).items()],
        )

    def _log_model(self, parent: _Parent, path: Path, manifest: Manifest) -> None:
        with path.open("rb") as file:
            model = pickle.load(file)
        # MLflow refuses an integer for a double and a gap in integers; the model takes both.
        inputs: list[Any] = [
            ColSpec(AnyType(), c.get("source", c["name"])) for c in manifest.columns
        ]
        label = next(iter(manifest.classes), 0.0)
        output = {bool: "boolean", int: "long", float: "double"}.get(type(label), "string")
        by_name = all(isinstance(column.name, str) for column in inputs)
        signature = ModelSignature(Schema(inputs) if by_name else None, Schema([ColSpec(output)]))
        mlflow.set_tracking_uri(self.heading.uri or embedded.URI)
        mlflow.set_experiment(experiment_id=parent.experiment)
        with mlflow.start_run(parent.run):
            logged = mlflow.sklearn.log_model(
                model,
                name="model",
                signature=signature,
                serialization_format="cloudpickle",
                pip_requirements=[f"{n}=={v}" for n, v in manifest.libraries.items()],
                registered_model_name=self.heading.register,
            )
        self._client.log_batch(parent.run, tags=[RunTag("subspacer.model_uri", logged.model_uri)])
