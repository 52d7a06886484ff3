"""Small changes to the best members. With tens of trials, these find more than TPE can."""

import numpy as np

from subspacer.search.history import SearchHistory, shortfall
from subspacer.search.space import Params, Space

TOLERANCE = 0.1  # A family this far behind the best gets about a third of the best's time.


def neighbour(space: Space, history: SearchHistory, random: np.random.Generator) -> Params | None:
    """A change to a good member of a family that is doing well for the time it has had."""
    if not (families := history.families()):
        return None
    best = max(entries[0].score for entries in families.values())
    usual = np.mean([history.spent[name] for name in families]) + 1e-9
    merit = np.array(
        [
            (np.exp(-shortfall(entries[0].score, best) / TOLERANCE) + 0.02)
            / (history.spent[name] + 0.1 * usual)
            / 4 ** min(history.failures[name], 8)
            for name, entries in families.items()
        ]
    )
    entries = list(families.values())[random.choice(len(merit), p=merit / merit.sum())]
    entry = entries[min(random.geometric(0.5), len(entries)) - 1]
    if not entry.params or not (params := space.alone(entry.member, entry.params)):
        return None
    for _ in range(random.choice([1, 2, 3], p=[0.4, 0.4, 0.2])):
        params = _changed(space, params, random, history.validator.problem.width)
    return params


def leaner(space: Space, history: SearchHistory, random: np.random.Generator) -> Params | None:
    """The best member on fewer columns, which fills in the curve of score against columns."""
    entry = max(history.entries.values(), key=lambda entry: entry.score, default=None)
    if not entry or not entry.params or not (params := space.alone(entry.member, entry.params)):
        return None
    k = space.nearest("k_high", params["k_high"] ** random.uniform(0.2, 0.95))
    selector = some_selector(space, random)
    return space.single(selector, k, params["model"], params)


def some_selector(space: Space, random: np.random.Generator) -> str:
    """The first three are the ones that usually do best."""
    among = space.selectors[:3] if random.random() < 0.7 else space.selectors
    return among[random.integers(len(among))]


def _changed(space: Space, params: Params, random: np.random.Generator, width: int) -> Params:
    (_, selector), (_, model), (_, transform) = space.methods(params)
    selects = 1.5 if width > 40 else 0.5
    odds = dict.fromkeys(space.options("model", model), 1.0)
    odds |= {
        name: 0.4 for name in odds if space.tuned[name].option in ("scale", "whiten", "kernel")
    }
    odds |= {"k_high": selects, "selector": selects / 2, "model": selects / 5}
    if len(space.choices.get("transform", ())) > 1:
        odds["transform"] = 1.0
    odds |= dict.fromkeys(space.options("transform", transform), 0.7)
    if params["k_high"] < width:
        odds |= dict.fromkeys(space.options("selector", selector), 1.0)
    chances = np.array(list(odds.values()))
    name, params = list(odds)[random.choice(len(odds), p=chances / chances.sum())], dict(params)
    if name == "selector":
        selector = some_selector(space, random)
        name = "k_high" if params["k_high"] >= width else ""
    elif name == "model":
        model, name = str(random.choice(space.choices["model"])), ""
    params = space.single(selector, params["k_high"], model, params)
    if name:
        params[name] = _step(space, name, params[name], random)
    return space.single(selector, params["k_high"], model, params)


def _step(space: Space, name: str, value: object, random: np.random.Generator) -> object:
    values = list(space.choices[name])
    place = values.index(value)
    if isinstance(value, str) or value == 0:  # A word, or off: no rung is nearer than another.
        return values[(place + random.integers(1, max(len(values), 2))) % len(values)]
    reach = 3 if name == "k_high" else 2
    near = [n for n in range(len(values)) if 0 < abs(n - place) <= reach] or [place]
    return values[near[random.integers(len(near))]]
