"""The trajectory that the drive follows, and its two views: motor commands and the path ahead."""

from dataclasses import replace

import numpy as np

from sure_reach.arm.muscles import activations_for, muscle_gains
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.following_error import FollowingError
from sure_reach.control.jam_clearance import share_clear_of_sinking
from sure_reach.control.path import SAME_PLACE
from sure_reach.control.readings import Readings
from sure_reach.control.signals import Drive, DriveState, PathAhead, Settings
from sure_reach.control.speed_profile import MotionLimits
from sure_reach.control.tracking import Tracking, Trail, unseen_clearance
from sure_reach.control.trajectory import Trajectory
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.regions import JointRegion, Target
from sure_reach.task.task import Task

_NO_OFFSET = 1e-4
_MOST_SLIDES = 25
_BLIND = 0.15  # seconds without a reading, after which motor commands brake and wait for one
_DRIVE_DELAY = 0.1  # seconds until the drive's status has surely seen our last command


class Motion:
    """Paths are planned in joint readings. The setpoint keeps the offset that it had at rest.

    An arm that sags or has a deadband rests a little off its setpoint. Starting each movement
    from the reading instead would let it sink by that much each time.
    """

    def __init__(self, body: Body, settings: Settings, readings: Readings) -> None:
        self._body, self._settings, self._readings = body, settings, readings
        self._gains, self._scales = muscle_gains(body.arm), body.arm.joint_scales
        self.error = FollowingError(readings, self._scales)
        self.drive = Drive(DriveState.DISABLED)
        self.drive_time = self.moved_at = self._stepped_at = -np.inf
        self.trajectory: Trajectory | None = None
        self._trail: Trail | None = None  # None while the trajectory only brakes or yields
        self._commanded: Floats | None = None  # the trajectory's posture at the last command
        self._before_yield: Floats | None = None  # setpoint and reading
        self._last_end: Floats | None = None
        self._must_brake = self._must_yield = self._is_slide_short = False
        self._slides, self._owed = 0, 0.0

    @property
    def setpoint(self) -> Floats:
        """The drive's word, which holds once it rests. One that gives none is taken to obey."""
        if self.drive.setpoint is not None:
            return self.drive.setpoint
        if self._commanded is None:
            return self._readings.resting_posture()
        return self._commanded + self.error.offset

    @property
    def limits(self) -> MotionLimits:
        limits = MotionLimits.of(self._body.arm, self._settings, self.drive)
        return replace(limits, offset=self.error.offset) if self.drive.hardware else limits

    @property
    def on_path(self) -> Trajectory | None:
        """The trajectory, if the arm is on its path and may go on from there."""
        return self.trajectory if self._trail is not None else None

    @property
    def settled(self) -> bool:
        """Whether setpoint and arm both rest, and the drive has said where the setpoint is."""
        return (
            (self.trajectory is None or self.trajectory.still)
            and self._has_drive_stopped
            and self._readings.at_rest(self.moved_at)
        )

    def observe_drive(self, now: float, drive: Drive) -> None:
        self.drive, self.drive_time, self._owed = drive, now, drive.lag
        if drive.state != DriveState.ENABLED:
            self.trajectory = self._trail = self._commanded = self._before_yield = None
            self.error.offset = self.error.steady = np.zeros_like(self._scales)
            self._must_yield = False
            self._readings.expect(None)

    def set_out(self, checker: CollisionChecker, correcting: bool = False) -> Trajectory:
        """Begin a path where the settled arm is."""
        start = self._readings.resting_posture()
        if self._last_end is not None and checker.clearance(start[None])[0] <= 0:
            # A goal may lie a hair from an obstacle, and its reading a hair inside.
            hair = 2 * self._readings.uncertainty() + 2e-4 * self._scales
            start = self._last_end if (np.abs(start - self._last_end) <= hair).all() else start
        self.error.set_out(self.setpoint - start, correcting)
        self._trail = Trail(self._body.arm, self.limits, start, self._readings)
        return self._begin(start)

    def short_of_windup(self, checker: CollisionChecker, aim: Floats) -> Floats:
        """A correction's end, held back where a joint that is freed would overshoot into harm."""
        windup = self.error.windup
        unseen = unseen_clearance(checker, self._readings.uncertainty())
        return aim - (1 - share_clear_of_sinking(checker, aim, windup, unseen)) * windup

    def within_limits(self, path: Floats) -> Floats:
        """The path, held back where the offset would carry the setpoint past a joint limit."""
        arm = self._body.arm
        lower, upper = arm.lower - self.error.offset, arm.upper - self.error.offset
        return path.clip(np.minimum(lower, path[0]), np.maximum(upper, path[0]))

    def attainable_for(self, goal: object, task: Task) -> Task:
        """Without the ends of each range that backlash or the offset keep the links from.

        A bare posture is a matter of the readings alone, so it may lie there.
        """
        if isinstance(goal, Target) and isinstance(goal.region(self._body), JointRegion):
            return task
        arm, backlash = self._body.arm, np.abs(self._body.backlash) / 2
        offset = np.where(
            np.abs(self.error.offset) > _NO_OFFSET * self._scales, self.error.offset, 0.0
        )
        lower = (arm.lower + backlash + (-offset).clip(0.0)).clip(task.lower, task.upper)
        upper = (arm.upper - backlash - offset.clip(0.0)).clip(lower, task.upper)
        return replace(task, lower=lower, upper=upper)

    def brake(self) -> None:
        self._trail, self._must_brake = None, True

    def stand(self) -> None:
        """Brake, even if it is giving way."""
        self.brake()
        self._must_yield, self._before_yield = False, None

    def let_go(self, now: float) -> bool:
        """Drop the path, on which hardware has stopped short. Returns whether there was one."""
        had_path = self.trajectory is not None
        self._must_yield |= self._before_yield is not None
        self.trajectory = self._trail = self._before_yield = None
        self.moved_at = now
        self._readings.expect(None)
        return had_path

    def give_way(self) -> None:
        """Brake, then bring the setpoint back to the arm, so that nothing keeps pushing."""
        self.brake()
        self._must_yield, self._slides = True, 0

    def catch_up(self, now: float) -> None:
        """Begin a cycle. Hardware has gone on along the last path ahead, at its driver's pace."""
        if self.trajectory is not None and self.drive.hardware:
            seconds = min(now - self._stepped_at, 5.0) * self.drive.scaling
            waited = min(self._owed, seconds)
            self._owed -= waited
            self.trajectory.advance(seconds - waited)
        self._stepped_at = now
        if self._commanded is not None:
            self.error.observe(self.setpoint)
        if self._before_yield is not None and self.trajectory is None and self.settled:
            self.error.learn_sag(self._before_yield, self.setpoint, not self._is_slide_short)
            self._must_yield = self._is_slide_short and self._slides < _MOST_SLIDES
            self._before_yield = None

    def track(self, checker: CollisionChecker) -> Tracking | None:
        if self.trajectory is None or self._trail is None:
            return None
        tracking = self._trail.check(self.trajectory.posture, self._readings, checker)
        is_blind = self._stepped_at - self._readings.time > _BLIND and not self.drive.hardware
        self.trajectory.pace = 0.0 if is_blind else tracking.pace
        return tracking

    def command(
        self, now: float, checker: CollisionChecker
    ) -> tuple[Floats | None, PathAhead | None]:
        """End a cycle, with a motor command and a path ahead if the setpoint moves."""
        if self._must_yield and self.trajectory is None and self._has_drive_stopped:
            self._yield_to_arm(checker)
        trajectory = self.trajectory
        if trajectory is None or self._commanded is None:
            return None, None
        if self._must_brake:
            trajectory.brake()
        elif self._trail is not None:
            trajectory.leeway = self._trail.leeway(trajectory, self._readings, checker)
        if not self.drive.hardware:
            trajectory.advance(self._settings.period)
        step, is_still = trajectory.posture - self._commanded, trajectory.still
        self._readings.expect(trajectory.posture if is_still else None)
        if is_still and np.abs(step).max() < 1e-12:
            self._last_end = trajectory.posture
            self.trajectory = self.on_path
            return None, None
        self._commanded, self.moved_at = trajectory.posture, now
        ahead = trajectory.path_ahead()
        ahead = replace(ahead, postures=ahead.postures + self.error.offset)
        return activations_for(step, self._gains), ahead

    @property
    def busy(self) -> bool:
        """Whether it is still braking or giving way."""
        is_yielding = self._must_yield or self._before_yield is not None
        return is_yielding or (self.trajectory is not None and self._trail is None)

    @property
    def is_pushing(self) -> bool:
        """Whether the setpoint of a resting arm must give way before a path can begin."""
        return self.error.is_held(self.setpoint) or self.error.is_wound_up(self.setpoint)

    @property
    def _has_drive_stopped(self) -> bool:
        if self.drive.moving or self.drive_time <= self.moved_at:
            return False
        return self.drive_time > self.moved_at + _DRIVE_DELAY or self._has_last_command

    @property
    def _has_last_command(self) -> bool:
        if self.drive.setpoint is None or self._commanded is None:
            return False
        gaps = self.drive.setpoint - self.error.offset - self._commanded
        return bool(np.abs(gaps).max() < SAME_PLACE)

    def _yield_to_arm(self, checker: CollisionChecker) -> None:
        """A joint that only sags will come along, so near an obstacle this goes in short slides."""
        readings, setpoint = self._readings, self.setpoint
        self._before_yield = np.array([setpoint, readings.posture])
        self.error.offset, start = self.error.steady, setpoint - self.error.steady
        slide = readings.shortest(readings.posture - start)
        unseen = unseen_clearance(checker, readings.uncertainty())
        share = share_clear_of_sinking(checker, readings.posture, slide, unseen)
        self._begin(start).slide_to(start + share * slide)
        self._slides, self._is_slide_short = self._slides + 1, share < 1
        self._must_yield = False

    def _begin(self, start: Floats) -> Trajectory:
        self.trajectory = Trajectory(self._body, self.limits, self._settings.period, start)
        self._commanded, self._must_brake = start, False
        return self.trajectory
