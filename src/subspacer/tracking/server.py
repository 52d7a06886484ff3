"""An MLflow store reached through MLflow's client: a server, or a database of another schema."""

import logging
import uuid
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import mlflow
from mlflow.entities import LoggedModelOutput, Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException

from subspacer.tracking.store import MODEL_NAME, STUDY_TAG, Experiment, Metrics, Model, Run, now

logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # Its errors reach us as exceptions.


def register(uri: str, model: Model, name: str) -> None:
    mlflow.set_tracking_uri(uri)
    mlflow.register_model(model.uri, name)


def _all_pages(search: Callable[..., Any]) -> list[Any]:
    found, token = list[Any](), None
    while True:
        page = search(page_token=token)
        found += page
        if not (token := page.token):
            return found


def _run(found: Any) -> Run:
    info, data = found.info, found.data
    deleted = info.lifecycle_stage == "deleted"
    values = (dict(data.tags), dict(data.params), dict(data.metrics))
    return Run(info.run_id, info.artifact_uri, info.status, deleted, *values)


def _model(found: Any) -> Model:
    place, ready = found.artifact_location, found.status == "READY"
    return Model(found.model_id, found.name, found.source_run_id, place, ready, found.tags)


class Server:
    def __init__(self, uri: str) -> None:
        self._client = mlflow.MlflowClient(uri)

    def transaction(self) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        pass

    def find_experiment(self, name: str) -> Experiment | None:
        found = self._client.get_experiment_by_name(name)
        return (
            Experiment(found.experiment_id, found.lifecycle_stage == "deleted") if found else None
        )

    def create_experiment(self, name: str, artifact_uri: str | None) -> Experiment:
        try:
            return Experiment(self._client.create_experiment(name, artifact_uri))
        except MlflowException:  # Someone else may just have made it.
            if found := self.find_experiment(name):
                return found
            raise

    def restore_experiment(self, experiment: str) -> None:
        self._client.restore_experiment(experiment)

    def tag_experiment(self, experiment: str, key: str, value: str) -> None:
        self._client.set_experiment_tag(experiment, key, value)

    def delete_experiment_if_empty(self, experiment: str) -> None:
        client = self._client
        if experiment == "0" or self.models(experiment):
            return
        if any(STUDY_TAG not in run.tags or not run.deleted for run in self._search(experiment)):
            return
        if client.search_traces(locations=[experiment], max_results=1, include_spans=False):
            return
        found = client.get_experiment(experiment)
        if found.lifecycle_stage == "deleted":  # It keeps its name, and cannot be renamed.
            client.restore_experiment(experiment)
        client.rename_experiment(experiment, f"deleted {uuid.uuid4().hex}")
        client.delete_experiment(experiment)

    def _search(self, experiment: str, condition: str = "") -> list[Run]:
        search = partial(self._client.search_runs, [experiment], condition, ViewType.ALL)
        return [_run(found) for found in _all_pages(search)]

    def runs(self, experiment: str, study: str | None) -> list[Run]:
        condition = f"= '{study}'" if study else "!= ''"
        return self._search(experiment, f"tags.`{STUDY_TAG}` {condition}")

    def is_active(self, run: Run) -> bool:
        return not _run(self._client.get_run(run.id)).deleted

    def create_run(self, experiment: str, name: str, start: int, tags: Mapping[str, str]) -> Run:
        return _run(self._client.create_run(experiment, start, dict(tags), name))

    def restore_run(self, run: Run) -> None:
        self._client.restore_run(run.id)

    def log(
        self, run: Run, params: Mapping[str, str], metrics: Metrics, tags: Mapping[str, str]
    ) -> None:
        self._client.log_batch(
            run.id,
            [Metric(key, value, now(), step) for key, value, step in metrics],
            [Param(key, value) for key, value in params.items() if key not in run.params],
            [RunTag(key, value) for key, value in tags.items()],
        )

    def untag(self, run: Run, key: str) -> None:
        self._client.delete_tag(run.id, key)

    def set_status(self, run: Run, status: str) -> None:
        if status == "RUNNING":
            self._client.update_run(run.id, status)
        else:
            self._client.set_terminated(run.id, status)

    def delete_run(self, run: Run) -> None:
        """This only hides it. Its records go when the server's owner runs `mlflow gc`."""
        if not run.deleted:
            self._client.delete_run(run.id)

    def models(self, experiment: str) -> list[Model]:
        search = partial(self._client.search_logged_models, [experiment])
        return [_model(found) for found in _all_pages(search)]

    def create_model(
        self, experiment: str, run: Run, params: Mapping[str, str], tags: Mapping[str, str]
    ) -> Model:
        create = self._client.create_logged_model
        return _model(create(experiment, MODEL_NAME, run.id, dict(tags), dict(params)))

    def log_model_metrics(self, model: Model, run: Run, metrics: Mapping[str, float]) -> None:
        self._client.log_batch(
            run.id, [Metric(key, v, now(), 0, model_id=model.id) for key, v in metrics.items()]
        )

    def finish_model(self, model: Model) -> None:
        self._client.log_outputs(model.run, [LoggedModelOutput(model.id, 0)])
        self._client.finalize_logged_model(model.id, "READY")

    def registered_as(self, model: Model) -> set[str]:
        by_run = f"runs:/{model.run}/{model.name}"
        search = self._client.search_model_versions
        # A version that was made from a model's URI alone may not name its run.
        conditions = [f"run_id = '{model.run}'", f"source_path = '{model.uri}'"]
        return {
            version.name
            for condition in conditions
            for version in _all_pages(partial(search, condition))
            if model.id in version.source or version.source == by_run
        }

    def delete_model(self, model: Model) -> None:
        self._client.delete_logged_model(model.id)
