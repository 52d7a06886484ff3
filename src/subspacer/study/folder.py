"""A study's own files under mlruns/studies/: its table, folds, best model and report."""

import json
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cloudpickle
import filelock
import numpy as np

from subspacer.data.columns import Column
from subspacer.data.folds import Fold
from subspacer.data.table import Table
from subspacer.engine.problem import Problem
from subspacer.errors import UserError, redact, suggest
from subspacer.files import digest, replacing, write_text
from subspacer.search.store import Store, embedded_url
from subspacer.task import Task

ROOT = Path("mlruns")
_ROW_ARRAYS = ("y", "origin", "groups", "times", "weights")


@dataclass(frozen=True)
class StudyFolder:
    root: Path
    name: str

    @classmethod
    def all(cls, root: Path = ROOT) -> list["StudyFolder"]:
        """The studies in `root`, the one that was run last first."""
        cards = sorted(root.glob("studies/*/study.json"), key=lambda card: -card.stat().st_mtime)
        return [cls(root.resolve(), json.loads(card.read_text("utf-8"))["name"]) for card in cards]

    @classmethod
    def find(cls, name: str | None, root: Path = ROOT) -> "StudyFolder":
        if not (folders := {folder.name: folder for folder in cls.all(root)}):
            raise UserError(
                f"There is no study in {root}/. Start one with `subspacer run`. "
                "A study in a shared database needs one run here too, which brings its table."
            )
        if name is not None and name not in folders:
            raise UserError(f"There is no study {name!r}. {suggest(name, folders)}")
        return folders[name or next(iter(folders))]

    def __truediv__(self, file: str) -> Path:
        slug = re.sub(r"[^A-Za-z0-9_-]+", "_", self.name)[:60]
        return self.root / "studies" / f"{slug}-{digest(self.name)[:6]}" / file

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            (self / "lock").parent.mkdir(parents=True, exist_ok=True)
            # The workers of a run that was just killed hold on to its lock for a moment.
            lock = filelock.FileLock(self / "lock", timeout=1).acquire()
        except filelock.Timeout:
            raise already_running(self.name) from None
        except OSError as error:
            raise UserError(f"Cannot write to {self.root}: {error.strerror}.") from None
        with lock:
            for draft in (self / "lock").parent.glob(".*"):  # Left by a kill.
                draft.unlink()
            yield

    @property
    def storage(self) -> str | None:
        """The study's database URL without its password; None for the embedded one."""
        card = self / "study.json"
        return json.loads(card.read_text("utf-8"))["storage"] if card.exists() else None

    def open_store(self, storage: str | None) -> Store:
        """Without `storage`, the database that the study was last run with."""
        return Store(storage or self.storage or embedded_url(self.root / "optuna.db"), self.name)

    def mark_run(self, storage: str | None) -> None:
        card = {"name": self.name, "storage": redact(storage) if storage else self.storage}
        write_text(self / "study.json", json.dumps(card))

    def holds(self, study_id: str) -> bool:
        """Whether the files are this study's, and not a namesake's from another database."""
        return (self / "id").exists() and (self / "id").read_text() == study_id

    def save_problem(self, study_id: str, problem: Problem, folds: list[Fold]) -> None:
        """With these, the study can export its models whatever becomes of the data file."""
        table, task = problem.table, problem.table.task
        for stale in ("id", "own.pkl", "best.pkl"):
            (self / stale).unlink(missing_ok=True)
        with replacing(self / "values.npy") as draft:
            np.save(draft, table.values)
        with replacing(self / "rows.npz") as draft:
            arrays = {name: getattr(table, name) for name in _ROW_ARRAYS}
            np.savez(draft, **{name: a for name, a in arrays.items() if a is not None})
        if problem.own or task.scorer:
            with replacing(self / "own.pkl") as draft:
                draft.write_bytes(cloudpickle.dumps((dict(problem.own), task.scorer)))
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
            "columns": [column.to_json() for column in table.columns],
            "ignored": [column.to_json() for column in table.ignored],
            "task": asdict(replace(task, scorer=None)),
            **{name: getattr(table, name) for name in ("target", "keep", "na_values", "notes")},
            "problem": [problem.seed, problem.calibrate, problem.max_features],
        }
        write_text(self / "table.json", json.dumps(facts, default=str))
        write_text(self / "id", study_id)

    def load_problem(self) -> Problem:
        facts = json.loads((self / "table.json").read_text("utf-8"))
        own, scorer = {}, None
        if (self / "own.pkl").exists():
            own, scorer = pickle.loads((self / "own.pkl").read_bytes())
        task = Task(
            **facts["task"] | {"classes": tuple(facts["task"]["classes"]), "scorer": scorer}
        )
        with np.load(self / "rows.npz") as arrays:
            table = Table(
                np.asarray(np.load(self / "values.npy", mmap_mode="r")),
                tuple(Column(**column) for column in facts["columns"]),
                task=task,
                target=facts["target"],
                keep=tuple(facts["keep"]),
                na_values=tuple(facts["na_values"]),
                ignored=tuple(Column(**column) for column in facts["ignored"]),
                notes=tuple(facts["notes"]),
                **arrays,
            )
        seed, calibrate, max_features = facts["problem"]
        return Problem(table, seed, calibrate, max_features, own)

    def load_folds(self) -> list[Fold]:
        """The folds list rows by their place in the file as it was then, not as it is now."""
        with np.load(self / "rows.npz") as arrays:
            origin = arrays["origin"]
        place = np.zeros(origin.max() + 1, dtype=np.intp)
        place[origin] = np.arange(len(origin))
        listed = json.loads((self / "folds.json").read_text("utf-8"))
        return [Fold(place[fold["train"]], place[fold["test"]], fold["repeat"]) for fold in listed]


def already_running(name: str) -> UserError:
    return UserError(f"The study {name!r} is already running. Wait for it, or give another `name`.")
