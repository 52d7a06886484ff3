"""A digest of a study's records in an SQLite database, made without importing Optuna."""

import sqlite3
from contextlib import closing
from pathlib import Path

from subspacer.files import digest

_RECORDS = """
SELECT -1, key, value_json FROM study_user_attributes JOIN studies USING (study_id)
WHERE study_name = :name
UNION ALL
SELECT number, key, value_json FROM trial_user_attributes JOIN trials USING (trial_id)
JOIN studies USING (study_id) WHERE study_name = :name
"""


def records_stamp(database: Path, name: str) -> str:
    """It changes with the study's definition, its findings and any trial. Nothing is written."""
    uri = f"{database.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, timeout=30)) as connection:
        return digest(*sorted(connection.execute(_RECORDS, {"name": name})))
