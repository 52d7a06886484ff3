"""Flags that commands share. Those for settings come from the model, which defines them once."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from subspacer.logs import show_on_stderr
from subspacer.settings import Settings

READING = (
    "na_values",
    "encoding",
    "separator",
    "decimal",
    "dayfirst",
    "header",
    "skip_lines",
    "sheet",
)
_SWITCHES = ("calibrate", "tune", "trust_target", "dayfirst", "header")

verbose = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=lambda _context, _option, wanted: show_on_stderr() if wanted else None,
    help="Show the log on stderr.",
)


def setting_flags(names: Iterable[str]) -> Callable[[Any], Any]:
    """Values stay text; the settings model parses them, as it does a study file's."""

    def decorate(command: Any) -> Any:
        for name in reversed(list(names)):
            flag, help_text = name.replace("_", "-"), Settings.model_fields[name].description
            bare: dict[str, Any] = {}
            if name in _SWITCHES:
                bare = {"is_flag": False, "flag_value": "true"}
                off = click.option(
                    f"--no-{flag}",
                    is_flag=True,
                    help=f"The same as --{flag} false.",
                    hidden=name == "trust_target",
                )
                command = off(command)
            secret: dict[str, Any] = {"envvar": "SUBSPACER_STORAGE"} if name == "storage" else {}
            command = click.option(f"--{flag}", metavar="VALUE", help=help_text, **bare, **secret)(
                command
            )
        return command

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The settings that were typed."""
    values = {name: v for name, v in flags.items() if v is not None and not name.startswith("no_")}
    return values | {name: False for name in _SWITCHES if flags.get(f"no_{name}")}


json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
study_name = click.argument("name", required=False)
storage_flag = setting_flags(["storage"])
FILE = click.Path(dir_okay=False, path_type=Path)
COLUMN_ROLES = (
    "target",
    "task",
    "event",
    "group",
    "time",
    "weight",
    "drop",
    "keep",
    "kinds",
    "labels",
    "trust_target",
)


def output_flag(default: str | None) -> Any:
    return click.option(
        "-o", "--output", type=FILE, default=default, show_default=True, help="The file to write."
    )
