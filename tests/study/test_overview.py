import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from subspacer.search.space import Space
from subspacer.study.folder import StudyFolder
from subspacer.study.overview import Overview
from subspacer.study.result import StudyResult


def test_show_and_list_import_nothing_heavy_and_say_what_the_database_does(command):
    commands = ["show", "show classes --json", "list", "list --json"]
    script = (
        "import sys; from subspacer.cli.main import cli\n"
        f"for line in {commands}: cli.main(line.split(), standalone_mode=False)\n"
        "assert not {'numpy', 'optuna', 'sqlalchemy'} & set(sys.modules)"
    )
    quick = subprocess.check_output([sys.executable, "-c", script], text=True)
    for folder in StudyFolder.all():
        (folder / "summary.json").unlink()
    assert quick == "".join(command(line).stdout for line in commands)


def test_a_trial_of_an_unfinished_run_shows_at_once(command):
    study = StudyResult.load(folder := StudyFolder.find("amounts"))
    with closing(folder.open_store(None)) as store:
        store.add([replace(study.trials[0], number=2)], Space(study.definition.space))
        store.flush()
    shown = json.loads(command("show amounts --json").stdout)
    assert (sum(shown["trials"].values()), shown["estimate"]) == (3, None)
    assert Overview.stored(StudyFolder.find("classes"))


@pytest.mark.parametrize("file", ["id", "table.json", "values.npy", "summary.json", "database"])
def test_the_copy_is_not_used_once_anything_has_changed(command, file):
    folder = StudyFolder.find("amounts")
    assert Overview.stored(folder)
    if file == "database":
        with closing(sqlite3.connect(folder.database)) as database, database:
            database.execute("UPDATE study_user_attributes SET value_json = '{}'")
    else:
        (folder / file).write_text("{}")
    assert Overview.stored(folder) is None
