"""The program's start and end. Commands import what they need as they run, so `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from subspacer.cli import models, studies
from subspacer.cli.flags import verbose
from subspacer.collector import collect_rarely
from subspacer.errors import FitError, UserError, describe, redact
from subspacer.files import NO_SPACE
from subspacer.logs import where_logged
from subspacer.study.signals import stopping_as_ctrl_c

logger = logging.getLogger(__name__)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="subspacer")
def cli() -> None:
    """Find a strong model and a list of features you can trust."""


for _command in (*studies.COMMANDS, *models.COMMANDS):
    cli.add_command(_command)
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
