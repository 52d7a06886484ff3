"""The scikit-learn estimators: the search, one fixed design, and a selector."""

from subspacer.estimators.ensemble import SubspaceEnsembleClassifier as SubspaceEnsembleClassifier
from subspacer.estimators.ensemble import SubspaceEnsembleRegressor as SubspaceEnsembleRegressor
from subspacer.estimators.search import SubspaceSearchClassifier as SubspaceSearchClassifier
from subspacer.estimators.search import SubspaceSearchRegressor as SubspaceSearchRegressor
from subspacer.estimators.selector import SubspaceSelector as SubspaceSelector
