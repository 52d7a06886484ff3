"""MLflow's UI, on loopback, in this very process: whatever ends it, nothing is left behind."""

import json
import logging
import os
import socket
import sqlite3
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from subspacer.errors import UserError
from subspacer.tracking import QUIET_ENVIRONMENT, embedded, view
from subspacer.tracking.database import Database
from subspacer.tracking.store import PARENT_TAG, TRIAL_TAG

logger = logging.getLogger(__name__)
HOST = "127.0.0.1"
# Only the browser knows whether an address names a page, after its #. On a first visit MLflow
# would also show its menu for language models, and cover the table with its assistant.
_ON_ARRIVAL = """<script>
location.hash || location.replace({landing});
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
</script>"""


def serve(root: Path, port: int, announce: Callable[[str], None]) -> None:
    if not (root / embedded.DATABASE).exists():
        raise UserError(
            f"There is no {root / embedded.DATABASE}. Run a study in this folder first."
        )
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Cannot listen on port {port} ({error}). Pick another with --port."
        ) from None
    root = root.resolve()
    embedded.follow_move(root)
    os.chdir(root)
    # These are how `mlflow server` hands its options to the application that it starts.
    os.environ.update(
        QUIET_ENVIRONMENT,
        _MLFLOW_SERVER_FILE_STORE=embedded.URI,
        _MLFLOW_SERVER_REGISTRY_STORE=embedded.URI,
        _MLFLOW_SERVER_ARTIFACT_ROOT=embedded.artifact_root(root),
    )
    with warnings.catch_warnings(action="ignore"):
        import uvicorn
        from mlflow.server import app as pages
        from mlflow.server.fastapi_app import app

    index = Path(pages.static_folder or "", "index.html").read_text(encoding="utf-8")

    def front_page() -> str:
        script = _ON_ARRIVAL.format(landing=json.dumps(_landing(root)))
        return index.replace("</head>", f"{script}</head>", 1)

    pages.view_functions["serve"] = front_page
    announce(f"http://{HOST}:{listener.getsockname()[1]}/{_landing(root)}")
    config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])


def _landing(root: Path) -> str:
    """The address of the trials of the study that was run last."""
    with closing(Database(root / embedded.DATABASE)) as database:
        if not (latest := database.latest_study()):
            return view.address("0", saved=False)
        experiment, study = latest
        trials = [run for run in database.runs(experiment, study) if TRIAL_TAG in run.tags]
        if trials and not database.experiment_has_tag(
            experiment, view.TAG
        ):  # An earlier release's.
            metrics = {name for run in trials for name in run.metrics}
            try:
                with database.transaction():
                    view.save(database, experiment, trials[-1].tags[PARENT_TAG], metrics)
            except sqlite3.OperationalError:
                logger.info("The view of the trials cannot be saved.", exc_info=True)
        return view.address(experiment, saved=database.experiment_has_tag(experiment, view.TAG))
