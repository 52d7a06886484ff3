"""Writing a study to MLflow. This runs in the tracker's own process.

Every write can be repeated, so catching up after a kill or an outage is just writing again.
"""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

from subspacer.errors import as_fit_error
from subspacer.files import digest
from subspacer.schema import Manifest
from subspacer.tracking import artifacts, view
from subspacer.tracking.entries import FORMAT_TAG, Heading, TrialEntry
from subspacer.tracking.location import prepare_environment
from subspacer.tracking.model_files import model_files
from subspacer.tracking.store import (
    MODEL_NAME,
    PARENT_TAG,
    STUDY_TAG,
    TRIAL_TAG,
    WINNER_TAG,
    Metrics,
    Model,
    Run,
    Store,
    now,
)
from subspacer.tracking.trouble import Trouble

RETRY_SECONDS = 5
_CONTENT_TAG = "subspacer.content"  # A digest of what a logged model is, and of its figures.


class Logbook:
    def __init__(self, heading: Heading) -> None:
        prepare_environment()
        logging.disable(logging.WARNING)
        os.chdir(heading.root)
        self.heading = heading
        self._study: _Study | None = None
        self._backlog: list[TrialEntry] = []
        self._next_try = 0.0

    def add(self, entries: Sequence[TrialEntry]) -> None:
        """What fails here stays in the backlog, for a later call or for `finish`."""
        self._backlog += entries
        if time.monotonic() >= self._next_try:
            try:
                self._study = self._study or self._open()
                self._catch_up(self._study)
            except Exception:
                self._study, self._next_try = None, time.monotonic() + RETRY_SECONDS
                raise

    def finish(
        self,
        status: str,
        metrics: Mapping[str, float],
        files: Sequence[Path],
        model: tuple[Path, Manifest] | None,
    ) -> tuple[Trouble, Exception] | None:
        """Close the parent run. If that fails, returns why, and the error for the log."""
        try:
            study = self._study if self._study and self._study.is_active() else self._open()
            try:
                self._catch_up(study)
                study.log_results(metrics, files, model)
            finally:
                study.close(status)
        except Exception as error:
            return Trouble.of(error), as_fit_error(error)
        return None

    def _open(self) -> _Study:
        return _Study(self.heading, self.heading.location.open())

    def _catch_up(self, study: _Study) -> None:
        while batch := self._backlog[: self.heading.batch_size]:
            study.log_trials(batch)
            del self._backlog[: len(batch)]


class _Study:
    """A study's runs in an open store. After an error it is out of date, and is opened anew."""

    def __init__(self, heading: Heading, store: Store) -> None:
        self._heading, self._location, self._store = heading, heading.location, store
        place = artifacts.prepare_location(self._location, heading.name)
        with store.transaction():
            found = store.find_experiment(heading.name) or store.create_experiment(
                heading.name, place
            )
            if found.deleted:  # It keeps its name, and refuses new runs.
                store.restore_experiment(found.id)
            self._experiment = found.id
            runs = store.runs(found.id, heading.study_id)
            self._parent = self._open_parent([run for run in runs if TRIAL_TAG not in run.tags])
            view.save(store, found.id, self._parent.id)
        self._trials = {
            int(run.tags[TRIAL_TAG]): run
            for run in runs
            if TRIAL_TAG in run.tags and not run.deleted
        }

    def _open_parent(self, parents: Sequence[Run]) -> Run:
        heading, store = self._heading, self._store
        if parents:
            parent = min(parents, key=lambda run: run.deleted)
            if parent.deleted:  # Deleting a parent leaves its trials and its model behind.
                store.restore_run(parent)
            store.set_status(parent, "RUNNING")
        else:
            tags = {STUDY_TAG: heading.study_id}
            parent = store.create_run(self._experiment, heading.name, now(), tags)
        self._log(parent, {k: v for k, v in heading.params.items() if k not in parent.params})
        return parent

    def is_active(self) -> bool:
        return self._store.is_active(self._parent)

    def close(self, status: str) -> None:
        with self._store.transaction():
            self._store.set_status(self._parent, status)

    def _log(
        self,
        run: Run,
        params: Mapping[str, str] | None = None,
        metrics: Metrics = (),
        tags: Mapping[str, str] | None = None,
    ) -> None:
        if params or metrics or tags:
            self._store.log(run, params or {}, metrics, tags or {})
            run.params.update(params or {})
            run.tags.update(tags or {})
            run.metrics.update({key: value for key, value, _ in metrics})

    def log_trials(self, entries: Sequence[TrialEntry]) -> None:
        """The runs are made first, so that a kill leaves no files that no run knows of."""
        with self._store.transaction():
            for entry in entries:
                if entry.number not in self._trials:
                    self._trials[entry.number] = self._create_trial(entry)
        due = {entry.number for entry in entries if self._is_due(entry)}
        for entry in entries:
            if entry.number in due:
                uri, root = self._trials[entry.number].artifact_uri, self._heading.root
                with artifacts.as_private_as([root], root, uri):
                    artifacts.put(self._location, uri, entry.files)
        with self._store.transaction():
            for entry in entries:
                self._complete_trial(entry, due=entry.number in due)
            scores = {n: run.metrics.get("selection_score") for n, run in self._trials.items()}
            if ranked := [(score, n) for n, score in scores.items() if score is not None]:
                self._mark_winner(max(ranked)[1])

    def _create_trial(self, entry: TrialEntry) -> Run:
        tags = {
            PARENT_TAG: self._parent.id,
            STUDY_TAG: self._heading.study_id,
            TRIAL_TAG: str(entry.number),
        }
        start = now() - int(entry.seconds * 1000)
        return self._store.create_run(self._experiment, f"trial {entry.number}", start, tags)

    def _is_due(self, entry: TrialEntry) -> bool:
        """Whether its run is unfinished, or was written by an earlier release."""
        run = self._trials[entry.number]
        return run.status == "RUNNING" or FORMAT_TAG not in run.tags

    def _complete_trial(self, entry: TrialEntry, *, due: bool) -> None:
        run = self._trials[entry.number]
        unfinished = run.status == "RUNNING"
        orphan = run.tags.get(PARENT_TAG) != self._parent.id  # Its parent is gone for good.
        if entry.best_so_far is not None and (unfinished or orphan):
            self._log(self._parent, metrics=[("best_cv_score", entry.best_so_far, entry.number)])
        if orphan:
            self._log(run, tags={PARENT_TAG: self._parent.id})
        if due:
            metrics = [metric for metric in entry.metrics if metric[0] not in run.metrics]
            self._log(run, entry.params, metrics, entry.tags)
        if unfinished:
            self._store.set_status(run, entry.status)
            run.status = entry.status

    def _mark_winner(self, winner: int) -> None:
        for number, run in self._trials.items():
            if number != winner and WINNER_TAG in run.tags:
                self._store.untag(run, WINNER_TAG)
                del run.tags[WINNER_TAG]
        if WINNER_TAG not in self._trials[winner].tags:
            self._log(self._trials[winner], tags={WINNER_TAG: "true"})

    def log_results(
        self,
        metrics: Mapping[str, float],
        files: Sequence[Path],
        model: tuple[Path, Manifest] | None,
    ) -> None:
        parent = self._parent
        with self._store.transaction():
            changed = [(k, v, 0) for k, v in metrics.items() if parent.metrics.get(k) != v]
            self._log(parent, metrics=changed)
            if model:
                self._mark_winner(model[1].trial)
        sources = [*files, *([model[0]] if model else [])]
        with artifacts.as_private_as(sources, self._heading.root, parent.artifact_uri):
            named = {path.name: path for path in files}
            artifacts.put(self._location, parent.artifact_uri, named, link=True)
            if model and (self._heading.register or not self._location.remote):
                self._keep_model(*model, metrics)

    def _keep_model(self, path: Path, manifest: Manifest, metrics: Mapping[str, float]) -> None:
        """Leave the study with one logged model, besides those that are registered."""
        store, parent = self._store, self._parent
        content = digest(manifest.model_dump(), sorted(metrics.items()))
        earlier = [
            model
            for model in store.models(self._experiment)
            if (model.run, model.name) == (parent.id, MODEL_NAME)
        ]
        same = (
            model
            for model in earlier
            if model.ready
            and model.tags.get(_CONTENT_TAG) == content
            and not artifacts.is_lost(model.artifact_uri, "model.pkl")
        )
        current = next(same, None) or self._log_model(path, manifest, metrics, content)
        # The study may have become private since the model was logged.
        artifacts.close_to_others([path], self._heading.root, current.artifact_uri)
        with store.transaction():
            self._log(parent, tags={"subspacer.model_uri": current.uri})
        if (name := self._heading.register) and name not in store.registered_as(current):
            from subspacer.tracking.server import register

            with redirect_stderr(StringIO()):  # MLflow prints its progress.
                register(self._location.client_uri, current, name)
        for model in earlier:
            if model.id != current.id and not store.registered_as(model):
                artifacts.remove(self._location, model)
                with store.transaction():
                    store.delete_model(model)

    def _log_model(
        self, path: Path, manifest: Manifest, metrics: Mapping[str, float], content: str
    ) -> Model:
        store, trial = self._store, self._trials[manifest.trial]
        tags = {TRIAL_TAG: str(manifest.trial), _CONTENT_TAG: content}
        with store.transaction():
            model = store.create_model(self._experiment, self._parent, trial.params, tags)
        artifacts.put(self._location, model.artifact_uri, model_files(model, path, manifest))
        own = {key: value for key, value in trial.metrics.items() if key != "fold_score"}
        with store.transaction():
            store.log_model_metrics(model, trial, own)
            store.log_model_metrics(
                model, self._parent, {k: v for k, v in metrics.items() if k not in own}
            )
            store.finish_model(model)
        return model
