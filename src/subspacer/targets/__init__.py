"""The kinds of target. All that differs between them is a method of `Target`."""

from collections.abc import Mapping, Sequence
from typing import Any

from subspacer.targets.base import Target
from subspacer.targets.binary import Binary
from subspacer.targets.multiclass import Multiclass
from subspacer.targets.regression import Regression
from subspacer.targets.survival import Survival

__all__ = ["Binary", "Multiclass", "Regression", "Survival", "Target", "target_for"]


def target_for(
    name: str,
    classes: Sequence[Any] = (),
    positive: int = 1,
    options: Mapping[str, Any] | None = None,
) -> Target:
    """The target with these classes in sorted order, or a number if there are none."""
    if options and "event" in options:
        return Survival(name, **options)
    if not classes:
        return Regression(name)
    if len(classes) == 2:
        rule = options and options.get("rule")
        return Binary(
            name, classes=tuple(classes), positive=positive, rule=tuple(rule) if rule else None
        )
    return Multiclass(name, classes=tuple(classes))
