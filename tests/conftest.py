import os

import cloudpickle
import pytest
from hypothesis import HealthCheck, settings

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each command would compile the source anew.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """A spawned worker cannot import a test module, so what those define is sent whole."""
    if os.environ.get("SUBSPACER_START_METHOD") == "spawn":
        for module in {item.module for item in items}:
            cloudpickle.register_pickle_by_value(module)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("MLFLOW_TRACKING_URI", "SUBSPACER_STORAGE"):
        monkeypatch.delenv(name, raising=False)
