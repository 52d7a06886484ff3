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

from subspacer.design import Member
from subspacer.engine.problem import Problem, library_versions
from subspacer.errors import UserError, describe
from subspacer.export.assembly import features_of
from subspacer.export.checks import training_ranges
from subspacer.files import as_private_as, is_stream, replacing
from subspacer.records import Estimate, Trial
from subspacer.schema import EXPORT_FORMAT, Manifest, MemberSummary

_ALWAYS_NEEDED = ("scikit-learn", "numpy", "scipy", "pandas")


def spec_of(member: Member) -> dict[str, Any]:
    return dict(zip(("selector", "k", "model", "transform"), member.words, strict=False))


def describe_members(problem: Problem, trial: Trial) -> list[MemberSummary]:
    """Each member with its columns by name; none if the trial did not complete."""
    weights = trial.combiner.weights if trial.combiner else ()
    return [
        MemberSummary(
            transform=chosen.member.transform.name,
            selector=chosen.member.selector.name,
            k=problem.width if chosen.columns is None else len(chosen.columns),
            model=chosen.member.model.name,
            features=problem.table.named(chosen.columns),
            weight=weight / sum(weights),
            score=chosen.score,
            spec=spec_of(chosen.member),
        )
        for chosen, weight in zip(trial.members, weights, strict=True)
    ]


def make_manifest(
    problem: Problem, trial: Trial, study: str, data: dict[str, Any], estimate: Estimate | None
) -> Manifest:
    assert trial.combiner
    table, target, threshold = problem.table, problem.table.target, trial.combiner.threshold
    models = [m for chosen in trial.members for m in problem.models_within(chosen.member.model)]
    needed = (*_ALWAYS_NEEDED, *(model.name for model in models))
    versions = library_versions()
    features = features_of(problem, trial)
    columns = [table.columns[column] for column in features]
    return Manifest(
        subspacer=versions.get("subspacer"),
        python=platform.python_version(),
        libraries={n: v for n, v in versions.items() if n.removesuffix("-cpu") in needed},
        study=study,
        data=data,
        estimate=estimate,
        trial=trial.number,
        task=target.kind,
        target=target.name,
        classes=list(target.classes),
        positive_class=target.positive_class,
        target_options=target.options,
        threshold=list(threshold) if isinstance(threshold, tuple) else threshold,
        scoring=target.metric.name,
        search_score=trial.score,
        voting=str(trial.design.voting),
        members=describe_members(problem, trial),
        features=[column.name for column in columns],
        columns=[column.to_json() for column in columns],
        ranges=training_ranges(table, features),
        headerless=all(isinstance(column.source, int) for column in columns),
        width=len(table.columns) + len(table.ignored) + 1,
        na_values=list(table.na_values),
        reading=dict(table.reading),
        holds_training_rows=any(problem.model(model).holds_rows for model in models),
    )


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def manifests_beside(path: Path) -> list[Path]:
    """None for a stream. For a link, also the one beside its target, which would go stale."""
    if is_stream(path):
        return []
    targets = manifest_path(path.resolve())
    return [manifest_path(path), *([targets] if path.is_symlink() and targets.exists() else [])]


def save(model: Any, manifest: Manifest, path: Path) -> None:
    text = json.dumps(manifest.model_dump(), ensure_ascii=False, default=str)
    model.manifest_ = text  # A copy inside, for a pickle that travels alone.
    manifests = manifests_beside(path)
    # The model is moved into place first, and nothing is unless all could be written.
    with as_private_as([path], manifests), ExitStack() as drafts:
        for beside in manifests:
            drafts.enter_context(replacing(beside)).write_text(text, encoding="utf-8")
        with replacing(path) as draft, draft.open("wb") as file:
            cloudpickle.dump(model, file)  # A plain pickle, but for a user's own local classes.


def load(path: Path) -> tuple[Any, dict[str, Any]]:
    """The model and its manifest as stored. Versions are checked before the pickle is opened."""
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
