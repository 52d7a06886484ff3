"""Tables and paragraphs for a terminal."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import click

from subspacer.errors import readable

Json = Mapping[str, Any]
SHOWN_COLUMNS = 200


def shown(score: float | None, is_error: bool) -> str:
    """Scorers negate an error, so that greater is better. Readers know it without the sign."""
    return "" if score is None else readable(abs(score) if is_error else score)


def span(low: float, high: float, is_error: bool) -> str:
    return " to ".join(shown(end, is_error) for end in ((high, low) if is_error else (low, high)))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return readable(value)
    text = "" if value is None or value is False else "yes" if value is True else str(value)
    return _printable(text)


def _printable(text: str) -> str:
    """Control characters in a user's text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def grid(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [header, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells
    )


def paragraphs(*parts: str) -> str:
    return _printable("\n\n".join(filter(None, parts)))


def print_result(value: Any, as_json: bool, text: Callable[[Any], str]) -> None:
    plain = value.model_dump() if hasattr(value, "model_dump") else value
    click.echo(json.dumps(plain, ensure_ascii=False, default=str) if as_json else text(value))


def inspection(found: Json) -> str:
    columns = found["columns"]
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(c["kind"] for c in columns).items())
    target = f" Target {found['target']!r}: {found['task']}." if found["target"] else ""
    rows = (
        [
            c["name"],
            c["kind"],
            c["missing"],
            c.get("reason") or c.get("detail") or c.get("annotation"),
        ]
        for c in columns[:SHOWN_COLUMNS]
    )
    more = f"\n  and {len(columns) - SHOWN_COLUMNS:,} more; --json lists all" * (
        len(columns) > SHOWN_COLUMNS
    )
    return paragraphs(
        f"{found['rows']:,} rows, {len(columns):,} columns ({kinds}).{target}",
        grid(["column", "kind", "missing", ""], rows) + more,
        "\n".join(found["notes"]),
    )
