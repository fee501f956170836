"""What `sure-reach record` says and asks."""

import select
import sys
import termios
from collections.abc import Callable

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError


class Dialogue:
    """With `confirmed`, every question is shown and taken as answered with yes."""

    def __init__(self, idle: Callable[[], None], confirmed: bool) -> None:
        self._idle, self.confirmed = idle, confirmed

    def ask(self, question: str, confirmed_answer: str = "y") -> str:
        if self.confirmed:
            print(question, confirmed_answer, flush=True)
            return confirmed_answer
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # a key pressed earlier must not move the arm
        print(question, end=" ", flush=True)
        while not select.select([sys.stdin], [], [], 0)[0]:
            self._idle()
        if not (line := sys.stdin.readline()):
            raise KeyboardInterrupt
        return line.strip()

    def agrees(self, question: str) -> bool:
        while (answer := self.ask(f"{question} [y/n]").lower()) not in ("y", "yes", "n", "no"):
            print("Type y or n.")
        return answer.startswith("y")

    def confirmed_ranges(self, arm: Arm, start: Floats, ranges: Floats) -> Floats:
        while True:
            print(f"\n{range_table(arm, start, ranges)}")
            answer = self.ask("Is all of that free? Type y, n, or a change as JOINT FROM TO:")
            if answer.lower() in ("y", "yes"):
                return ranges
            if answer.lower() in ("n", "no"):
                raise SureReachError("The range was not confirmed, so nothing was recorded.")
            try:
                ranges = with_range(arm, start, ranges, answer.split())
            except SureReachError as error:
                print(error)


def with_range(arm: Arm, start: Floats, ranges: Floats, words: list[str]) -> Floats:
    """`ranges` with one joint's replaced by what the user typed."""
    try:
        name, lower, upper = words[0], *(float(word.replace(",", ".")) for word in words[1:])
    except (ValueError, IndexError):
        example = f"{arm.joint_names[0]} {ranges[0, 0]:.2f} {ranges[1, 0]:.2f}"
        raise SureReachError(f"A range is a joint and two numbers, as in: {example}") from None
    index = arm.joint_index(name)
    least = max(arm.lower[index], start[index] - 2 * np.pi)
    most = min(arm.upper[index], start[index] + 2 * np.pi)
    if not least - 0.01 <= lower < upper <= most + 0.01:
        unit = "metres" if arm.prismatic[index] else "radians"
        raise SureReachError(
            f"The range of {name} must rise within {least:.2f} to {most:.2f} {unit}."
        )
    if not lower <= start[index] <= upper:
        raise SureReachError(f"The range of {name} must hold its position, {start[index]:.2f}.")
    changed = ranges.copy()
    changed[:, index] = max(lower, least), min(upper, most)
    return changed


def range_table(arm: Arm, start: Floats, ranges: Floats) -> str:
    width = max(map(len, ("joint", *arm.joint_names)))
    lines = [f"{'joint':{width}}      now     from       to"]
    for joint, now, lower, upper in zip(arm.joints, start, *ranges, strict=True):
        degrees = (
            f"rad  ({np.degrees(lower - now):+.0f}° to {np.degrees(upper - now):+.0f}° from here)"
        )
        unit = "m" if joint.kind == "prismatic" else degrees
        lines.append(f"{joint.name:{width}} {now:8.2f} {lower:8.2f} {upper:8.2f} {unit}")
    return "\n".join(lines)


def jog_description(body: Body, start: Floats, goal: Floats, joint: int) -> str:
    """What the user should see, if the model is right."""
    step, name = goal[joint] - start[joint], body.arm.joint_names[joint]
    axis = np.sign(step) * body.segment_poses(start)[joint + 1, :3, :3] @ body.chain.axes[joint]
    if body.arm.prismatic[joint]:
        movement = f"slide {shift_description(abs(step) * axis)}"
    else:
        movement = f"turn {abs(np.degrees(step)):.0f}° anticlockwise as seen from {_side(axis)}"
    shift = body.hand_position(goal) - body.hand_position(start)
    return f"{name} should {movement}, and move the hand {shift_description(shift)}."


def shift_description(shift: Floats) -> str:
    parts = zip("xyz", np.round(1000 * shift).astype(int).tolist(), strict=True)
    moved = [f"{size:+d} mm in {axis}" for axis, size in parts if abs(size) >= 2]
    return ", ".join(moved) or "hardly at all"


def _side(direction: Floats) -> str:
    axis = int(np.abs(direction).argmax())
    return f"{'+' if direction[axis] > 0 else '-'}{'xyz'[axis]}"
