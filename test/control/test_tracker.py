"""A tracker is waited for, and one that is slow or loses the hand causes no false `reached`."""

from itertools import count

import numpy as np

from sure_reach.control.readings import Readings

MODEL_ERROR, LOST = np.array([0.005, 0.0, 0.0]), np.full(3, np.nan)


def test_a_slow_tracker_is_waited_for(planar):
    looks, target = count(), planar.targets(1)[0]

    def tracker(links):
        return LOST if next(looks) % 11 else planar.body.hand_position(links) + MODEL_ERROR

    rig = planar.rig(tracker=tracker)
    assert rig.reach(target).state == "reached"
    assert planar.miss(rig, target - MODEL_ERROR) <= 0.001


def test_a_model_that_the_tracker_proved_wrong_does_not_stand_in_for_it(planar):
    target = planar.targets(1)[0]

    def tracker(links):
        hand = planar.body.hand_position(links) + MODEL_ERROR
        if np.linalg.norm(hand - target) < 0.001:
            rig.tracker = None
        return hand

    rig = planar.rig()
    rig.tracker = tracker
    report = rig.reach(target)
    assert report.state == "stalled"
    assert "tracker" in report.reason


def test_rounding_of_times_never_interrupts_a_rest(planar):
    readings, rests = Readings(planar.body), []
    for tick in range(1000):
        readings.add(tick * 0.01, planar.start, 1.5)
        rests.append(readings.at_rest(0.0))
    assert all(rests[20:])


def test_a_frozen_tracker_does_not_lead_the_hand_away(planar):
    target = planar.targets(1)[0]
    rig = planar.rig(tracker=lambda _: target + MODEL_ERROR)
    report = rig.reach(target)
    assert (report.state, "tracker" in report.reason) == ("stalled", True)
    assert planar.miss(rig, target) < 0.03
