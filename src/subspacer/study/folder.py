"""A study's own files under mlruns/studies/: its table, folds, best model and report."""

import json
import platform
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle
import filelock
import numpy as np
from scipy import sparse

from subspacer.data.column import Column
from subspacer.data.folds import Fold
from subspacer.data.table import Table
from subspacer.engine.problem import Problem
from subspacer.errors import UserError, describe
from subspacer.files import (
    as_private_as,
    replacing,
    sweep_drafts,
    write_errors_explained,
    write_text,
)
from subspacer.logs import logging_to
from subspacer.metrics import own_metric
from subspacer.search.database import embedded_url, sqlite_url, without_password
from subspacer.search.store import Store
from subspacer.study import migration, own_objects
from subspacer.study.definition import STUDY_FORMAT
from subspacer.study.location import OWN_FILES, SHARED, AlreadyRunning, StudyLocation
from subspacer.study.location import ROOT as ROOT
from subspacer.targets import target_for

_LISTS = ("keep", "na_values", "notes", "file_order")
_ROW_ARRAYS = ("y", "origin", "groups", "times", "weights")


@dataclass(frozen=True)
class StudyFolder(StudyLocation):
    """Reads and writes the files, and opens the study's database."""

    @contextmanager
    def running(self, sources: Sequence[Path] | None) -> Iterator[None]:
        """For the length of a run: keep the files as private as `sources`, locked and logged."""
        copies = [*(self.root / name for name in SHARED), self.path]
        copies += [self / name for name in OWN_FILES]
        with as_private_as(sources, copies), self.lock(), logging_to(self / "study.log"):
            with write_errors_explained(self.path):
                sweep_drafts(self.path, OWN_FILES)
            yield

    def lock(self) -> AbstractContextManager[Any]:
        """Take the lock that a run holds, until the block that it is used for ends."""
        with write_errors_explained(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                # The workers of a run that was just killed hold on to its lock for a moment.
                return filelock.FileLock(self / "lock", timeout=1).acquire()
            except filelock.Timeout:
                raise AlreadyRunning(self.name) from None

    @contextmanager
    def damage_explained(self) -> Iterator[None]:
        """Around the reading of stored files, whose parsers may raise anything."""
        try:
            yield
        except UserError, MemoryError:
            raise
        except PermissionError as error:
            raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
        except Exception as error:
            raise UserError(
                f"The study {self.name!r} is damaged ({describe(error)}). Delete {self.path} and "
                "run the study again, which keeps its trials, or run it under another `name`."
            ) from error

    def open_store(self, storage: str | None, *, create: bool = True) -> Store:
        """Without `storage`, the database that the study was last run with."""
        embedded = embedded_url if create else sqlite_url
        url = storage or self.storage or embedded(self.database)
        return Store(url, self.name, create=create)

    def mark_run(self, storage: str | None) -> None:
        url = without_password(storage) if storage else self.storage
        write_text(self / "study.json", json.dumps({"name": self.name, "storage": url}))

    def holds(self, study_id: str) -> bool:
        """Whether the files are this study's, and not a namesake's from another database."""
        return (self / "id").exists() and (self / "id").read_bytes() == study_id.encode()

    def save_problem(self, study_id: str, problem: Problem, folds: list[Fold]) -> None:
        """With these, the study can export its models whatever becomes of the data file."""
        table, target = problem.table, problem.table.target
        for stale in ("id", "own.pkl", "best.pkl", "values.npy", "values.npz"):
            (self / stale).unlink(missing_ok=True)
        if sparse.issparse(table.values):
            with replacing(self / "values.npz") as draft:
                sparse.save_npz(draft, table.values, compressed=False)
        else:
            with replacing(self / "values.npy") as draft:
                np.save(draft, table.values)
        with replacing(self / "rows.npz") as draft:
            arrays = {name: getattr(table, name) for name in _ROW_ARRAYS}
            np.savez(draft, **{name: a for name, a in arrays.items() if a is not None})
        if problem.own or target.metric.scorer:
            with replacing(self / "own.pkl") as draft:
                draft.write_bytes(cloudpickle.dumps((dict(problem.own), target.metric.scorer)))
        listed = [
            {
                "repeat": f.repeat,
                "train": table.origin[f.train].tolist(),
                "test": table.origin[f.test].tolist(),
            }
            for f in folds
        ]
        write_text(self / "folds.json", json.dumps(listed, separators=(",", ":")))
        facts = {
            "format": STUDY_FORMAT,
            "python": platform.python_version(),
            "columns": [column.to_json() for column in table.columns],
            "ignored": [column.to_json() for column in table.ignored],
            "task": {
                "classes": target.classes,
                "positive": getattr(target, "positive", 1),
                "scoring": target.metric.name,
                "reads": target.metric.reads,
                "options": target.options,
            },
            "target": target.name,
            "reading": table.reading,
            **{name: getattr(table, name) for name in _LISTS},
            "problem": [problem.seed, problem.calibrate, problem.max_features],
        }
        write_text(self / "table.json", json.dumps(facts, default=str))
        write_text(self / "id", study_id)

    def _load_own(self, python: str | None) -> tuple[dict[str, Any], Any]:
        """The user's own selectors and models by name, and their scorer."""
        if not (self / "own.pkl").exists():
            return {}, None
        try:
            return own_objects.load(self / "own.pkl", python or self._python_of_model())
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"The study {self.name!r} uses your own selector, model or scorer, which cannot "
                f"be imported here ({describe(error)}). Install it, or add it to PYTHONPATH."
            ) from error

    def _python_of_model(self) -> str | None:
        """Format 1 has Python's version only in its model's manifest."""
        path = self / "best.pkl.json"
        return json.loads(path.read_text("utf-8")).get("python") if path.exists() else None

    def _load_values(self) -> Any:
        if self.values_file.suffix == ".npz":
            return sparse.load_npz(self.values_file)
        return np.asarray(np.load(self.values_file, mmap_mode="r"))

    def table_facts(self) -> dict[str, Any]:
        return migration.table_facts(json.loads((self / "table.json").read_text("utf-8")))

    def load_problem(self, *, with_own: bool = True) -> Problem:
        """Without the user's own objects it can be described but not fitted, and no code runs."""
        facts = self.table_facts()
        own, scorer = self._load_own(facts.get("python")) if with_own else ({}, None)
        task = facts["task"]
        target = target_for(
            facts["target"], task["classes"], task["positive"], task.get("options", {})
        )
        if task["scoring"] == "custom":
            target = replace(target, chosen_metric=own_metric(task["reads"], scorer))
        else:
            target = target.scored_by(task["scoring"])
        lists: dict[str, Any] = {name: tuple(facts[name]) for name in _LISTS}
        with np.load(self / "rows.npz") as arrays:
            table = Table(
                self._load_values(),
                tuple(Column.from_json(column) for column in facts["columns"]),
                target=target.learned_from(arrays["y"]),
                ignored=tuple(Column.from_json(column) for column in facts["ignored"]),
                reading=facts.get("reading", {}),
                **lists,
                **arrays,
            )
        seed, calibrate, max_features = facts["problem"]
        return Problem(table, seed, calibrate, max_features, own)

    def load_folds(self) -> list[Fold]:
        """The folds list rows by their place in the file as it was then, not as it is now."""
        with self.damage_explained(), np.load(self / "rows.npz") as arrays:
            origin = arrays["origin"]
            place = np.zeros(origin.max() + 1, dtype=np.intp)
            place[origin] = np.arange(len(origin))
            listed = json.loads((self / "folds.json").read_text("utf-8"))
            return [Fold(place[f["train"]], place[f["test"]], f["repeat"]) for f in listed]
