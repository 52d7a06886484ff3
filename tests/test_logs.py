"""The log file."""

import logging
from pathlib import Path

from subspacer.logs import FILE_BYTES, logging_to

logger = logging.getLogger("subspacer.test")


def test_the_log_is_bounded():
    with logging_to(Path("study.log")):
        for _ in range(100):
            logger.info("x" * 40_000)
        logger.info("x " * FILE_BYTES + "last")
    assert sum(path.stat().st_size for path in Path().iterdir()) <= 2 * FILE_BYTES
    assert Path("study.log").read_text().endswith("last\n")


def test_a_log_that_cannot_be_written_is_silent_and_the_application_gets_its_levels(capsys, caplog):
    with logging_to(Path("missing/study.log")):
        logger.info("detail")
        logger.warning("trouble")
    assert caplog.messages == ["trouble"]
    assert not capsys.readouterr().err
