"""A study's model as a folder in MLflow's MLmodel format, with the scikit-learn flavor.

`mlflow.sklearn.save_model` takes seconds to import, pickles the model anew, and serves only
`predict`. Here a small loader of our own serves the rest.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import Any

from subspacer.data.cells import is_number
from subspacer.files import digest
from subspacer.schema import Manifest
from subspacer.tracking.store import Model

_LOADER_CODE = resources.files("subspacer.stock").joinpath("answers.py").read_text("utf-8")
# One process may load models of several releases, and Python imports each name only once.
_LOADER = f"subspacer_answers_{digest(_LOADER_CODE)[:8]}"
_PARAMS = [
    {"name": "probabilities", "type": "boolean", "default": False, "shape": None},
    {"name": "interval", "type": "double", "default": 0.0, "shape": None},
    {"name": "times", "type": "double", "default": [], "shape": [-1]},
]
_OUTPUT_TYPES = {bool: "boolean", int: "long", float: "double"}


def model_files(model: Model, pickled: Path, manifest: Manifest) -> Mapping[str, str | Path]:
    """By name, each file's text or the file to copy."""
    libraries = {"mlflow": version("mlflow"), "cloudpickle": version("cloudpickle")}
    pins = [f"{name}=={number}" for name, number in (libraries | manifest.libraries).items()]
    description = {
        "artifact_path": model.artifact_uri,
        "flavors": {
            "python_function": {
                "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
                "loader_module": _LOADER,
                "code": "code",
                "data": "model.pkl",
                "predict_fn": "predict",
                "python_version": manifest.python,
            },
            "sklearn": {
                "pickled_model": "model.pkl",
                "serialization_format": "cloudpickle",
                "sklearn_version": manifest.libraries["scikit-learn"],
            },
        },
        "mlflow_version": libraries["mlflow"],
        "model_id": model.id,
        "model_uuid": model.id,
        "model_size_bytes": pickled.stat().st_size,
        "run_id": model.run,
        "utc_time_created": str(datetime.now(UTC).replace(tzinfo=None)),
        "signature": _signature(manifest),
    }
    conda = {
        "name": "mlflow-env",
        "channels": ["conda-forge"],
        "dependencies": [f"python={manifest.python}", "pip", {"pip": pins}],
    }
    virtualenv = {
        "python": manifest.python,
        "build_dependencies": ["pip", "setuptools", "wheel"],
        "dependencies": ["-r requirements.txt"],
    }
    return {
        "model.pkl": pickled,
        f"code/{_LOADER}.py": _LOADER_CODE,
        "requirements.txt": "\n".join(pins) + "\n",
        "conda.yaml": json.dumps(conda, indent=2),  # JSON is valid YAML.
        "python_env.yaml": json.dumps(virtualenv, indent=2),
        "MLmodel": json.dumps(description, indent=2),
    }


def _signature(manifest: Manifest) -> dict[str, Any]:
    inputs = [
        {"type": _type_of(column, manifest.ranges.get(column["name"], [])), "name": column["name"]}
        for column in manifest.columns
    ]
    output = _OUTPUT_TYPES.get(type(next(iter(manifest.classes), 0.0)), "string")
    parts = {"inputs": inputs, "outputs": [{"type": output}], "params": _PARAMS}
    return {name: json.dumps(part) for name, part in parts.items()}


def _type_of(column: Mapping[str, Any], low_mean_high: Sequence[float]) -> str:
    """MLflow refuses any other dtype, so a column that usually comes in several gets `any`.

    Whole numbers are integers or floats, depending on their gaps. Dates may be text or not.
    """
    if column.get("kind", "numeric") == "numeric":
        fractions = any(end % 1 for end in low_mean_high[::2])
        return "double" if fractions and column.get("style", ".") == "." else "any"
    levels = column.get("levels", ())
    words = any(not is_number(level) and level.lower() not in ("true", "false") for level in levels)
    return "string" if words and not column.get("as_category") else "any"
