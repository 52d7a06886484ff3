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
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from subspacer.errors import describe
from subspacer.files import digest
from subspacer.tracking import embedded
from subspacer.tracking.entries import Heading, TrialEntry

RETRY_SECONDS = 5


@dataclass(frozen=True)
class _Parent:
    experiment: str
    run: str


class Logbook:
    def __init__(self, heading: Heading) -> None:
        logging.disable(logging.WARNING)
        os.chdir(heading.root)
        self.heading = heading
        self._parent: _Parent | None = None
        self._runs: dict[int, tuple[str, bool]] = {}
        self._backlog: list[TrialEntry] = []
        self._next_try = 0.0

    def add(self, entries: Sequence[TrialEntry]) -> None:
        self._backlog += entries
        if time.monotonic() >= self._next_try:
            try:
                self._catch_up()
            except Exception:  # `finish` tries once more, and reports.
                self._parent, self._next_try = None, time.monotonic() + RETRY_SECONDS

    def finish(
        self, status: str, metrics: Mapping[str, float], files: Sequence[Path], model: Any
    ) -> str:
        """Close the parent run. Returns why that failed, or nothing."""
        try:
            parent = self._catch_up()
            try:
                self._log(parent.run, metrics=[(key, value, 0) for key, value in metrics.items()])
                for path in files:
                    self._client.log_artifact(parent.run, str(path))
                if model and (self.heading.register or not self.heading.remote):
                    self._log_model(parent, *model)
            finally:
                self._client.set_terminated(parent.run, status)
        except Exception as error:
            return describe(error)
        return ""

    def _catch_up(self) -> _Parent:
        parent = self._parent = self._parent or self._open()
        while self._backlog:
            self._log_trial(parent, self._backlog[0])
            self._backlog.pop(0)
        return parent

    def _open(self) -> _Parent:
        heading = self.heading
        if heading.uri is None:
            embedded.create(heading.root)
            embedded.follow_move(heading.root)
        self._client = mlflow.MlflowClient(heading.uri or embedded.URI)
        experiment = self._experiment()
        runs = self._search(experiment, f"tags.`subspacer.study` = '{heading.study_id}'")
        children = [run for run in runs if "subspacer.trial" in run.data.tags]
        self._runs = {
            int(run.data.tags["subspacer.trial"]): (run.info.run_id, run.info.status != "RUNNING")
            for run in children
        }
        if parents := [run for run in runs if "subspacer.trial" not in run.data.tags]:
            run = parents[0].info.run_id
            self._client.update_run(run, "RUNNING")
        else:
            tags = {"subspacer.study": heading.study_id}
            run = self._client.create_run(experiment, tags=tags, run_name=heading.name).info.run_id
        self._log(run, params=heading.params)
        return _Parent(experiment, run)

    def _experiment(self) -> str:
        heading = self.heading
        if found := self._client.get_experiment_by_name(heading.name):
            if found.lifecycle_stage == "deleted":  # It keeps its name, and refuses new runs.
                self._client.restore_experiment(found.experiment_id)
            return found.experiment_id
        place = f"{embedded.artifact_root(heading.root)}/{digest(heading.name)[:12]}"
        tags = {"mlflow.experimentKind": "custom_model_development"}
        try:
            return self._client.create_experiment(
                heading.name, None if heading.remote else place, tags
            )
        except MlflowException:  # Someone else may just have made it.
            if found := self._client.get_experiment_by_name(heading.name):
                return found.experiment_id
            raise

    def _search(self, experiment: str, condition: str) -> list[Any]:
        runs, token = list[Any](), None
        while True:
            page = self._client.search_runs([experiment], condition, page_token=token)
            runs += page
            if not (token := page.token):
                return runs

    def _log_trial(self, parent: _Parent, entry: TrialEntry) -> None:
        run, closed = self._runs.get(entry.number, ("", False))
        if closed:
            return
        if not run:
            tags = {
                "mlflow.parentRunId": parent.run,
                "subspacer.study": self.heading.study_id,
                "subspacer.trial": str(entry.number),
                **entry.tags,
            }
            start = int((time.time() - entry.seconds) * 1000)
            created = self._client.create_run(
                parent.experiment, start, tags, f"trial {entry.number}"
            )
            run = created.info.run_id
        self._log(run, entry.params, entry.metrics)
        self._client.log_text(run, entry.members_json, "members.json")
        if entry.best_so_far is not None:
            self._log(parent.run, metrics=[("best_cv_score", entry.best_so_far, entry.number)])
        self._client.set_terminated(run, entry.status)
        self._runs[entry.number] = run, True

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

    def _log_model(self, parent: _Parent, path: Path, manifest: Mapping[str, Any]) -> None:
        with path.open("rb") as file:
            model = pickle.load(file)
        # MLflow refuses an integer for a double and a gap in integers; the model takes both.
        inputs: list[Any] = [
            ColSpec(AnyType(), c.get("source", c["name"])) for c in manifest["columns"]
        ]
        label = manifest["classes"][0] if manifest["classes"] else 0.0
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
                pip_requirements=[f"{n}=={v}" for n, v in manifest["libraries"].items()],
                registered_model_name=self.heading.register,
            )
        self._client.log_batch(parent.run, tags=[RunTag("subspacer.model_uri", logged.model_uri)])
