"""When the readings count as at rest."""

from itertools import product

import numpy as np
import pytest

from sure_reach.control.readings import Readings

AIM = np.array([0.5, -0.25, 0.0])


def first_rest(body, times, postures, aim):
    readings = Readings(body)
    readings.add(-0.02, postures[0], 100.0)
    readings.expect(aim)
    for row, (time, posture) in enumerate(zip(times, postures, strict=True)):
        readings.add(time, posture, 100.0)
        if readings.at_rest(0.0):
            return row
    return len(times) - 1


@pytest.mark.parametrize("period", [0.01, 0.02])
def test_a_swinging_arm_has_no_more_left_to_move_when_its_aim_is_known(planar, period):
    times, swings = np.arange(0, 4, period), []
    for rate, damping, phase in product([6, 15, 40], [0.15, 0.5], [0.0, 1.0, 2.0]):
        off = 1e-3 * np.exp(-damping * rate * times) * np.cos(rate * times + phase)
        rests = [first_rest(planar.body, times, AIM + off[:, None], aim) for aim in (None, AIM)]
        plain, aimed = (np.abs(off[row:]).max() for row in rests)
        swings.append(aimed - max(plain, 1e-4))
    assert max(swings) <= 0


@pytest.mark.parametrize(
    ("offset", "step", "seconds"), [(0, 1e-9, 0.04), (2e-4, 1e-9, 0.12), (0, 2**-9, 0.12)]
)
def test_only_fine_readings_on_the_aim_prove_rest_sooner(planar, offset, step, seconds):
    times = np.arange(-0.4, 0.4, 0.02).round(2) * 1.001
    postures = AIM + offset + (3 * times.clip(max=0) ** 2 - 0.01 * times.clip(max=0))[:, None]
    readings, rests = Readings(planar.body), []
    readings.expect(AIM)
    for time, posture in zip(times, np.round(postures / step) * step, strict=True):
        readings.add(time, posture, 100.0)
        rests.append(readings.at_rest(0.0))
    assert times[rests.index(True)] == pytest.approx(seconds, abs=0.001)
