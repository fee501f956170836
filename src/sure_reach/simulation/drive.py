"""What lies between a joint's setpoint and its link: a servo, and the gears' backlash and give."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import gravity_loads, segment_frames
from sure_reach.simulation.imperfections import Imperfections

TIME_STEP = 0.004
POSITION_GAIN = 0.4  # the share of its error that a motor makes up in one step
_RAMP_STEPS = 5  # a new setpoint is eased in over one period of a 50 Hz controller


class Drive:
    """Positions are joint readings, but for `link_goal`, which is the links' true motion."""

    def __init__(self, body: Body, imperfections: Imperfections, start: Floats) -> None:
        scales = body.arm.joint_scales
        self._body = body
        self._stiff = body.chain._replace(compliances=np.zeros(len(start)))
        self._deadband = imperfections.deadband * scales
        self._offset = imperfections.steady_offset * scales
        self.setpoint = start - self._offset
        self._recent = np.tile(self.setpoint, (_RAMP_STEPS, 1))
        self._steps = 0
        self._motor = start.copy()
        self._dragged = start.copy()
        self.link_goal = self._link_motion(start)

    def step(self) -> None:
        self._steps += 1
        self._recent[self._steps % _RAMP_STEPS] = self.setpoint
        gap = self._recent.sum(axis=0) / _RAMP_STEPS + self._offset - self._motor
        most = self._body.arm.max_speeds * TIME_STEP
        self._motor += _within(gap - _within(gap, self._deadband), most)
        backlash = _within(self._dragged - self._motor, np.abs(self._body.backlash) / 2)
        self._dragged = self._motor + backlash
        self.link_goal = self._link_motion(self._motor + np.sign(self._body.backlash) * backlash)

    def readings(self, link_motions: Floats) -> Floats:
        """What exact encoders show when the links are here, and perhaps not at their goal."""
        return self._motor + (link_motions - self.link_goal) / self._body.chain.gains

    def _link_motion(self, posture: Floats) -> Floats:
        chain = self._body.chain
        if not chain.compliances.any():
            return chain.gains * posture
        loads = gravity_loads(chain, segment_frames(self._stiff, posture[None])[0])
        return chain.gains * posture + chain.compliances * loads


def _within(values: Floats, bounds: Floats) -> Floats:
    return np.minimum(np.maximum(values, -bounds), bounds)
