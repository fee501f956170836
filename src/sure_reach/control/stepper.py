"""Beginning each planned step on the arm as it really is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import gripper_of
from sure_reach.body.body import Body
from sure_reach.control.grip_watch import GripWatch
from sure_reach.control.motion import Motion
from sure_reach.control.program import Program, Stretch
from sure_reach.control.reach import Phase
from sure_reach.control.readings import Readings
from sure_reach.control.scene import Scene
from sure_reach.control.side_joints import SideReadings
from sure_reach.control.signals import Drive, GripCommand
from sure_reach.control.speed_profile import MotionLimits
from sure_reach.control.tracking import Tracking
from sure_reach.planners.keeping import tilted
from sure_reach.planners.plan import Plan
from sure_reach.planners.sequence.outline import outlines_of
from sure_reach.planners.sequence.posture_sets import StepSets
from sure_reach.task.failure import RejectedError, StalledError
from sure_reach.task.follow import Follow, check_at_start
from sure_reach.task.steps import Attach, Grip, Release, Step, blaming

_TILT, _TILT_SHARE = 0.005, 0.1  # radians and a share, by which a lagging arm may pass a keep
_OFF_PLAN = 0.1  # radians from where a step was to begin


class Stepper:
    """It also knows where the side joints are."""

    def __init__(self, body: Body, readings: Readings, motion: Motion) -> None:
        self._body, self._readings, self._motion = body, readings, motion
        self._sides, self._gripper = SideReadings(body.arm), gripper_of(body.arm)
        self._grip: GripWatch | None = None  # the latest

    def observe(self, now: float, positions: Mapping[str, float]) -> None:
        self._sides.observe(now, positions)

    def with_side_joints(self, now: float, scene: Scene, is_gripping: bool) -> Scene:
        """The fingers' way has been checked as a whole, so their readings wait until it is over."""
        spans = self._sides.spans(now)
        if is_gripping and self._gripper is not None:
            known = scene.reported.keys() & self._gripper.joints
            spans = {**spans, **{name: scene.reported[name] for name in known}}
        return scene if spans == scene.reported else replace(scene, reported=spans)

    def check(self, sets: StepSets, scene: Scene, given: Plan | None) -> None:
        """Raises `RejectedError` for what is plainly wrong, before it can end another request."""
        arm, posture = self._body.arm, self._readings.posture
        if given is None:
            outlines_of(self._body, sets.steps, scene.task(posture))
        else:
            check_at_start(arm, posture - given.path[0], "plan")
        if isinstance(first := sets.steps[0], Follow):
            with blaming(0, first.key):
                check_at_start(arm, first.offsets_of(arm, posture), "path")
        check_for_drive(arm, sets.steps, self._motion.drive, self._motion.limits)

    def begin(self, now: float, program: Program, scene: Scene) -> tuple[Phase, Scene]:
        """The next step, on a settled arm. If its plan no longer fits, the phase is `PLANNING`."""
        posture, stage = self._readings.resting_posture(), program.stages[0]
        is_off = np.abs(posture - stage.path[0]) > _OFF_PLAN * self._body.arm.joint_scales
        if is_off.any() or not program.still_holds(scene):
            return Phase.PLANNING, scene
        scene = scene.allowing(stage.may_touch)
        if isinstance(step := stage.step, Attach | Release):
            change = scene.attached if isinstance(step, Attach) else scene.let_go
            return Phase.STEPPING, change(step.name, posture)
        if stage.grip is None or self._gripper is None:
            return Phase.FOLLOWING if self._set_out(program, scene) else Phase.PLANNING, scene
        if not scene.lets_fingers_move(posture, stage.grip):
            return Phase.PLANNING, scene
        takes = any(isinstance(following.step, Attach) for following in program.stages[1:2])
        is_stopped = scene.pressing is not None or scene.fills_hand(posture)
        self._grip = GripWatch(
            self._gripper, now, stage.grip, self._fingers(now), is_stopped, takes
        )
        return Phase.GRIPPING, scene

    @property
    def grip(self) -> GripCommand | None:
        return None if self._grip is None else self._grip.command

    def gripped(self, now: float, program: Program, scene: Scene) -> Scene | None:
        """The scene after the grip under way, once that is done."""
        grip = self._grip
        assert grip is not None
        if not grip.is_done(now, self._motion.drive, self._fingers(now)):
            return None
        if grip.met_nothing:  # as on mock hardware, so it is no failure
            program.remark = f"In step {program.step + 1} the fingers met nothing to stop them."
        return replace(scene, pressing=grip.command.position if grip.is_pressing else None)

    def watch_keep(self, program: Program, tracking: Tracking) -> None:
        """The path holds `keep`, but a joint that sags or sticks tilts the hand off it."""
        if (keep := getattr(program.stages[0].step, "keep", None)) is None:
            return
        tilt, planned = keep.tilts(self._body.hand_pose([self._readings.posture, tracking.nearest]))
        unseen = _TILT + _TILT_SHARE * keep.tolerance + self._readings.uncertainty().sum()
        if tilt > max(planned, keep.tolerance) + unseen:
            raise StalledError(f"{tilted(keep, tilt, 'As the arm leaves its path')}")

    def _set_out(self, program: Program, scene: Scene) -> bool:
        motion, stretch = self._motion, Stretch.first_of(program.stages)
        if motion.is_pushing:
            return False
        trajectory = motion.set_out(scene.checker)
        if not scene.is_clear(
            path := motion.within_limits(stretch.path_from(trajectory.end, program.shift))
        ):
            return False
        trajectory.extend(path, scene.checker, stretch.styles(scene.checker))
        program.set_out(stretch)
        return True

    def _fingers(self, now: float) -> float | None:
        return None if self._gripper is None else self._sides.position(now, self._gripper.joints[0])


def check_for_drive(arm: Arm, steps: Sequence[Step], drive: Drive, limits: MotionLimits) -> None:
    """Raises `RejectedError` for a step that this drive cannot do."""
    for index, step in enumerate(steps):
        with blaming(index, step.key):
            if isinstance(step, Grip) and drive.no_gripper:
                raise RejectedError(drive.no_gripper)
            if isinstance(step, Follow):
                step.check_speeds(arm, limits.speeds)
