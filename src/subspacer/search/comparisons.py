"""Trials that differ from an earlier one in a single choice.

Most of their members are cached, so they cost little. They explore the design of the ensemble, and
are what `effects.py` learns each choice's effect from.
"""

from collections.abc import Iterator

import numpy as np

from subspacer.choices import PENALTIES, penalty_setting
from subspacer.design import parse_spec
from subspacer.records import Trial
from subspacer.search.history import SearchHistory, is_ensemble
from subspacer.search.local import some_selector
from subspacer.search.space import ALONE, Params, Space

RUNS_PER_VALUE, VALUES_PER_PENALTY = 4, 5
# A first ensemble gets every k of a range, so that each spacing of that range is then free.
SWEPT_KS, HIGHEST_SWEPT_K = 12, 32
MOST_SELECTORS, TRIES = 4, 40
_ODDS = {
    "spacing": 3,
    "voting": 2,
    "k": 3,
    "selectors": 3,
    "model": 0.7,
    "penalty": 1,
    "new": 0.2,
    "transform": 0.7,
}


class Comparisons:
    """Each method yields candidates, the most wanted first. Many are tried or too costly."""

    def __init__(self, space: Space, history: SearchHistory, random: np.random.Generator) -> None:
        self.space, self.history, self.random = space, history, random
        self._ensembles = [trial for trial in history.scored if is_ensemble(trial)]

    def owed(self) -> Iterator[Params]:
        """What has hardly run yet."""
        counts, choices = self.history.asked.in_ensembles, self.space.choices
        if not counts["spacing", self.space.nearest("spacing", "contiguous")]:
            yield from self._sweeps()
        for name in ("spacing", "voting"):
            for value in choices[name]:
                ran = (self.history.asked.values if value == "fixed" else counts)[name, value]
                if ran < RUNS_PER_VALUE:
                    yield from (self._with(t, {name: value}) for t in self._ensembles[:TRIES])
        # What is the best ensemble's range of k worth, against its largest k alone?
        yield from (self._with(best, {"spacing": "fixed"}) for best in self._ensembles[:2])
        yield from self._of_penalties()
        yield from self._of_selection()

    def further(self) -> Iterator[Params]:
        """Any change to a good ensemble."""
        odds = np.array(list(_ODDS.values()))
        for kind in self.random.choice(list(_ODDS), TRIES, p=odds / odds.sum()):
            if kind == "new" or not self._ensembles:
                yield from self._sweeps(skip=self.random.geometric(0.4) - 1, count=1)
            else:
                base = self._ensembles[(self.random.geometric(0.1) - 1) % len(self._ensembles)]
                yield self._with(base, self._change(base.params, kind))

    def _of_selection(self) -> Iterator[Params]:
        """One quick ensemble, under the first selectors and with other largest values of k."""
        space, first = self.space, self.space.selectors[:MOST_SELECTORS]
        if "linear" not in space.choices["model"]:
            return
        high = space.nearest("k_high", min(SWEPT_KS, space.choices["k_high"][-1] * 2 / 3))
        base = space.single(first[0], high, "linear", {}) | {"k_low": 1, "spacing": "geometric"}
        sets = [*([name] for name in first), first[:2], first[:3], first[1:3], first]
        changes = [*map(space.using, sets), *({"k_high": 2**power} for power in (1, 2, 3, 5, 6))]
        yield from (space.tidy(base | change) for change in changes)

    def _of_penalties(self) -> Iterator[Params]:
        """One good member with a Lasso or an SVC, at other strengths, until five have run."""
        space, scored = self.space, self.history.scored
        for setting in PENALTIES:
            if not (names := [name for name in space.tuned if self._setting(name) == setting]):
                continue
            name = min(names, key=lambda name: space.tuned[name].method.startswith("l1_svc"))
            having, ladder = [t for t in scored if name in t.params], space.choices[name]
            if len({trial.params[name] for trial in having}) >= VALUES_PER_PENALTY or not scored:
                continue
            # The same base throughout, so that its variants can be compared.
            first = min(having, key=lambda t: (t.origin != "comparison", t.number), default=None)
            base = self._alone(first or scored[0], name)
            place, ran = ladder.index(base[name]), {t.params[name] for t in having}
            # Every other rung first, so that the five span a wide range.
            order = sorted(range(len(ladder)), key=lambda n: ((n - place) % 2, abs(n - place)))
            yield from (base | {name: ladder[n]} for n in order if ladder[n] not in ran)

    def _setting(self, name: str) -> str | None:
        option = self.space.tuned.get(name)
        return option and penalty_setting(parse_spec(option.method).name, option.option)

    def _alone(self, base: Trial, name: str) -> Params:
        """One cheap member like the trial's, which uses the method that has this option."""
        space, (role, method, _) = self.space, self.space.tuned[name]
        params, width = base.params, self.history.validator.problem.width
        if role == "model":
            return space.single(space.methods(params)[0][1], params["k_high"], method, params)
        model = "linear" if "linear" in space.choices["model"] else params["model"]
        # A selector has no say where all columns are taken.
        k = params["k_high"] if name in params else min(SWEPT_KS, max(width // 2, 1))
        return space.single(method, k, model, params)

    def _with(self, base: Trial, change: Params) -> Params:
        return self.space.tidy(base.params | change)

    def _sweeps(self, skip: int = 0, count: int = TRIES) -> Iterator[Params]:
        """Each model's best member over a range of k, the best model first."""
        space = self.space
        for entry, *_ in list(self.history.families().values())[skip : skip + count]:
            if entry.params and (params := space.alone(entry.member, entry.params)):
                high = min(max(params["k_high"], SWEPT_KS), HIGHEST_SWEPT_K)
                high = space.nearest("k_high", high)
                ks = {"k_low": max(high - SWEPT_KS, 1), "k_high": high, "spacing": "contiguous"}
                yield space.tidy(params | ks)

    def _change(self, params: Params, kind: str) -> Params:
        space, choices = self.space, self.space.choices
        if kind == "selectors":
            used = {name for role, name in space.methods(params) if role == "selector"}
            other = some_selector(space, self.random)
            swaps = used == {other} or len(used) >= MOST_SELECTORS or self.random.random() < 0.3
            return space.using({other} if swaps else used ^ {other})
        if kind == "model":
            return self._other_model(params)
        names = {"k": ["k_low", "k_high"], "spacing": ["spacing"] * 3 + ["stride"]}.get(
            kind, [kind]
        )
        if kind == "transform" and kind not in choices:
            names = ["voting"]
        if kind == "penalty":
            names = [name for name in params if self._setting(name)] or ["voting"]
        values = choices[name := names[self.random.integers(len(names))]]
        if kind == "k" and self.random.random() < 0.7:
            place = values.index(params[name])
            values = values[max(place - 4, 0) : place + 5]
        return {name: values[int(self.random.integers(len(values)))]}

    def _other_model(self, params: Params) -> Params:
        """One that does well, with its best options, in place of the first or beside it."""
        families = list(self.history.families().values())
        entry = families[(self.random.geometric(0.3) - 1) % len(families)][0]
        if not (entry.params and (alone := self.space.alone(entry.member, entry.params))):
            return {}
        options = {name: alone[name] for name in self.space.options("model", alone["model"])}
        beside = self.random.random() < 0.3 and len(self.space.choices["second_model"]) > 1
        models = (params["model"], alone["model"]) if beside else (alone["model"], ALONE)
        return options | dict(zip(("model", "second_model"), models, strict=True))
