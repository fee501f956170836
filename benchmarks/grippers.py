"""SO-101's gripper under the real ros2_control on its mock hardware, where a sourced ROS has it.

It is a joint of either arm controller, or has either gripper controller, which the bridge finds by
itself. A task moves a cube into a cup through the nodes. The mock hardware has no physics, so its
`joint_states` are then replayed in PyBullet, which must find the cube in the cup. For a squeeze,
the mock's gripper reads 0.2 rad more than its command, so that whoever holds the reading opens it.
The arm then moves, is stopped, is enabled and moves on. A gripper's controller is made inactive.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
from std_srvs.srv import Trigger

from benchmarks.ros2_control import started
from benchmarks.table import Row, skipped
from support.arms import public_arm
from support.tasks import cube_into_cup, is_in_cup
from sure_reach.simulation.arm import SimulatedArm
from sure_reach.simulation.imperfections import true_body
from sure_reach.task.request import Request

_JOINT = "gripper"
_SQUEEZE = 0.2
# The arm's controller, the gripper's action, and whether the arm's allows partial goals.
_WAYS = {
    "A joint of the trajectory controller": ("trajectory", "", False),
    "The same with partial goals": ("trajectory", "", True),
    "A joint of the forward controller": ("forward", "", False),
    "`GripperCommand`": ("trajectory", "GripperCommand", False),
    "`ParallelGripperCommand`": ("trajectory", "ParallelGripperCommand", False),
}


def run(quick: bool) -> list[Row]:
    if not find_spec("controller_manager"):
        return [skipped("grippers", "controller_manager is not installed")]
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped("grippers", "SURE_REACH_DATA is unset")]
    return [_row(way, 1 if quick else 3) for way in _WAYS]


def _row(way: str, count: int) -> Row:
    from support.mock_hardware import MockGripper

    controller, action, is_partial = _WAYS[way]
    options = {"allow_partial_joints_goal": True} if is_partial else {}
    with started("so101", controller, MockGripper(_JOINT, action), **options) as arm:
        done = sum(_picks_and_places(arm, seed) for seed in range(count))
    # One controller aborts a stalled goal, and the other lets it succeed.
    squeezing = MockGripper(_JOINT, action, _SQUEEZE, allow_stalling=action == "GripperCommand")
    with started("so101", controller, squeezing, **options) as arm:
        loosened = _loosening(arm)
        measured = f"{done} of {count} in the cup; a squeeze is loosened by {loosened:g} rad"
        target, is_met = "all; 0", done == count and loosened == 0
        if action:
            arm.set_active(False, "hand")
            report = arm.ending(arm.request({"steps": [{"grip": 1.0}]}))
            measured, target = f"{measured}; inactive: `{report.state}`", f"{target}; `stalled`"
            is_met &= report.state == "stalled" and "gives no result" in report.reason
    return Row(way, measured, target, is_met)


def _picks_and_places(arm, seed: int) -> bool:
    steps, obstacles = cube_into_cup(np.random.default_rng(seed))
    arm.enable()
    arm.take_states()
    states, so101 = [], public_arm("so101")
    with ThreadPoolExecutor(1) as waiter:
        request = arm.request(Request(tuple(steps), tuple(obstacles)).fields())
        ending = waiter.submit(arm.ending, request)
        while not ending.done():  # Fast DDS keeps only 5,000 messages, which is 10 s of them
            time.sleep(0.5)
            states += arm.take_states()
    report = ending.result()
    postures = [[positions[name] for name in so101.joint_names] for _, positions in states]
    with SimulatedArm(true_body(so101), postures[0]) as replay:
        replay.set_obstacles(obstacles)
        pauses = np.diff([stamp for stamp, _ in states], append=states[-1][0] + 1)
        for posture, (_, positions), pause in zip(postures, states, pauses, strict=True):
            replay.move_to(posture)
            replay.move_side_joints({_JOINT: positions[_JOINT]})
            replay.advance(pause)
        cube = next(part for part in replay.objects() if part.name == "cube")
    return report.state == "reached" and is_in_cup(cube.position, obstacles)


def _loosening(arm) -> float:
    arm.enable()
    report = arm.ending(arm.request({"steps": [{"grip": 0.0}]}))
    assert report.state == "reached", report
    arm.take_states()
    readings = []
    for is_stopped in (False, True, False):
        arm.enable()
        readings += [positions[_JOINT] for _, positions in arm.take_states()]
        stamp = arm.send()
        if is_stopped:
            time.sleep(0.8)
            arm.probe.call(Trigger, "stop")
        report = arm.probe.outcome(stamp)
        assert report.state == ("stopped" if is_stopped else "reached"), report
        readings += [positions[_JOINT] for _, positions in arm.take_states()]
    return round(max(readings) - _SQUEEZE, 9)
