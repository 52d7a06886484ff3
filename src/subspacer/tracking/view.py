"""The view of a study's trials that MLflow's UI opens on: a flat table, the winner on top."""

import json
from collections.abc import Collection

from subspacer.tracking.store import PARENT_TAG, WINNER_TAG, Store, now

_KEY = "subspacer"
TAG = f"mlflow.sharedViewState.{_KEY}"
_SCORES = ("selection_score", "cv_score")
_COLUMNS = (
    ("tags", [WINNER_TAG]),
    ("params", ["scoring"]),
    ("metrics", [*_SCORES, "n_members", "n_features"]),
    ("params", ["model_family", "selector", "k_min", "k_max", "spacing", "voting"]),
    ("params", ["lasso_alpha", "svc_c"]),
)
_WIDTHS = {
    "attributes.`Run Name`": 130,
    f"tags.`{WINNER_TAG}`": 140,
    "params.`scoring`": 220,
    "metrics.`selection_score`": 150,
    "params.`model_family`": 140,
}


def save(store: Store, experiment: str, parent: str, metrics: Collection[str] = _SCORES) -> None:
    """Trials of earlier releases lack the selection score among their `metrics`."""
    columns = [f"{kind}.`{name}`" for kind, names in _COLUMNS for name in names]
    state = {
        # The UI folds trials under their parent unless it is given a filter or an order.
        "searchFilter": f"tags.`{PARENT_TAG}` = '{parent}'",
        "orderByKey": f"metrics.`{_SCORES[0] if _SCORES[0] in metrics else _SCORES[1]}`",
        "orderByAsc": False,
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": _WIDTHS,
    }
    view = {"name": "Trials, best first", "createdAt": now(), "state": json.dumps(state)}
    store.tag_experiment(experiment, TAG, json.dumps(view))
    # Without this, MLflow opens on its pages for language models, which show no runs.
    store.tag_experiment(experiment, "mlflow.experimentKind", "custom_model_development")


def address(experiment: str, *, saved: bool) -> str:
    """The part of the UI's address from the #."""
    page = f"#/experiments/{experiment}/runs?workflowType=machine_learning"
    return f"{page}&viewStateShareKey={_KEY}" if saved else page
