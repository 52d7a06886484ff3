from helpers import numeric

from subspacer import SubspaceEnsembleClassifier


def test_steps_have_names_and_members_can_be_reached_and_printed():
    model = SubspaceEnsembleClassifier(k=[2, 3], model="linear").fit(*numeric()).estimator_
    assert [*model.named_steps] == ["read", "encode", "members", "vote", "logarithm", "predict"]
    members = model["members"].named_estimators_
    assert [member["model"].coef_.shape for member in members.values()] == [(1, 2), (1, 3)]
    assert "linear on 2 by anova" in repr(model)
