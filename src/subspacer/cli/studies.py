"""The commands that run, show and delete studies."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from subspacer.cli import text
from subspacer.cli.flags import (
    COLUMN_ROLES,
    READING,
    given,
    json_flag,
    output_flag,
    setting_flags,
    storage_flag,
    study_name,
)
from subspacer.cli.text import print_result
from subspacer.collector import importing
from subspacer.errors import UserError
from subspacer.files import is_stream
from subspacer.settings import Settings, make_settings, read_study_file


def _settings(source: str, flags: dict[str, Any]) -> Settings:
    values = read_study_file(Path(source)) if source.lower().endswith(".toml") else {"data": source}
    settings = make_settings(values | given(flags))
    if settings.data is None:
        raise UserError(f'{source} names no table. Add `data = "table.csv"` to it.')
    return settings


def _process_start() -> float:
    """When this process began, on the monotonic clock. Until now it has only been importing."""
    return time.monotonic() - time.process_time()


@click.command()
@click.argument("source")
@setting_flags(name for name in Settings.model_fields if name != "designs")
@json_flag
def run(source: str, as_json: bool, **flags: Any) -> None:
    """Run or resume a study. SOURCE is a table or a TOML study file."""
    started, settings = _process_start(), _settings(source, flags)
    with importing():
        from subspacer.cli import study_text
        from subspacer.data.options import TableOptions
        from subspacer.data.sources import read_source
        from subspacer.data.table import make_table
        from subspacer.study.location import ROOT
        from subspacer.study.run import run_study

    def announce(*study: Any) -> None:
        click.echo(study_text.opening(*study), err=True)

    options = TableOptions.among(dict(settings))
    table = make_table(read_source(str(settings.data), options), options)
    finished = run_study(settings, table, root=ROOT, started=started, announce=announce)
    found = finished.result.overview()
    print_result(found.summary, as_json, lambda _: study_text.closing(found, finished.folder))


@click.command()
@click.argument("source")
@setting_flags([*COLUMN_ROLES, *READING])
@json_flag
def inspect(source: str, as_json: bool, **flags: Any) -> None:
    """Show how a table is read, before any time is spent."""
    settings = _settings(source, flags)
    from subspacer.data.inspection import inspect_table
    from subspacer.data.options import TableOptions

    print_result(
        inspect_table(str(settings.data), TableOptions.among(dict(settings))),
        as_json,
        text.inspection,
    )


@click.command()
@study_name
@storage_flag
@json_flag
def show(name: str | None, storage: str | None, as_json: bool) -> None:
    """Show a study: leaderboard, best design, what mattered, members and features."""
    from subspacer.cli import study_text
    from subspacer.study.listing import overview_of
    from subspacer.study.location import StudyLocation

    found = overview_of(StudyLocation.find(name), storage)
    print_result(found.summary, as_json, lambda _: study_text.details(found))


@click.command("list")
@storage_flag
@json_flag
def list_studies(storage: str | None, as_json: bool) -> None:
    """List the studies in this folder, the latest first."""
    from subspacer.cli import study_text
    from subspacer.study.listing import all_overviews, as_row

    found = all_overviews(storage)
    print_result([*map(as_row, found)], as_json, lambda _: study_text.studies(found))


@click.command()
@study_name
@output_flag("report.html")
@storage_flag
def report(name: str | None, output: Path, storage: str | None) -> None:
    """Write a study's HTML report."""
    from subspacer.study.folder import StudyFolder
    from subspacer.study.outputs import REPORT, guarded
    from subspacer.study.result import StudyResult

    result = StudyResult.load(folder := StudyFolder.find(name), storage)
    with guarded({output: REPORT}, folder.table_copy):
        result.report(output)
    click.echo(f"Wrote {output}.", err=is_stream(output))


@click.command()
@click.argument("name")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@setting_flags(["storage", "tracking_uri"])
@click.option("--local-only", is_flag=True, help="Leave a shared database and MLflow server alone.")
def delete(
    name: str, yes: bool, storage: str | None, tracking_uri: str | None, local_only: bool
) -> None:
    """Remove a study from Optuna, MLflow and the disk."""
    from subspacer.study.deletion import Deletion

    deletion = Deletion.plan(name, storage, tracking_uri, local_only=local_only)
    click.echo(text.paragraphs(deletion.description()), err=True)
    if not (yes or _confirmed("Delete it?")):
        raise UserError("Nothing was deleted. Answer y, or pass --yes.")
    deletion.carry_out()
    click.echo(f"Deleted the study {deletion.folder.name!r}.")


def _confirmed(question: str) -> bool:
    """Input that ends without an answer is a no."""
    try:
        return sys.stdin is not None and click.confirm(question, err=True)
    except click.Abort as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise
        click.echo(err=True)
        return False


@click.command()
@click.option("--port", type=int, default=5000, show_default=True)
def ui(port: int) -> None:
    """Serve the MLflow UI for this folder's studies, on loopback."""
    from subspacer.tracking.ui import serve

    serve(Path("mlruns"), port, lambda url: click.echo(f"MLflow is at {url} (Ctrl-C stops it)"))


COMMANDS = (run, inspect, show, list_studies, report, delete, ui)
