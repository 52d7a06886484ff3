"""The panel and the feature lists in plain words."""

from collections.abc import Iterator, Mapping

from subspacer.data.table import Table
from subspacer.errors import annotated, listing, readable
from subspacer.evidence.verdict import shown_lead, shown_score, with_interval
from subspacer.schema import Evidence, SignatureEntry

NAMED = 10
SMALL_LOSS = 0.1  # Of the winner's lead over chance.
NEARLY_ALL = 0.9


def _count(number: int, one: str, more: str) -> str:
    return f"{number:,} {one if number == 1 else more}"


def panel_matches_winner(table: Table, found: Evidence) -> bool:
    """Whether it is much smaller than the table, and neither clearly nor far behind the winner."""
    if not found.panel or len(found.panel.features) >= NEARLY_ALL * len(table.columns):
        return False
    lead, gain = found.panel.comparisons.get("winner"), found.comparisons.get("dummy")
    if not (lead and gain and gain.low > 0):
        return False
    return -lead.difference <= SMALL_LOSS * gain.difference * (1 if lead.high >= 0 else 0.2)


def on_panel(table: Table, found: Evidence, winners_columns: int) -> Iterator[str]:
    """Nothing, if there is no sign that the columns tell anything."""
    if not (panel := found.panel):
        return
    gain, own_gain = found.comparisons.get("dummy"), panel.comparisons["dummy"]
    if not ((gain and gain.low > 0) or (found.signature and own_gain.low > 0)):
        return
    size, width, metric = len(panel.features), len(table.columns), table.target.metric
    what = f"an error ({metric.label}) of" if metric.is_loss else metric.label
    reach = f"reach{'es' * (size == 1)} {what} {with_interval(table, panel.estimate)}"
    lead, names = (
        panel.comparisons.get("winner"),
        listing(annotated(panel.features, table.annotations), NAMED),
    )
    if size >= NEARLY_ALL * width:
        nearly = "Every" if size == width else "Nearly every"
        yield f"{nearly} column helps, as far as could be told: no much smaller panel did as well."
    elif panel_matches_winner(table, found) and found.estimate:
        how = "better than" if lead and lead.low > 0 else "about as good as"
        yield (
            f"{size} of {width:,} columns {reach}, {how} the winner's "
            f"{shown_score(table, found.estimate.score)} with {winners_columns:,}. "
            f"This panel is: {names}."
        )
    else:
        sentence = f"The best small panel is {names}. {_count(size, 'column', 'columns')} {reach}"
        if lead and lead.difference < 0:
            luck = ", which could be luck" if lead.high >= 0 else ""
            sentence += f", behind the winner by {shown_lead(lead, -1)}{luck}"
        yield f"{sentence}."
    if added := panel.comparisons.get("kept"):
        sure = "" if added.low > 0 else ", which is no clear gain"
        yield f"The panel's lead over the kept columns alone is {shown_lead(added)}{sure}."


def entry_text(entry: SignatureEntry, annotations: Mapping[str, str]) -> str:
    if entry.band:
        return f"the band {entry.band[0]} to {entry.band[1]}"
    name, *others = annotated([entry.feature, *entry.stand_ins], annotations)
    return name + f" (or {listing(others, 2)})" * bool(others)


def on_lists(table: Table, found: Evidence, *, sought_signature: bool) -> Iterator[str]:
    rate, stable = f"{100 * (found.fdr or 0):.3g}%", found.stable_features
    given = "the others and the kept ones" if table.keep else "the others"
    if entries := found.signature:
        count = _count(len(entries), "column that adds", "columns that each add")
        names = listing((entry_text(entry, table.annotations) for entry in entries), NAMED)
        yield f"The signature has {count} something to {given}: {names}."
    elif stable and sought_signature:
        yield f"The signature is empty: no one column clearly adds something to {given}."
    if stable:
        names = "" if entries else f": {listing(annotated(stable, table.annotations), NAMED)}"
        count = _count(len(stable), "column is", "columns are")
        yield f"{count} associated with the target{names}."
    if stable or entries:
        yield f"Expect up to {rate} of the names in a list to be there by chance."
    else:
        yield f"No column is clearly associated with the target (false discovery rate {rate})."


def on_p_value(found: Evidence) -> Iterator[str]:
    if found.p_value is not None:
        matched = round(found.p_value * (found.permutations + 1)) - 1
        yield (
            f"With shuffled labels, {matched} of {found.permutations} searches scored as well "
            f"(p = {readable(found.p_value, 2)})."
        )
