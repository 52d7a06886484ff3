"""The words of `run`, `show` and `list`, on the studies that the tests here share."""

import re

from subspacer.cli import study_text
from subspacer.schema import Effect, Level
from subspacer.study.folder import StudyFolder
from subspacer.study.result import StudyResult


def test_errors_are_shown_as_errors(command):
    study = StudyResult.load(StudyFolder.find("amounts"))
    opening = study_text.opening(study.definition, study.problem)
    shown = command("show amounts").stdout
    scores = re.findall(r"(?ms)^  (?:Estimate|Baselines|CV).*?$|^Leaderboard.*?\n\n", shown)
    for text in (opening, "\n".join(scores), command("list").stdout):
        assert "RMSE" in text
        assert not re.search(r"neg_| -\d", text)
    low, high = re.search(r"Estimate .* interval (\S+) to (\S+)\)", shown).groups()
    assert float(low) < -study.findings.estimate.score < float(high)


def test_what_mattered(command):
    found = StudyResult.load(folder := StudyFolder.find("classes")).overview()
    levels = [Level(value="a", difference=0, low=0, high=0, trials=9)]
    found.summary.what_mattered = [Effect(choice="k", sentence="Too few for k.")]
    assert study_text.TOO_FEW_TO_TELL in study_text.details(found)
    assert "What mattered" not in study_text.closing(found, folder)
    found.summary.what_mattered += [
        Effect(choice="c", sentence=f"Effect {n}.", clear=n > 0, levels=levels) for n in range(5)
    ]
    assert re.findall(r"Effect (\d)", study_text.details(found)) == list("01234")
    assert re.findall(r"Effect (\d)", study_text.closing(found, folder)) == list("123")


def test_the_leaderboard_explains_a_winner_without_the_top_score(command):
    found = StudyResult.load(StudyFolder.find("classes")).overview()
    first, second = found.summary.leaderboard[:2]
    first.score = found.summary.best.score = 1.0
    assert "scored better" not in study_text.details(found)
    second.score = 1.01
    assert f"Trial {second.trial} scored better" in study_text.details(found)
