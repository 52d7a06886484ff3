"""A trial's design as one plain number or one short word per choice, for tables and charts."""

from collections.abc import Iterable

from subspacer.design import Member, Spec
from subspacer.records import Trial

Choices = dict[str, int | float | str]
MIXED = "mixed"
# The options that have settings of their own: the methods that take each, and its name there.
PENALTIES = {"lasso_alpha": (("lasso",), "alpha"), "svc_c": (("svc", "l1_svc"), "C")}


def choices_of(trial: Trial, width: int) -> Choices:
    """A choice that the trial did not have to make is left out. `width` is the k of `all`.

    A pool is described by the members that it gave a weight.
    """
    members = used_members(trial)
    sizes = {chosen.member: len(chosen.columns or range(width)) for chosen in trial.members}
    sizes |= {m: min(m.k, width) for m in members if isinstance(m.k, int)}
    ks = {sizes.get(m, width) for m in members if m in sizes or m.k == "all"}
    selectors, models = {m.selector for m in members}, {m.model for m in members}
    found: dict[str, int | float | str | None] = {
        "selector": _one(spec.name for spec in selectors) or MIXED,
        "n_selectors": len(selectors),
        "k_min": min(ks, default=None),
        "k_max": max(ks, default=None),
        "n_k": len(ks) or None,
        "spacing": trial.params.get("spacing", "pooled" if trial.origin == "pool" else "listed"),
        "voting": trial.design.voting.name,
        "model_family": _one(spec.name for spec in models) or MIXED,
        "transform": _one(member.transform.name for member in members) or MIXED,
        **{name: _option(selectors | models, *where) for name, where in PENALTIES.items()},
    }
    return {name: value for name, value in found.items() if value is not None}


def penalty_setting(method: str, option: str) -> str | None:
    """The setting that bounds this option, if it has one."""
    found = (
        name for name, (methods, its) in PENALTIES.items() if method in methods and its == option
    )
    return next(found, None)


def used_members(trial: Trial) -> list[Member]:
    pooled = [chosen.member for chosen in trial.members] if trial.origin == "pool" else []
    return pooled or list(trial.design.members)


def _one(values: Iterable[str]) -> str | None:
    return distinct.pop() if len(distinct := set(values)) == 1 else None


def _option(specs: Iterable[Spec], names: tuple[str, ...], option: str) -> float | None:
    """Its value, if the members that have it agree on a number."""
    values = {spec.get(option) for spec in specs if spec.name in names}
    value = values.pop() if len(values) == 1 else None
    return float(value) if isinstance(value, int | float) else None
