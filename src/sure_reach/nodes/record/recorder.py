"""Jogging and babbling a live arm."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sure_reach.arm.poses import inverse, moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.babbling_range import CLEARANCE, JOG, BabblingRange
from sure_reach.control.marker_scene import FLOOR_KEY
from sure_reach.errors import SureReachError
from sure_reach.nodes.record.dialogue import (
    Dialogue,
    jog_description,
    shift_description,
    with_range,
)
from sure_reach.nodes.record.live_arm import LiveArm
from sure_reach.task.failure import State

USUAL_SPREAD = 0.8  # radians to each side of the start
_DOUBTFUL_SPREAD = 0.15
_LOOK = 0.4  # seconds for which the tracker watches a resting hand
_VISIBLE = 0.004  # metres that a hand must move for its direction to count
_SIGMAS = 4.0
_FAR_OFF = 0.15  # metres between the tracked hand and the model's; a marker's own offset is less
_MOST_REFUSALS = 30
_UNMOVED = (State.UNREACHABLE, State.BLOCKED)


@dataclass(frozen=True)
class Wishes:
    seconds: float
    spread: float | None
    ranges: Sequence[Sequence[str]]  # each a joint and two numbers, as typed
    confirmed: bool
    marker_frame: str = ""
    camera_on_hand: bool = False


class Recorder:
    def __init__(self, arm: LiveArm, body: Body, wishes: Wishes) -> None:
        self._live, self._body, self._wishes = arm, body, wishes
        self._dialogue = Dialogue(arm.listen, wishes.confirmed)
        self._start = arm.take.posture
        self._lay_out(self._ranges(USUAL_SPREAD))

    def prepare(self) -> None:
        """Jog each joint, and have the user confirm the range."""
        if contact := self._range.contact(self._start):
            raise SureReachError(
                f"The arm must start {CLEARANCE:g} m from obstacles and clear of itself, "
                f"but {contact}. "
                "Move it into the open first, or correct floor_height."
            )
        print(f"Each joint will be jogged. Directions are in the frame {self._body.arm.root}.")
        doubts = [*self._doubts_of_place(), *filter(None, map(self._jog, range(len(self._start))))]
        if doubts:
            print(f"\nThe URDF is badly wrong: {'; '.join(doubts)}.")
            print("It can be learned, but until then NO COLLISION CHECK CAN BE TRUSTED.")
            if self._wishes.confirmed and self._wishes.spread is None:
                raise SureReachError(
                    "The arm does not move as its model says. Choose a --spread within which "
                    "it can hit nothing, whichever way its joints turn."
                )
        ranges = self._ranges(_DOUBTFUL_SPREAD if doubts else USUAL_SPREAD)
        self._lay_out(self._dialogue.confirmed_ranges(self._body.arm, self._start, ranges))

    def babble(self, after_each: Callable[[float], None]) -> None:
        """`after_each` movement gets the seconds so far, while the arm rests."""
        take, began, refusals = self._live.take, time.monotonic(), 0
        take.begin()
        visited = [self._start]
        while time.monotonic() < began + self._wishes.seconds:
            self._heed_scene()
            goal = self._range.next_goal(take.posture, np.array(visited[-200:]), take.views())
            report = self._live.go(goal, self._allows)
            refusals = refusals + 1 if report.state in _UNMOVED else 0
            if report.state == State.REACHED:
                visited.append(goal)
            elif not 0 < refusals < _MOST_REFUSALS:
                raise SureReachError(f"A movement ended as {report.state}. {report.reason}")
            after_each(time.monotonic() - began)

    def _ranges(self, spread: float) -> Floats:
        arm, widths = self._body.arm, (self._wishes.spread or spread) * self._body.arm.joint_scales
        ranges = np.array([self._start - widths, self._start + widths]).clip(arm.lower, arm.upper)
        for words in self._wishes.ranges:
            ranges = with_range(arm, self._start, ranges, list(words))
        return ranges

    def _lay_out(self, ranges: Floats) -> None:
        self._scene = self._live.scene
        obstacles = dict(self._scene or {})
        floor = [obstacles.pop(FLOOR_KEY)] if FLOOR_KEY in obstacles else []
        self._range = BabblingRange(self._body, self._start, ranges, [*obstacles.values()], floor)

    def _heed_scene(self) -> None:
        if self._scene is not self._live.scene:
            self._lay_out(self._range.ranges)

    def _allows(self, path: Floats) -> bool:
        self._heed_scene()
        return self._range.allows(path)

    def _doubts_of_place(self) -> list[str]:
        if (seen := self._look()) is None:
            return []
        off = np.linalg.norm(np.median(seen, axis=0) - self._body.marker_pose(self._start)[:3, 3])
        doubt = (
            f"the tracker sees the hand {off:.2f} m from its place (unless the tracker's own frame "
            "has the name of a link, such as world; then rename it)"
        )
        return [doubt] if off > _FAR_OFF else []

    def _jog(self, joint: int) -> str | None:
        """Move one joint and bring it back. Returns a clause if it did not move as modelled."""
        self._heed_scene()
        body, start = self._body, self._start
        name, goal = body.arm.joint_names[joint], self._range.jogged(start, joint)
        print(f"\n{jog_description(body, start, goal, joint)}")
        before = self._look()
        self._dialogue.ask("Watch the arm, and press Enter to move it:", "")
        self._move(goal)
        after, is_contrary = self._look(), False
        if before is not None and after is not None:
            seen = np.median(after, axis=0) - np.median(before, axis=0)
            print(f"The tracker saw its marker move {shift_description(seen)}.")
            is_contrary = contradicts(body.hand_pose([start, goal]), before, after)
        is_right = self._dialogue.agrees(f"Did {name} move as it should? It then moves back.")
        self._move(start)
        return f"{name} does not move as it says" if is_contrary or not is_right else None

    def _move(self, goal: Floats) -> None:
        if np.abs(self._range.unwound(self._live.take.posture) - goal).max() > 3 * JOG:
            raise SureReachError("Something else has moved the arm. Begin again.")
        report = self._live.go(goal, self._allows)
        if report.state != State.REACHED:
            raise SureReachError(f"A jog ended as {report.state}. {report.reason}")

    def _look(self) -> Floats | None:
        self._live.listen(_LOOK)
        return self._live.take.seen_since(time.monotonic() - 0.75 * _LOOK)


def contradicts(hand_poses: Floats, before: Floats, after: Floats) -> bool:
    """Whether a marker's samples have moved another way than a hand with these two poses takes it.

    A marker beside the hand may well go another way than the hand does.
    """
    places = np.array([np.median(samples, axis=0) for samples in (before, after)])
    carried = moved(places[:1], hand_poses[1] @ inverse(hand_poses[0]))[0]
    seen, expected = places[1] - places[0], carried - places[0]
    scatter = np.median(np.linalg.norm(np.vstack([before - places[0], after - places[1]]), axis=1))
    blur = _SIGMAS * scatter * np.sqrt(1 / len(before) + 1 / len(after))
    lengths = np.linalg.norm([seen, expected], axis=1)
    return bool(lengths.min() > max(_VISIBLE, blur) and seen @ expected < 0.5 * lengths.prod())
