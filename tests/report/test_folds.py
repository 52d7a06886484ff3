from subspacer.design import Design, Member, Spec
from subspacer.records import ChosenMember, Trial
from subspacer.report.folds import fixed_design_figures, member_names
from subspacer.report.scores import Scale


def test_members_without_fold_scores_are_dots_and_failed_designs_are_skipped():
    members = tuple(Member.from_words("anova", k, "tree") for k in (1, 2))
    design, chosen = (
        Design(members, Spec("soft")),
        tuple(ChosenMember(m, (0,), -3) for m in members),
    )
    done = Trial(design, "fixed", score=-2, fold_scores=(-1, None, -3), members=chosen)
    (figure,) = fixed_design_figures([Trial(design, "fixed"), done], Scale.of("neg_max_error"))
    drawn = [(trace["type"], trace["x"]) for trace in figure.data]
    assert drawn == [("box", [1, 3]), ("scatter", [3]), ("scatter", [3])]
    assert "not stored" in figure.caption


def test_names_hold_what_tells_members_apart():
    members = [Member.from_words("rfe(step=2)", 3, m) for m in ("svc(C=2)", "svc(C=3)", "knn(p=2)")]
    assert member_names(members) == [
        "svc(C=2) on rfe(step=2), k=3",
        "svc(C=3) on rfe(step=2), k=3",
        "knn on rfe, k=3",
    ]
