"""Which halts a target is known to follow. The controller rejects one with too low a count."""

import numpy as np
import pytest

from sure_reach.control.halts import HOLD_OFF, REPEATS, Backlog, HaltCount

WALL = 1e9


def running(count, since, until, halts):
    for now in np.arange(since, until, 0.1):
        count.hear(now, halts, WALL + now)


@pytest.mark.parametrize("senders_clock", [-3600, -0.5, 0, 0.5, 3600])
@pytest.mark.parametrize("stop_is_read_first", [False, True])
def test_a_target_that_waited_out_a_freeze_is_older_than_the_stop(
    senders_clock, stop_is_read_first
):
    count = HaltCount()
    running(count, 0.0, 1.0, halts=0)
    if stop_is_read_first:
        count.hear(3.3, 1, WALL + 1.05)
    assert count.before(3.3, WALL + senders_clock + 1.0) == 0
    running(count, 3.3, 4.5, halts=1)
    assert count.before(4.5, WALL + senders_clock + 4.5) == 1


def test_a_target_that_was_held_up_on_its_way_is_known_by_its_sending_time():
    count = HaltCount()
    running(count, 0.0, 1.0, halts=0)
    running(count, 1.0, 9.0, halts=1)
    assert (count.before(9.0, WALL + 0.95), count.before(9.0, WALL + 1.05)) == (0, 1)


def test_a_freeze_with_no_stop_in_it_loses_no_target():
    count = HaltCount()
    running(count, 0.0, 1.0, halts=2)
    assert count.before(3.3, WALL + 1.0) == 2


def test_hold_ups_that_keep_coming_do_not_keep_a_stop_in_doubt():
    count = HaltCount()
    running(count, 0.0, 1.0, halts=0)
    for since in (1.5, 2.5, 3.5, 4.5):
        running(count, since, since + 0.55, halts=1)
    assert count.before(5.0, WALL + 5.0) == 1


def test_a_restarted_controller_counts_anew():
    count = HaltCount()
    assert count.before(0.0, WALL) is None
    running(count, 0.0, 1.0, halts=2)
    running(count, 1.0, 2.0, halts=0)
    assert count.before(2.0, WALL + 0.5) == 0


def test_a_click_that_dds_repeats_after_a_freeze_counts_as_old():
    """Fast DDS takes a second to mend a frozen process's port, and has a heartbeat each 3 s."""
    backlog, old = Backlog(REPEATS), []
    backlog.tick(0.0)
    for late in np.arange(0, 6, 0.05):
        backlog.tick(HOLD_OFF + late)
        old += [late] * bool(backlog.may_be_old(HOLD_OFF + late))
    assert np.diff([0, *old]).max() < 0.06
    assert 1 + 3 < old[-1] < 5
