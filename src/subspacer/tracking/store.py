"""What Subspacer needs of an MLflow store. `database.py` and `server.py` each provide it."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

PARENT_TAG = "mlflow.parentRunId"
STUDY_TAG, TRIAL_TAG, WINNER_TAG = "subspacer.study", "subspacer.trial", "subspacer.winner"
MODEL_NAME = "model"

Metrics = Sequence[tuple[str, float, int]]  # Name, value and step.


def now() -> int:
    """In milliseconds, as MLflow keeps time."""
    return int(time.time() * 1000)


@dataclass(frozen=True)
class Experiment:
    id: str
    deleted: bool = False


@dataclass
class Run:
    """`metrics` has the latest value of each."""

    id: str
    artifact_uri: str
    status: str = "RUNNING"
    deleted: bool = False
    tags: dict[str, str] = field(default_factory=dict)
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    """A logged model. `run` is the id of the run that logged it."""

    id: str
    name: str
    run: str
    artifact_uri: str
    ready: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def uri(self) -> str:
        return f"models:/{self.id}"


class Store(Protocol):
    def transaction(self) -> AbstractContextManager[object]:
        """Every write is made inside one. A server takes each write as it comes."""

    def close(self) -> None: ...

    def find_experiment(self, name: str) -> Experiment | None: ...

    def create_experiment(self, name: str, artifact_uri: str | None) -> Experiment: ...

    def restore_experiment(self, experiment: str) -> None: ...

    def tag_experiment(self, experiment: str, key: str, value: str) -> None: ...

    def delete_experiment_if_empty(self, experiment: str) -> None:
        """Its name is free afterwards."""

    def runs(self, experiment: str, study: str | None) -> list[Run]:
        """The runs of one study, or of all studies. Deleted ones are among them."""

    def is_active(self, run: Run) -> bool: ...

    def create_run(
        self, experiment: str, name: str, start: int, tags: Mapping[str, str]
    ) -> Run: ...

    def restore_run(self, run: Run) -> None: ...

    def log(
        self, run: Run, params: Mapping[str, str], metrics: Metrics, tags: Mapping[str, str]
    ) -> None:
        """A server keeps the first value of a parameter."""

    def untag(self, run: Run, key: str) -> None: ...

    def set_status(self, run: Run, status: str) -> None: ...

    def delete_run(self, run: Run) -> None: ...

    def models(self, experiment: str) -> list[Model]: ...

    def create_model(
        self, experiment: str, run: Run, params: Mapping[str, str], tags: Mapping[str, str]
    ) -> Model: ...

    def log_model_metrics(self, model: Model, run: Run, metrics: Mapping[str, float]) -> None: ...

    def finish_model(self, model: Model) -> None: ...

    def registered_as(self, model: Model) -> set[str]:
        """The names in the model registry that have it as a version."""

    def delete_model(self, model: Model) -> None: ...
