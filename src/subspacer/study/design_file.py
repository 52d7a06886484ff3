"""A trial as a study file of one fixed design."""

import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from subspacer.design import NO_TRANSFORM, Design
from subspacer.errors import UserError
from subspacer.export.bundle import spec_of
from subspacer.files import is_stream
from subspacer.records import Trial
from subspacer.study.folder import StudyFolder
from subspacer.study.inheritance import inherited_settings, roles_from_python
from subspacer.study.result import StudyResult, trial_name
from subspacer.study.sources import PATHS, relative_within
from subspacer.voting import VOTINGS

FIRST_LINE = "# A design exported by Subspacer."
_NO_PATH = (
    "The study does not know its table's path, since it was run from Python or by an earlier "
    'release. Add `data = "table.csv"` at the top of the file, with any options for reading it.'
)
_NO_ESTIMATE = (
    "The design was picked on this table, so an estimate on the same rows would be optimistic. "
    "For another table, remove `estimate`."
)
_NO_INNER_FOLDS = (
    "With `inner_folds=False` the voting is scored as the search scored it. Without that option, "
    "the score on a small table is stricter and takes six times the fits."
)


def design_file(
    folder: StudyFolder, result: StudyResult, trial: Trial, output: Path
) -> tuple[str, list[str]]:
    """The text for `output`, and what the user should hear about it."""
    _refuse_own_objects(folder, result, trial)
    definition, design, metric = result.definition, trial.design, result.problem.table.target.metric
    settings = inherited_settings(folder, result)
    notes = _caveats(result, settings)
    for key in settings.keys() & PATHS:
        if not (is_stream(output) or output.is_symlink()):
            settings[key] = relative_within(settings[key], output.parent.resolve())
    # The rows of a holdout are the only ones that had no part in picking the design.
    holdout = definition.estimate == "holdout"
    remarks = [] if holdout else [_NO_ESTIMATE]
    if trial.origin != "fixed" and VOTINGS[design.voting.name].learns:
        design = replace(design, voting=design.voting.with_defaults(inner_folds=False))
        remarks.append(_NO_INNER_FOLDS)
    settings |= {
        "scoring": metric.name,
        "estimate": "holdout" if holdout else "none",
        "designs": [_as_grid(design) or _as_list(design)],
    }
    value = abs(trial.score or 0) if metric.is_loss else trial.score
    score = "" if trial.score is None else f", whose CV score was {metric.label} {value:.6g}"
    origin = f"It is {trial_name(trial)} of the study {definition.name!r}{score}."
    comments = (line for text in (origin, *notes, *remarks) for line in textwrap.wrap(text, 98))
    heading = "\n# ".join([FIRST_LINE, *comments])
    if not is_stream(output) and output.suffix.lower() != ".toml":
        notes.append("`subspacer run` takes a study file only if its name ends in .toml.")
    return f"{heading}\n\n{tomli_w.dumps(settings)}", notes


def _refuse_own_objects(folder: StudyFolder, result: StudyResult, trial: Trial) -> None:
    """The problem was loaded without them, so it knows only the methods that have a name."""
    remedy = "A study file cannot hold Python objects. `export` and `refit` can write its model."
    if result.problem.table.target.metric.name == "custom":
        raise UserError(f"The study {folder.name!r} uses your own scorer. {remedy}")
    try:
        result.problem.check(trial.design)
    except UserError as error:
        if not (folder / "own.pkl").exists():
            raise
        raise UserError(
            f"The design of {trial_name(trial)} uses your own selector or model. {remedy}"
        ) from error


def _caveats(result: StudyResult, settings: dict[str, Any]) -> list[str]:
    definition, notes = result.definition, []
    if "data" not in settings:
        notes.append(_NO_PATH)
    for path in (settings[key] for key in PATHS if key in settings):
        if not (path.startswith("sklearn:") or Path(path).exists()):
            notes.append(f"The study read {path!r}, which is no longer there. Correct that path.")
    notes += [
        f"The study got its {role}s from Python. Add `{role}`, with the name of their column."
        for role in roles_from_python(result)
    ]
    rows = definition.data["rows"]
    if "cv" in definition.settings:
        notes.append(
            "The study had your own `cv`, which a file cannot hold, so scores will differ."
        )
    elif definition.search_rows != (int(0.8 * rows) if definition.estimate == "holdout" else rows):
        notes.append(
            f"The search used a sample of {definition.search_rows:,} rows and a fixed design uses "
            "more, so scores will differ."
        )
    return notes


def _as_grid(design: Design) -> dict[str, Any] | None:
    ks = list(dict.fromkeys(member.k for member in design.members))
    if len(design.selectors) * len(ks) * len(design.models) * len(design.transforms) != len(
        design.members
    ):
        return None
    grid = Design.grid(design.selectors, ks, design.models, design.voting, design.transforms)
    # Given weights and greedy's random draws go by the members' order.
    if grid != design and (design.voting.get("weights") or design.voting.name == "greedy"):
        return None
    first = ks[0]
    contiguous = isinstance(first, int) and ks[2:] and ks == [*range(first, first + len(ks))]
    written = {
        "selectors": [*map(str, design.selectors)],
        "k": f"{first}..{ks[-1]}" if contiguous else ks,
        "model": [*map(str, design.models)],
        "voting": str(design.voting),
    }
    if design.transforms != [NO_TRANSFORM]:
        written["transforms"] = [*map(str, design.transforms)]
    return written


def _as_list(design: Design) -> dict[str, Any]:
    return {"voting": str(design.voting), "members": [*map(spec_of, design.members)]}
