"""The budget, on a clock that the test moves."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspacer import budget as shares
from subspacer.budget import Budget, SearchLimits, Slot, worst_overrun

SLOTS = [slot for slot in vars(shares).values() if isinstance(slot, Slot)]


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def test_a_slot_is_a_share_of_what_is_left_after_start_up_and_writing():
    clock = Clock()
    clock.now = 9.2
    budget = Budget(110, 0.0, 2, unlogged=lambda: 0, clock=clock)
    slot = budget.slot(Slot(0.25, grace=2))
    assert (budget.total, slot.left, slot.with_grace.left) == pytest.approx((100, 25, 27))
    assert slot.allows(25.9)
    assert not slot.allows(26.1)
    clock.now = 35
    assert slot.passed
    assert not slot.with_grace.passed


def test_trials_that_mlflow_has_yet_to_take_bring_the_end_nearer():
    waiting = []
    budget = Budget(60, 0.0, 1, unlogged=waiting.__len__, clock=Clock())
    waiting += range(100)
    assert budget.deadline.left == pytest.approx(budget.total - 3)


def test_a_short_run_has_short_graces():
    assert Budget(4, 0.0, 1, clock=Clock()).slot(shares.BASELINE).grace < 0.6


def test_without_a_budget_nothing_ends():
    budget = Budget(None, 0.0, 1, clock=(clock := Clock()))
    clock.now = 1e9
    limits = budget.search_limits("nested", 1.0, lambda: 5.0)
    assert budget.slot(shares.NESTED).left == limits.end().left == math.inf


def test_the_search_leaves_time_for_a_slow_final_fit_but_not_all_of_it():
    budget, refit = Budget(100, 0.0, 1, clock=Clock()), [4.0]
    limits = budget.search_limits("none", 1.0, lambda: refit[0])
    quick = limits.end().left
    refit[0] = 14.0
    assert limits.end().left == pytest.approx(quick - 10)
    refit[0] = 0.0  # Quick leaders must not leave the pool without time for slow members.
    assert budget.deadline.left - limits.end().left > 4
    refit[0] = 1000.0
    assert limits.end().left > 80


@given(st.floats(1, 3600), st.lists(st.sampled_from(SLOTS), max_size=30), st.floats(0, 500))
def test_steps_that_use_all_their_time_and_grace_end_within_the_stated_overrun(
    seconds, slots, refit
):
    budget = Budget(seconds, 0.0, 1, clock=(clock := Clock()))
    limits = budget.search_limits("bootstrap", 1.0, lambda: refit)
    for slot in slots:
        outer = SearchLimits.in_outer_fold(budget.slot(slot), 1, refit)
        clock.now += max(budget.slot(slot).with_grace.left, outer.pooling()[0].left)
    clock.now += limits.pooling()[0].left
    clock.now += budget.for_bootstrap()[1].left
    assert clock.now <= seconds + worst_overrun(seconds)
