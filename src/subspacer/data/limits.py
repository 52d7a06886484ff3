"""The largest tables that are accepted."""

from collections.abc import Iterator
from contextlib import contextmanager

from subspacer.errors import UserError
from subspacer.memory import free_bytes

MOST_ROWS = 20_000_000
MOST_COLUMNS = 500_000
MOST_CLASSES = 500
FEWEST_ROWS = 10
COPIES_IN_MEMORY = 4  # The table, a fold's rows, their encoding, and a model's own copy.
SPARSE_BYTES = 36  # A value and its place, in three forms.
MEMORY_REMEDY = "Use fewer rows or columns, a larger machine, or a higher memory limit."


def spare_bytes() -> int:
    """The most that one copy of a table may take."""
    return free_bytes() // COPIES_IN_MEMORY


def check_shape(rows: int, columns: int, filled: int | None = None) -> None:
    """`filled` counts the cells of a sparse table that are not zero."""
    for count, most, noun in ((rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns")):
        if count > most:
            raise UserError(f"The table has {count:,} {noun}; the limit is {most:,}. Use fewer.")
    if (
        size := 8 * rows * columns if filled is None else SPARSE_BYTES * filled
    ) > 2**26 and size > spare_bytes():
        raise UserError(
            f"{rows:,} rows by {columns:,} columns need about {size * COPIES_IN_MEMORY / 1e9:.1f} "
            f"GB of memory, and {spare_bytes() * COPIES_IN_MEMORY / 1e9:.1f} GB is free. "
            + MEMORY_REMEDY
        )


@contextmanager
def within_memory() -> Iterator[None]:
    """The size guard only estimates, and text takes more memory than it allows for."""
    try:
        yield
    except MemoryError as error:
        raise UserError(f"Memory ran out while reading the table. {MEMORY_REMEDY}") from error
