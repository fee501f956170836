"""Whether a resting arm has arrived and, if not, where final correction should take it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.control.agreement import WORST_OVER_MEAN, Agreement
from sure_reach.control.limits import joint_scales
from sure_reach.control.readings import Readings
from sure_reach.control.signals import Settings
from sure_reach.control.tracker import PLAIN_TO_SEE, TrackedHand, frozen_tracker
from sure_reach.task.targets import HandTarget, PostureTarget, Target
from sure_reach.task.task import Task

_ATTAINABLE = 2e-4  # metres, by an arm with fine encoders
_ATTAINABLE_TURN = 2e-3
_DAMPING = 1e-3


@dataclass(frozen=True, eq=False)
class Verdict:
    arrived: bool
    error: float  # metres
    tolerance: float
    aim: Floats  # the joint readings at which the hand should be on the target


class Arrival:
    """Judges one plan's end. The tolerance covers all that is in doubt, so it is a promise."""

    def __init__(
        self, body: Body, settings: Settings, target: Target, goal: Floats, task: Task
    ) -> None:
        self._body, self._settings, self._goal, self._task = body, settings, goal, task
        self._is_posture = isinstance(target, PostureTarget)
        self._first_look: Floats | None = None  # the hand by the model, and by the tracker
        self._normal = workspace_of(body).normal
        self._rows = 3
        # The target as it was asked for, which a plan's end may miss by a little.
        self._pose = body.hand_pose(target.posture if isinstance(target, PostureTarget) else goal)
        if isinstance(target, HandTarget):
            self._pose[:3, 3] = target.position
            if target.orientation is not None:
                self._pose[:3, :3] = Rotation.from_quat(target.orientation).as_matrix()
                self._rows = 6

    @property
    def uses_tracker(self) -> bool:
        return not self._is_posture

    def judge(
        self, readings: Readings, tracked: TrackedHand | None, agreement: Agreement
    ) -> Verdict:
        reading, uncertainties = readings.resting_posture(), readings.uncertainty()
        posture = reading if self._is_posture else reading + readings.link_shifts()
        miss, least_miss = self._misses(np.array([posture, self._goal]))
        jacobian = self._jacobian(posture)
        reading_uncertainty = spread(jacobian[:3] * uncertainties)
        if self._is_posture:
            bias, model_uncertainty = np.zeros(3), agreement.claimed
        elif tracked is None:
            bias, model_uncertainty = agreement.without_tracker()
        else:
            hand = self._body.hand_position(posture)
            self._check_tracker_follows(np.array([hand, tracked.position]))
            bias, model_uncertainty = agreement.with_tracker(hand, tracked, reading_uncertainty)
        error = float(np.linalg.norm(miss[:3] - bias))
        attainable = _ATTAINABLE + float(np.linalg.norm(least_miss[:3]))
        if bias.any():
            # No correction gets nearer than the tracker's noise, or leaves a planar arm's plane.
            attainable += model_uncertainty / 2 + min(
                abs(float(bias @ self._normal)), agreement.claimed
            )
        tolerance, allowed = _tolerance(
            self._settings.tolerance, model_uncertainty, reading_uncertainty, attainable
        )
        arrived = error <= allowed
        if self._is_posture:
            slack = self._settings.turn_tolerance * joint_scales(self._body.arm)
            in_place = np.abs(self._goal - reading) <= np.maximum(slack, 2 * uncertainties)
            return Verdict(arrived and bool(in_place.all()), error, tolerance, self._goal)
        if self._rows == 6:
            _, allowed_turn = _tolerance(
                self._settings.turn_tolerance,
                WORST_OVER_MEAN * self._body.hand_turn_error,
                spread(jacobian[3:] * uncertainties),
                _ATTAINABLE_TURN + float(np.linalg.norm(least_miss[3:])),
            )
            arrived = arrived and bool(np.linalg.norm(miss[3:]) <= allowed_turn)
        move = self._posture_on_target(posture, bias) - posture
        # The backlash has to be taken up before a link moves; not worth it for a move within doubt.
        take_up = np.sign(move) * self._body.backlash / 2
        aim = np.where(np.abs(move) > uncertainties / 2, posture + move + take_up, reading)
        return Verdict(arrived, error, tolerance, aim)

    def _check_tracker_follows(self, look: Floats) -> None:
        """final correction by a frozen tracker would lead the hand ever further from the target."""
        if self._first_look is None:
            self._first_look = look
        modelled, seen = np.linalg.norm(look - self._first_look, axis=1)
        if modelled > PLAIN_TO_SEE and seen < modelled / 4:
            raise frozen_tracker(modelled)

    def _posture_on_target(self, posture: Floats, bias: Floats) -> Floats:
        """The plan's goal, moved by Gauss-Newton steps to make up for the bias."""
        task = self._task
        lower, upper = (np.where(task.locked, posture, bound) for bound in (task.lower, task.upper))
        goal = self._goal.clip(lower, upper)
        # To chase its height, an arm that wobbles about a plane would swing far.
        in_plane = np.eye(self._rows)
        in_plane[:3, :3] -= np.outer(self._normal, self._normal)
        for _ in range(4):
            miss = (self._misses(goal[None])[0] - np.append(bias, np.zeros(3)))[: self._rows]
            miss, jacobian = in_plane @ miss, in_plane @ self._jacobian(goal)[: self._rows]
            downhill = jacobian.T @ miss
            jacobian[:, np.where(downhill > 0, goal >= upper, goal <= lower)] = 0.0
            damping = (_DAMPING**2 + miss @ miss) * np.eye(self._rows)
            goal = goal + jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, miss)
            goal = goal.clip(lower, upper)
        return goal

    def _misses(self, postures: Floats) -> Floats:
        """(count, 6): the shift and the turn from the hand to the target."""
        poses = self._body.hand_pose(postures)
        turns = Rotation.from_matrix(self._pose[:3, :3] @ poses[:, :3, :3].transpose(0, 2, 1))
        return np.hstack([self._pose[:3, 3] - poses[:, :3, 3], turns.as_rotvec()])

    def _jacobian(self, posture: Floats) -> Floats:
        nudge = 1e-6
        misses = self._misses(np.vstack([posture, posture + nudge * np.eye(len(posture))]))
        return (misses[0] - misses[1:]).T / nudge


def spread(columns: Floats) -> float:
    """A bound on the length of the columns' sum, whatever their signs."""
    return float(np.sqrt(np.abs(columns.T @ columns).sum()))


def _tolerance(
    wanted: float, model_uncertainty: float, reading_uncertainty: float, attainable: float
) -> tuple[float, float]:
    """The tolerance that can be promised, and the measured error that keeps that promise."""
    uncertainty = model_uncertainty + reading_uncertainty
    tolerance = max(wanted, uncertainty + reading_uncertainty + attainable)
    return tolerance, tolerance - uncertainty
