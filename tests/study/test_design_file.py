import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import numeric, quick_search, table_from
from sklearn.naive_bayes import GaussianNB

from subspacer.design import Design, Member, Spec
from subspacer.errors import UserError
from subspacer.settings import make_settings, read_study_file
from subspacer.study.definition import as_design
from subspacer.study.design_file import design_file
from subspacer.study.folder import StudyFolder
from subspacer.study.result import StudyResult
from subspacer.study.run import run_study


def rerun(path):
    values = read_study_file(Path(path)) | {"n_jobs": 1}
    table = table_from(values["data"], **values)
    return run_study(make_settings(values), table, root=None, started=0).result.winner


def test_a_trial_gives_its_score_and_members_again(command):
    Path("sub").mkdir()
    trials = StudyResult.load(StudyFolder.find("classes")).trials
    assert trials[-1].origin == "pool"
    for trial in (trials[0], *trials[-3:]):
        command(f"export classes --format design --trial {trial.number} -o sub/d.toml")
        again = rerun("sub/d.toml")
        assert again.score == pytest.approx(trial.score)
        assert {m.member for m in again.members} == {m.member for m in trial.members}


def test_a_holdouts_winner_and_the_panel(command):
    study = StudyResult.load(StudyFolder.find("amounts"))
    command("export amounts --format design")
    assert read_study_file(Path("design.toml"))["data"] == "amounts.csv"
    assert rerun("design.toml").score == pytest.approx(study.winner.score)
    command("export amounts --format design --smallest")
    assert rerun("design.toml").design == study.smallest.design


def test_a_grid_is_written_as_a_grid_and_other_members_one_by_one(command):
    study = StudyResult.load(folder := StudyFolder.find("classes"))
    grid = Design.grid([Spec("anova"), Spec("rfe")], [1, 2, 3], [Spec("tree")], Spec("soft"))
    odd = Design((*grid.members[:2], Member.from_words("rfe", 2, "linear", "log")), Spec("soft"))
    written = []
    for design in (grid, odd):
        text, _ = design_file(folder, study, replace(study.winner, design=design), Path("d.toml"))
        (fixed,) = make_settings(values := tomllib.loads(text)).designs
        assert as_design(fixed, {}, str) == design
        written += values["designs"]
    assert (written[0]["k"], len(written[1]["members"])) == ("1..3", 3)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"members": [{"k": 2}], "k": 3}, "cannot also have `k`"),
        ({"members": [{"selectors": "rfe"}]}, "a member has only"),
        ({"members": []}, "at least 1"),
    ],
)
def test_bad_lists_of_members(design, message):
    with pytest.raises(UserError, match=message):
        make_settings({"designs": [design]})


def test_a_users_study_file_is_not_overwritten(command):
    Path("mine.toml").write_text('data = "amounts.csv"\ntarget = "y"\n')
    with pytest.raises(UserError, match="not overwritten"):
        command("export --format design -o mine.toml")


def test_a_study_from_python_says_what_a_file_and_a_refit_lack(command):
    X, y = numeric(rows=40)
    designs = [{"model": "linear"}, {"model": GaussianNB()}]
    search = quick_search(name="own", n_trials=None, designs=designs, folds=2)
    search.fit(X, y, groups=X.index % 10)
    notes = command("export own --format design --trial 0").stderr
    assert 'Add `data = "table.csv"`' in notes
    assert "Add `group`" in notes
    with pytest.raises(UserError, match="your own selector or model"):
        command("export own --format design --trial 1")
    X.assign(target=y).to_csv("new.csv", index=False)
    with pytest.raises(UserError, match="--group"):
        command("refit own new.csv")
    command("refit own new.csv --trial 1 --group '' --n-jobs 1")
    assert "GaussianNB" in Path("next.pkl.json").read_text()
