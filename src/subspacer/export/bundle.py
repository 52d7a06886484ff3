"""The exported pickle and the manifest beside it."""

import json
import pickle
import platform
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cloudpickle

from subspacer import stock
from subspacer.data.columns import Column
from subspacer.engine.problem import Problem, library_versions
from subspacer.errors import UserError, describe
from subspacer.export.assembly import features_of
from subspacer.export.checks import training_ranges
from subspacer.export.reader import stock_reader
from subspacer.files import as_private_as, is_stream, replacing
from subspacer.records import Trial

EXPORT_FORMAT = 2
_ALWAYS_NEEDED = ("scikit-learn", "numpy", "scipy", "pandas")


def describe_members(problem: Problem, trial: Trial) -> list[dict[str, Any]]:
    """Each member with its columns by name; none where the trial stopped before it had any."""
    if trial.combiner is None:
        words = (member.words for member in trial.design.members)
        return [{"selector": s, "k": k, "model": m, "features": []} for s, k, m in words]
    described = []
    for chosen, weight in zip(trial.members, trial.combiner.weights, strict=True):
        member, features = chosen.member, problem.table.named(chosen.columns)
        described.append(
            {
                "selector": member.selector.name,
                "k": len(features),
                "model": member.model.name,
                "features": features,
                "weight": weight / sum(trial.combiner.weights),
                "score": chosen.score,
                "spec": dict(zip(("selector", "k", "model"), member.words, strict=True)),
            }
        )
    return described


def make_manifest(problem: Problem, trial: Trial, details: Mapping[str, Any]) -> dict[str, Any]:
    assert trial.combiner
    table, task = problem.table, problem.table.task
    models = [m for chosen in trial.members for m in problem.models_within(chosen.member.model)]
    needed = (*_ALWAYS_NEEDED, *(model.name for model in models))
    versions = library_versions()
    features = features_of(problem, trial)
    columns = [table.columns[column] for column in features]
    return {
        "format": EXPORT_FORMAT,
        "subspacer": versions.get("subspacer"),
        "python": platform.python_version(),
        "libraries": {n: v for n, v in versions.items() if n.removesuffix("-cpu") in needed},
        **details,
        "trial": trial.number,
        "task": task.kind,
        "target": table.target,
        "classes": list(task.classes),
        "positive_class": task.classes[task.positive] if task.binary else None,
        "threshold": trial.combiner.threshold,
        "scoring": task.scoring,
        "search_score": trial.score,
        "voting": str(trial.design.voting),
        "members": describe_members(problem, trial),
        "features": [column.name for column in columns],
        "columns": [column.to_json() for column in columns],
        "ranges": training_ranges(table, features),
        "headerless": all(isinstance(column.source, int) for column in columns),
        "width": len(table.columns) + len(table.ignored) + 1,
        "na_values": list(table.na_values),
        "holds_training_rows": any(problem.model(model).holds_rows for model in models),
    }


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def manifest_columns(manifest: Mapping[str, Any]) -> list[Column]:
    return [Column(**column) for column in manifest["columns"]]


def manifests_beside(path: Path) -> list[Path]:
    """None for a stream. For a link, also the one beside its target, which would go stale."""
    if is_stream(path):
        return []
    targets = manifest_path(path.resolve())
    return [manifest_path(path), *([targets] if path.is_symlink() and targets.exists() else [])]


def save(model: Any, manifest: Mapping[str, Any], path: Path) -> None:
    text = json.dumps(manifest, ensure_ascii=False, default=str)
    model.manifest_ = text  # A copy inside, for a pickle that travels alone.
    manifests = manifests_beside(path)
    # The model is moved into place first, and nothing is unless all could be written.
    with as_private_as([path], manifests), ExitStack() as drafts:
        for beside in manifests:
            drafts.enter_context(replacing(beside)).write_text(text, encoding="utf-8")
        with replacing(path) as draft, draft.open("wb") as file:
            cloudpickle.dump(model, file)  # A plain pickle, but for a user's own local classes.


def load(path: Path) -> tuple[Any, dict[str, Any]]:
    """The model and its manifest. The versions are checked before the pickle is opened."""
    if not path.is_file():
        raise UserError(f"There is no model file {path}. `subspacer export -o {path}` writes one.")
    try:
        if manifest_path(path).exists():
            _check_versions(path, json.loads(manifest_path(path).read_text(encoding="utf-8")))
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            model = pickle.load(file)
        manifest = json.loads(model.manifest_)
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"Cannot load {path} as a Subspacer model ({describe(error)}). "
            "`subspacer export` writes it anew."
        ) from error
    _check_versions(path, manifest)
    if manifest["format"] == 1:  # Its reader knew only the spellings that training had seen.
        model.steps[0] = ("read", stock_reader(manifest_columns(manifest), manifest["na_values"]))
        stock.pin_output(model)
    return model, manifest


def _check_versions(path: Path, manifest: Mapping[str, Any]) -> None:
    if manifest["format"] > EXPORT_FORMAT:
        raise UserError(
            f"{path} comes from a newer Subspacer ({manifest['subspacer']}). Upgrade Subspacer, "
            "or write the model anew with `subspacer export`."
        )
    installed = {name.removesuffix("-cpu"): v for name, v in library_versions().items()}
    differing = [
        f"{name} {version} (here: {here})"
        for name, version in manifest["libraries"].items()
        if (here := installed.get(name.removesuffix("-cpu"), "none")).split(".")[:2]
        != version.split(".")[:2]
    ]
    if differing:
        raise UserError(
            f"{path} was made with other library versions: {', '.join(differing)}. Install those, "
            "or write the model anew with `subspacer export`."
        )
