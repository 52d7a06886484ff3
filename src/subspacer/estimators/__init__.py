"""The scikit-learn estimators: the search, one fixed design, and a selector."""

# ruff: noqa: E402
from subspacer.progress import silence_widget_warning

silence_widget_warning()  # Before anything imports Optuna.

from subspacer.estimators.ensemble import SubspaceEnsembleClassifier as SubspaceEnsembleClassifier
from subspacer.estimators.ensemble import SubspaceEnsembleRegressor as SubspaceEnsembleRegressor
from subspacer.estimators.search import SubspaceSearchClassifier as SubspaceSearchClassifier
from subspacer.estimators.search import SubspaceSearchRegressor as SubspaceSearchRegressor
from subspacer.estimators.selector import SubspaceSelector as SubspaceSelector
from subspacer.estimators.survival import SubspaceEnsembleSurvival as SubspaceEnsembleSurvival
from subspacer.estimators.survival import SubspaceSearchSurvival as SubspaceSearchSurvival
