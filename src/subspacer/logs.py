"""Where the package's log goes: a stored study's file, stderr on request, and else nowhere."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from subspacer.errors import redact

FILE_BYTES = 1_000_000  # One earlier file of this size is kept too.
RECORD_CHARACTERS = 50_000
LOG_NOTE = "The traceback is in "

_package = logging.getLogger("subspacer")
_package.addHandler(logging.NullHandler())


class _Redacting(logging.Formatter):
    """Redacts the finished text, which includes the traceback."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        text, half = redact(super().format(record)), RECORD_CHARACTERS // 2
        return text if len(text) <= RECORD_CHARACTERS else f"{text[:half]}\n...\n{text[-half:]}"


class _LogFile(RotatingFileHandler):
    """A log that cannot be written, as on a full disk, must not stop or clutter the run."""

    failed = False

    def handleError(self, record: logging.LogRecord) -> None:
        self.failed = True

    def close(self) -> None:
        with suppress(OSError):
            super().close()


class _ToApplication(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger().callHandlers(record)


def show_on_stderr() -> None:
    if not any(handler.name == "stderr" for handler in _package.handlers):
        handler = logging.StreamHandler()
        handler.name = "stderr"
        handler.setFormatter(_Redacting())
        _package.addHandler(handler)
        _package.setLevel(logging.DEBUG)


@contextmanager
def _every_level() -> Iterator[None]:
    """Make every record, but pass on to the application only the levels that it asked for."""
    if _package.isEnabledFor(logging.DEBUG):
        yield
        return
    level, propagate = _package.level, _package.propagate
    relay = _ToApplication(_package.getEffectiveLevel())
    if propagate and logging.getLogger().handlers:
        _package.addHandler(relay)
    _package.setLevel(logging.DEBUG)
    _package.propagate = False
    try:
        yield
    finally:
        _package.removeHandler(relay)
        _package.setLevel(level)
        _package.propagate = propagate


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """Log to `path` within the block. An error that ends it is logged, and gets a note of where."""
    file = _LogFile(path, "a", FILE_BYTES, 1, "utf-8", delay=True, errors="backslashreplace")
    file.setFormatter(_Redacting())
    with _every_level():
        _package.addHandler(file)
        try:
            yield
        except KeyboardInterrupt:
            _package.info("The run was interrupted.")
            raise
        except Exception as error:
            _package.exception("The run failed.")
            if not file.failed:
                error.add_note(f"{LOG_NOTE}{path}.")
            raise
        finally:
            _package.removeHandler(file)
            file.close()


def where_logged(error: BaseException) -> str | None:
    """The sentence that names the log file with this error's traceback, if one has it."""
    return next((n for n in getattr(error, "__notes__", ()) if n.startswith(LOG_NOTE)), None)
