"""MLflow's UI, on loopback, in this very process: whatever ends it, nothing is left behind."""

import os
import socket
import warnings
from collections.abc import Callable
from pathlib import Path

from subspacer.errors import UserError
from subspacer.tracking import QUIET_ENVIRONMENT, embedded

HOST = "127.0.0.1"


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
        from mlflow.server.fastapi_app import app

    # Left to itself, MLflow opens on its pages for language models, which show no runs.
    page = f"#/experiments/{embedded.latest_experiment(root)}/runs?workflowType=machine_learning"
    announce(f"http://{HOST}:{listener.getsockname()[1]}/{page}")
    config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])
