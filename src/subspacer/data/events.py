"""Reading a survival outcome from its two columns, and noticing one that was not named."""

import re

import numpy as np

from subspacer.data import cells
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.data.text_column import TextColumn
from subspacer.errors import UserError, listing
from subspacer.hazards import signed

_SEEN = {"1", "true", "yes", "y", "event", "dead", "died", "death", "deceased", "failed", "failure"}
_SEEN |= {"relapse", "relapsed", "recurred", "recurrence", "progressed", "progression"}
_NOT_SEEN = {"0", "false", "no", "n", "censored", "censor", "alive", "living"}
_CENSORING_NAME = re.compile(r"(?i)cens|cnsr")
_EVENT_WORDS = (
    "events?|cens|censor(ed|ing)?|cnsr|dead|death|died|deceased|relapse|recurrence|fustat"
)
_EVENT_NAME = re.compile(
    rf"(.*_)?({_EVENT_WORDS})(_(flag|observed|occurred|status|indicator))?"
    r"|((os|dfs|pfs|rfs|dss|efs|vital|surv|survival|fu|event)_?)?status"
)
_TIME_NAME = re.compile(
    r".*(time|duration|surv|follow|tenure).*|(.*_)?(days?|weeks?|months?|years?|t)(_.*)?"
)


def with_events(raw: RawTable, name: str, times: np.ndarray, options: TableOptions) -> np.ndarray:
    """The signed times, with NaN where either column is empty."""
    if (event := raw.find(options.event or "", "event")) == name:
        raise UserError(f"{name!r} is both `target` and `event`. `target` is the column of times.")
    if (times < 0).any():
        first = int((times < 0).argmax())
        raise UserError(
            f"The time {name!r} is negative ({times[first]:g}) in {raw.place} "
            f"{raw.frame.index[first]}. Mend it, or list it in `na_values` if it means 'missing'."
        )
    text = TextColumn(raw, event, options)
    words = [word.lower() for word in text.texts]
    seen = _words_for_an_event(event, sorted(set(words) - {""}), options.positive_class)
    if seen == {"2"} and options.positive_class is None:
        raw.notes.append(f"In {event!r}, 2 is taken for an event and 1 for censoring, as in R.")
    happened, known = (
        np.array(mask, bool)[text.rows]
        for mask in ([w in seen for w in words], [*map(bool, words)])
    )
    return np.where(known, signed(times, happened), np.nan)


def event_value(raw: RawTable, options: TableOptions) -> object:
    """What to store with the model. In R's coding, a later file of 1s alone has no events."""
    words = set(TextColumn(raw, raw.find(options.event or "", "event"), options).texts) - {""}
    return 2 if words == {"1", "2"} and options.positive_class is None else options.positive_class


def _words_for_an_event(name: str, words: list[str], given: object) -> set[str]:
    if given is not None:
        if (word := cells.as_text(given).lower()) not in words:
            raise UserError(f"`positive_class` is {given!r}, but {name!r} holds {listing(words)}.")
        return {word}
    # cBioPortal writes "1:DECEASED".
    parts = {word: [part.strip() for part in word.split(":")] for word in words}
    meanings = {w: p[-1] if p[-1] in _SEEN | _NOT_SEEN else p[0] for w, p in parts.items()}
    seen = {word for word, meaning in meanings.items() if meaning in _SEEN}
    unknown = {word for word, meaning in meanings.items() if meaning not in _SEEN | _NOT_SEEN}
    # In a column called "censored", some write 1 for an event and some for none.
    doubtful = _CENSORING_NAME.search(name) and seen & {"1", "true", "yes", "y"}
    if words == ["1", "2"] and not doubtful:
        return {"2"}
    # Beside "censored", any one word is the event. Beside "alive", it may be "lost".
    if doubtful or len(unknown) > (len(words) == 2 and "censored" in words):
        raise UserError(
            f"The event column {name!r} holds {listing(map(repr, words))}. Name the value that "
            "means 'the event was seen' in `positive_class`. Any other then counts as censored."
        )
    return seen or unknown


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")


def is_named_like_an_event(name: str, target: str) -> bool:
    """A marital status beside an income is not; beside a time, any status may be."""
    name, timed = _snake_case(name), _TIME_NAME.fullmatch(_snake_case(target))
    return bool(_EVENT_NAME.fullmatch(name) or (timed and re.search("status|event", name)))
