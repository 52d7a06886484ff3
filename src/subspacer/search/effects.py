"""What mattered: each choice's effect, from trials that are otherwise alike."""

from collections.abc import Sequence

from subspacer.data.table import Table
from subspacer.records import Trial
from subspacer.schema import Effect


def what_mattered(table: Table, trials: Sequence[Trial]) -> list[Effect]:
    return []
