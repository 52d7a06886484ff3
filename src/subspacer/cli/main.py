"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import json
import logging
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import click

from subspacer.cli.flags import READING, given, setting_flags, verbose
from subspacer.collector import collect_rarely
from subspacer.errors import FitError, UserError, describe, redact
from subspacer.files import NO_SPACE, is_stream
from subspacer.logs import where_logged
from subspacer.settings import Settings, make_settings, read_study_file
from subspacer.study.signals import stopping_as_ctrl_c

logger = logging.getLogger(__name__)

_as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
_study_name = click.argument("name", required=False)
_storage = setting_flags(["storage"])
_FILE = click.Path(dir_okay=False, path_type=Path)
_COLUMN_ROLES = (
    "target",
    "task",
    "group",
    "time",
    "weight",
    "drop",
    "keep",
    "kinds",
    "labels",
    "trust_target",
)


def _output(default: str | None) -> Any:
    return click.option(
        "-o", "--output", type=_FILE, default=default, show_default=True, help="The file to write."
    )


def _settings(source: str, flags: dict[str, Any]) -> Settings:
    values = read_study_file(Path(source)) if source.lower().endswith(".toml") else {"data": source}
    settings = make_settings(values | given(flags))
    if settings.data is None:
        raise UserError(f'{source} names no table. Add `data = "table.csv"` to it.')
    return settings


def _print(value: Any, as_json: bool, text: Any) -> None:
    plain = value.model_dump() if hasattr(value, "model_dump") else value
    click.echo(json.dumps(plain, ensure_ascii=False, default=str) if as_json else text(value))


def _process_start() -> float:
    """When this process began, on the monotonic clock. Until now it has only been importing."""
    return time.monotonic() - time.process_time()


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="subspacer")
def cli() -> None:
    """Find a strong model and a list of features you can trust."""


@cli.command()
@click.argument("source")
@setting_flags(name for name in Settings.model_fields if name != "designs")
@_as_json
def run(source: str, as_json: bool, **flags: Any) -> None:
    """Run or resume a study. SOURCE is a table or a TOML study file."""
    started, settings = _process_start(), _settings(source, flags)
    from subspacer.cli import text
    from subspacer.data.options import TableOptions
    from subspacer.data.sources import read_source
    from subspacer.data.table import make_table
    from subspacer.study.folder import ROOT
    from subspacer.study.run import run_study

    def announce(*study: Any) -> None:
        click.echo(text.opening(*study), err=True)

    options = TableOptions.among(dict(settings))
    table = make_table(read_source(str(settings.data), options), options)
    finished = run_study(settings, table, root=ROOT, started=started, announce=announce)
    _print(
        finished.result.summary(), as_json, lambda summary: text.closing(summary, finished.folder)
    )


@cli.command()
@click.argument("source")
@setting_flags([*_COLUMN_ROLES, *READING])
@_as_json
def inspect(source: str, as_json: bool, **flags: Any) -> None:
    """Show how a table is read, before any time is spent."""
    settings = _settings(source, flags)
    from subspacer.cli import text
    from subspacer.data.inspection import inspect_table
    from subspacer.data.options import TableOptions

    _print(
        inspect_table(str(settings.data), TableOptions.among(dict(settings))),
        as_json,
        text.inspection,
    )


@cli.command()
@_study_name
@_storage
@_as_json
def show(name: str | None, storage: str | None, as_json: bool) -> None:
    """Show a study: leaderboard, best design, members and features."""
    from subspacer.cli import text
    from subspacer.study.folder import StudyFolder
    from subspacer.study.result import StudyResult

    _print(StudyResult.load(StudyFolder.find(name), storage).summary(), as_json, text.details)


@cli.command("list")
@_storage
@_as_json
def list_studies(storage: str | None, as_json: bool) -> None:
    """List the studies in this folder, the latest first."""
    from subspacer.cli import text
    from subspacer.study.result import overview

    _print(overview(storage), as_json, text.studies)


@cli.command()
@_study_name
@_output("best.pkl")
@click.option("--trial", type=int, help="Export this trial, not the best.")
@click.option("--smallest", is_flag=True, help="Export the panel, not the winner.")
@_storage
def export(
    name: str | None, output: Path, trial: int | None, smallest: bool, storage: str | None
) -> None:
    """Write a study's model as a pickle, with a JSON manifest beside it."""
    if smallest and trial is not None:
        raise UserError("Give --trial or --smallest, not both.")
    from subspacer.search import choice
    from subspacer.study.folder import StudyFolder
    from subspacer.study.outputs import guarded, model_files
    from subspacer.study.result import StudyResult

    result = StudyResult.load(folder := StudyFolder.find(name), storage, with_own=True)
    chosen = result.smallest if smallest else result.winner
    chosen = chosen if trial is None else choice.numbered(result.trials, trial)
    with guarded(files := model_files(output), folder.table_copy):
        result.export(folder, chosen, output)
    which = "the panel" if chosen.origin == "panel" else f"trial {chosen.number}"
    click.echo(
        f"Wrote {' and '.join(map(str, files))}: {which}, {chosen.n_features:,} columns.",
        err=is_stream(output),
    )


@cli.command()
@_study_name
@_output("report.html")
@_storage
def report(name: str | None, output: Path, storage: str | None) -> None:
    """Write a study's HTML report."""
    from subspacer.study.folder import StudyFolder
    from subspacer.study.outputs import REPORT, guarded
    from subspacer.study.result import StudyResult

    result = StudyResult.load(folder := StudyFolder.find(name), storage)
    with guarded({output: REPORT}, folder.table_copy):
        result.report(output)
    click.echo(f"Wrote {output}.", err=is_stream(output))


@cli.command()
@click.argument("model", type=_FILE)
@click.argument("data")
@_output(None)
@click.option("--id", "--id-column", "id_column", help="A column to copy into the output.")
@setting_flags([*READING, "labels"])
def predict(
    model: Path, data: str, output: Path | None, id_column: str | None, **flags: Any
) -> None:
    """Predict a table's rows, to a CSV file or stdout."""
    settings = make_settings(given(flags) | {"data": data})
    from subspacer.data.spreadsheet import as_plain_text, write_csv
    from subspacer.study.outputs import guarded, predictions_like
    from subspacer.study.predict import AppliedModel

    applied = AppliedModel(model, data, dict(settings), id_column)
    predictions = applied.predictions()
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


@cli.command()
@click.argument("model", type=_FILE)
@click.argument("data")
@click.option("--against", type=_FILE, help="Another exported model, to compare on the same rows.")
@click.option("--report", type=_FILE, help="Write an HTML report here.")
@click.option("--predictions", type=_FILE, help="Write the rows' truth and predictions here.")
@click.option("--baselines/--no-baselines", default=True, help="Fit the plain models too.")
@setting_flags(["target", "scoring", "group", "weight", *READING, "labels", "trust_target"])
@setting_flags(["n_jobs", "storage"])
@click.option("--time-budget", type=float, help="Seconds for fitting the baselines (120).")
@_as_json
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
    _print(found.result, as_json, evaluation.text)
    for path in filter(None, (report, predictions)):
        click.echo(f"Wrote {path}.", err=True)


@cli.command()
@click.option("--port", type=int, default=5000, show_default=True)
def ui(port: int) -> None:
    """Serve the MLflow UI for this folder's studies, on loopback."""
    from subspacer.tracking.ui import serve

    serve(Path("mlruns"), port, lambda url: click.echo(f"MLflow is at {url} (Ctrl-C stops it)"))


for _command in (cli, *cli.commands.values()):
    verbose(_command)


def main() -> None:
    collect_rarely()
    atexit.register(gc.freeze)  # Exiting would otherwise scan every imported object.
    try:
        with stopping_as_ctrl_c():
            cli.main(prog_name="subspacer", standalone_mode=False)
            sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except BrokenPipeError:  # As when the output goes to `head`.
        _exit(0, "")
    except (Exception, KeyboardInterrupt) as error:
        _exit(*_ending(error))


def _ending(error: BaseException) -> tuple[int, str]:
    """The exit status and the message."""
    # click wraps Ctrl-C and EOFError alike, and fails to if the terminal has closed.
    if isinstance(error, click.Abort) or isinstance(error.__context__, KeyboardInterrupt):
        error = error.__context__ or error
    if isinstance(error, KeyboardInterrupt):
        resume = "Stopped. The same command resumes; `subspacer export` writes the best so far."
        return 130, resume if "run" in sys.argv else ""
    if not (logged := where_logged(error)):
        logger.error("The command failed.", exc_info=error)
    if isinstance(error, UserError | FitError):
        return 2, f"Error: {redact(str(error))}"
    if isinstance(error, OSError) and error.errno in NO_SPACE:
        return 2, f"Error: {error.strerror}. Free some disk space, and try again."
    where = logged or "Run the command with --verbose to see the traceback."
    return 1, f"Unexpected error: {describe(error)}\n{where}"


def _exit(status: int, message: str) -> NoReturn:
    with suppress(OSError):  # The terminal may be gone.
        click.echo(message, err=True, nl=bool(message))
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Or Python would try again as it exits, and print that error too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
