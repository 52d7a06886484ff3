"""The commands that write models and apply them."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from subspacer.cli import text
from subspacer.cli.flags import (
    COLUMN_ROLES,
    FILE,
    READING,
    given,
    json_flag,
    output_flag,
    setting_flags,
    storage_flag,
    study_name,
)
from subspacer.cli.text import print_result
from subspacer.errors import UserError
from subspacer.files import is_stream, write_text
from subspacer.settings import make_settings


def _trial_flags(command: Any) -> Any:
    trial = click.option("--trial", type=int, help="Take this trial, not the winner.")
    smallest = click.option("--smallest", is_flag=True, help="Take the panel, not the winner.")
    return trial(smallest(command))


def _check_one_trial(trial: int | None, smallest: bool) -> None:
    if smallest and trial is not None:
        raise UserError("Give --trial or --smallest, not both.")


def _announce(files: Iterable[Path], what: str, notes: Iterable[str] = ()) -> None:
    paths = list(files)
    for note in notes:
        click.echo(text.paragraphs(note), err=True)
    click.echo(f"Wrote {' and '.join(map(str, paths))}: {what}.", err=is_stream(paths[0]))


@click.command()
@study_name
@click.option("-o", "--output", type=FILE, help="The file to write: best.pkl, or design.toml.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["pickle", "design"]),
    default="pickle",
    show_default=True,
    help="A fitted model, or a study file that runs its design.",
)
@_trial_flags
@storage_flag
def export(
    name: str | None,
    output: Path | None,
    form: str,
    trial: int | None,
    smallest: bool,
    storage: str | None,
) -> None:
    """Write a study's model as a pickle with a JSON manifest, or its design as a study file."""
    _check_one_trial(trial, smallest)
    from subspacer.study.design_file import design_file
    from subspacer.study.folder import StudyFolder
    from subspacer.study.outputs import DESIGN, guarded, model_files
    from subspacer.study.result import StudyResult, trial_name

    folder = StudyFolder.find(name)
    result = StudyResult.load(folder, storage, with_own=form == "pickle")
    chosen = result.pick(trial, smallest)
    if form == "design":
        output = output or Path("design.toml")
        with guarded({output: DESIGN}, folder.table_copy):
            content, notes = design_file(folder, result, chosen, output)
            write_text(output, content)
        _announce([output], f"the design of {trial_name(chosen)}", notes)
    else:
        output = output or Path("best.pkl")
        with guarded(files := model_files(output), folder.table_copy):
            result.export(folder, chosen, output)
        _announce(files, f"{trial_name(chosen)}, {chosen.n_features:,} columns")


@click.command()
@click.argument("arguments", nargs=-1, required=True, metavar="[NAME] DATA")
@output_flag("next.pkl")
@_trial_flags
@setting_flags([*COLUMN_ROLES, "positive_class", "scoring", *READING, "n_jobs", "storage"])
@setting_flags(["costs", "min_recall", "min_precision", "threshold", "horizons"])
def refit(
    arguments: tuple[str, ...], output: Path, trial: int | None, smallest: bool, **flags: Any
) -> None:
    """Fit a study's design on a new table, with no search."""
    _check_one_trial(trial, smallest)
    if len(arguments) > 2:
        raise UserError("Give one table, after the study's name: `subspacer refit NAME new.csv`.")
    from subspacer.study.folder import StudyFolder
    from subspacer.study.outputs import model_files
    from subspacer.study.refit import refit_to
    from subspacer.study.result import StudyResult, trial_name

    folder = StudyFolder.find(arguments[0] if len(arguments) == 2 else None)
    result = StudyResult.load(folder, flags["storage"], with_own=True)
    chosen = result.pick(trial, smallest)
    manifest, notes = refit_to(
        output, folder, result, chosen, given(flags) | {"data": arguments[-1]}
    )
    size = f"{manifest.data['rows']:,} rows, {len(manifest.features):,} columns"
    _announce(model_files(output), f"{trial_name(chosen)} of {folder.name!r} on {size}", notes)


@click.command()
@click.argument("model", type=FILE)
@click.argument("data")
@output_flag(None)
@click.option("--id", "--id-column", "id_column", help="A column to copy into the output.")
@click.option(
    "--interval",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Add a prediction interval, or a set of classes, at this level, such as 0.9.",
)
@click.option("--explain", type=click.IntRange(1), help="Add so many reasons for each row.")
@setting_flags([*READING, "labels"])
def predict(
    model: Path,
    data: str,
    output: Path | None,
    id_column: str | None,
    interval: float | None,
    explain: int | None,
    **flags: Any,
) -> None:
    """Predict a table's rows, to a CSV file or stdout."""
    settings = make_settings(given(flags) | {"data": data})
    from subspacer.data.spreadsheet import as_plain_text, write_csv
    from subspacer.study.outputs import guarded, predictions_like
    from subspacer.study.predict import AppliedModel

    applied = AppliedModel(model, data, dict(settings), id_column)
    predictions = applied.predictions(interval, explain)
    for note in applied.raw.notes:
        click.echo(note, err=True)
    if output:
        kind = predictions_like(list(predictions), applied.manifest.target)
        sources = [Path(source) for source in (model, data, settings.labels) if source]
        with guarded({output: kind}, sources):
            write_csv(predictions, output)
        click.echo(f"Wrote {output}: {len(predictions):,} rows.", err=True)
    else:
        as_plain_text(predictions).to_csv(sys.stdout, index=False)


@click.command()
@click.argument("model", type=FILE)
@click.argument("data")
@click.option("--against", type=FILE, help="Another exported model, to compare on the same rows.")
@click.option("--report", type=FILE, help="Write an HTML report here.")
@click.option("--predictions", type=FILE, help="Write the rows' truth and predictions here.")
@click.option("--baselines/--no-baselines", default=True, help="Fit the plain models too.")
@setting_flags(
    ["target", "event", "scoring", "group", "weight", *READING, "labels", "trust_target"]
)
@setting_flags(["n_jobs", "storage"])
@click.option("--time-budget", type=float, help="Seconds for fitting the baselines (120).")
@json_flag
def evaluate(
    model: Path,
    data: str,
    against: Path | None,
    report: Path | None,
    predictions: Path | None,
    baselines: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Validate a model on an outside table: score, calibration, baselines and shifts."""
    settings = make_settings(given(flags) | {"data": data})
    from subspacer.cli import evaluation
    from subspacer.study.evaluate import evaluate_model

    found = evaluate_model(model, data, settings, against=against, baselines=baselines)
    found.write(report, predictions)
    print_result(found.result, as_json, evaluation.text)
    for path in filter(None, (report, predictions)):
        click.echo(f"Wrote {path}.", err=True)


COMMANDS = (export, refit, predict, evaluate)
