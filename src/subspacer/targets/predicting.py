"""The part of a target that turns members' outputs into a prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from subspacer.records import Combiner, Threshold
from subspacer.stock import Steps
from subspacer.targets.outputs import MemberTraits, OutOfFold, Predictions


class Predicting(ABC):
    """`finish` and `final_steps` are the same computation, on arrays and in stock parts.

    So are `rescale` and `rescale_steps`.
    """

    def adjusts(self, traits: MemberTraits, calibrate: bool) -> bool:
        """Whether anything is learned from out-of-fold outputs, beside the voting's weights."""
        return False

    def raw_members(self, traits: MemberTraits) -> np.ndarray:
        """Marks the members that must be calibrated before they can vote."""
        return traits.margins

    def fit_slopes(self, held: OutOfFold) -> np.ndarray:
        """For each member, the slope for `rescale` that calibrates it."""
        return np.ones(len(held.outputs))

    def rescale(self, output: np.ndarray, slope: Any, *shifts: float) -> np.ndarray:
        return output

    def calibrated_alone(self, known: OutOfFold, output: np.ndarray) -> np.ndarray:
        """One member's output as probabilities, by what its `known` rows show."""
        return self.rescale(output, self.fit_slopes(known)[0]) if len(known.y) else output

    def rescale_steps(self, slope: float) -> Steps:
        """From a member's output to an estimator of its calibrated output."""
        return []

    def adjusted(
        self, combiner: Combiner, pooled: OutOfFold, traits: MemberTraits, calibrate: bool
    ) -> Combiner:
        """The combiner with the calibration and threshold for `pooled`, which is what it gives."""
        return combiner

    def bounded(self, output: np.ndarray) -> np.ndarray:
        return output

    def finish(self, output: np.ndarray, combiner: Combiner) -> np.ndarray:
        """From the voting's output to the model's."""
        output = self.bounded(output)
        return self.rescale(output, *combiner.calibration) if combiner.calibration else output

    @abstractmethod
    def final_steps(self, combiner: Combiner) -> Steps:
        """The exported model's steps after `vote`. The last is `predict`."""

    def further_methods(self, predict: Callable[[Any], Any], last: Any) -> dict[str, Any]:
        """Stock attributes for the exported model, from its `predict` and its last step."""
        return {}

    @property
    def first_threshold(self) -> float | None:
        """The threshold where there are no rows to learn one from."""
        return None

    def decide(self, output: np.ndarray, threshold: Threshold = None) -> np.ndarray:
        """The class code for each row."""
        return output.argmax(axis=-1)

    def misfit(self, y: np.ndarray, output: np.ndarray) -> np.ndarray | None:
        """How far each row's truth is from its output, if intervals or sets can be made of that."""
        return None

    @abstractmethod
    def output_of(self, estimator: Any, X: Any, present: np.ndarray | None = None) -> np.ndarray:
        """A fitted estimator's output. `present` are the classes that it knows, if not all."""

    @abstractmethod
    def linear_model(self, coef: Any, intercept: Any) -> Any:
        """A stock linear model with these coefficients that gives an output of this target."""

    @abstractmethod
    def side_by_side(
        self, members: Sequence[tuple[str, Any, Any]]
    ) -> tuple[Any, Callable[..., Any]]:
        """A stock transformer that holds fitted members, each given as (name, text, estimator).

        Also the function that shapes what it gives as (members, rows, width).
        """

    @abstractmethod
    def linear_predictors(self, output: np.ndarray) -> dict[str, np.ndarray]:
        """By name, what a linear model's output is linear in. NaN where it is too extreme."""

    def truth_columns(self, y: np.ndarray) -> dict[str, np.ndarray]:
        """`y` as users write it."""
        return {"actual": y}

    def prediction_columns(self, predicted: Predictions) -> dict[str, np.ndarray]:
        """The columns that `subspacer predict` would write."""
        return {"prediction": predicted.output[:, 0]}

    def read_labels(self, values: np.ndarray) -> np.ndarray:
        """`y` from values as users write them, and as an exported model predicts them."""
        return values.astype(float)
