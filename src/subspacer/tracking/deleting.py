"""Removing a study from MLflow."""

import logging
from contextlib import chdir, closing, nullcontext
from pathlib import Path

from subspacer.errors import UserError, listing
from subspacer.tracking import artifacts
from subspacer.tracking.location import Location, prepare_environment
from subspacer.tracking.store import STUDY_TAG, TRIAL_TAG, Store
from subspacer.tracking.trouble import Trouble

logger = logging.getLogger(__name__)


def delete_study(root: Path, name: str, study_id: str | None, uri: str | None) -> None:
    """Delete the study's runs, logged models and artifacts, and its experiment if that empties it.

    Without `study_id`, the study is known by its name. A model that is a version in the model
    registry stays, since it may be in use. After an error, a second call does the rest.
    """
    location = Location(root.resolve(), uri)
    prepare_environment()
    try:
        if location.remote or location.file.exists():
            with nullcontext() if uri else chdir(location.root), closing(location.open()) as store:
                _delete(store, location, name, study_id)
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"Cannot delete the study {name!r} from MLflow: {Trouble.of(error).cause.rstrip('.')}. "
            "Check that MLflow's store can be reached and written, and try again."
        ) from error


def _delete(store: Store, location: Location, name: str, study_id: str | None) -> None:
    experiment = store.find_experiment(name)
    if not experiment or not (runs := store.runs(experiment.id, study_id)):
        return
    if not location.embedded and len({r.tags[STUDY_TAG] for r in runs if not r.deleted}) > 1:
        raise UserError(
            f"MLflow holds several studies named {name!r}, and without the study's folder there "
            "is no telling which is yours. Delete its runs in MLflow's UI."
        )
    ids = {run.id for run in runs}
    for model in store.models(experiment.id):
        if model.run not in ids:
            continue
        if names := store.registered_as(model):
            logger.warning("The model %s stays: it is registered as %s.", model.id, listing(names))
            continue
        artifacts.remove(location, model)
        with store.transaction():
            store.delete_model(model)
    # Files go first, since only the records say where they are.
    for run in runs:
        artifacts.remove(location, run)
    with store.transaction():
        for run in sorted(runs, key=lambda run: TRIAL_TAG not in run.tags):
            store.delete_run(run)
        store.delete_experiment_if_empty(experiment.id)
    artifacts.remove_folder_if_empty(location, name)
