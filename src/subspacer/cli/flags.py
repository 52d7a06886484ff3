"""Flags made from the settings model, so that each setting is defined once."""

from collections.abc import Callable, Iterable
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
