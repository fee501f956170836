"""Faults between real processes. Each strikes during a reach, and leaves the stack enabled again.

What must hold whatever the machine's load is asserted here. Times are returned, for the tests to
hold against the safety limit and the benchmarks against the finer targets.
"""

import signal
import threading
import time
from functools import cache
from typing import NamedTuple

import numpy as np
import psutil
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from support import desk_arm
from support.hardware import STILL
from support.stack import point
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.messages.basics import nanoseconds_of, stamp_message

WATCH = 0.8  # seconds after a fault, before anything is mended


class Outcome(NamedTuple):
    rest: float  # seconds from the fault until the true arm stood still for good
    largest_step: float  # radians in 8 ms, of the driver's command
    braking: float = np.nan  # seconds until a command that brakes was sent


def aftermath(hardware, struck_at, stamp=None):
    """Enable again, and judge all that the arm did from the fault until a while after that."""
    hardware.enable()
    before = hardware.arm.since(struck_at - 0.1)
    assert before.speeds()[:12].max() > 5 * STILL, "The arm was not moving when the fault struck."
    stretch = hardware.arm.until(time.monotonic() + 0.3, since=struck_at)
    assert not stretch.contacts.any()
    assert (np.abs(stretch.postures) < desk_arm.LIMITS).all()
    if stamp is not None:
        assert hardware.probe.outcome(stamp).state == "stopped"
    return Outcome(stretch.rest_time() - struck_at, stretch.largest_step())


def _reported(hardware, words, since):
    hardware.probe.report(lambda report: words in report.reason, since, timeout=20)


def killed(hardware, moment, node):
    """It is started again, and must be named meanwhile."""
    hardware.set_off(moment)
    count = len(hardware.probe.reports)
    hardware.processes[node].kill()
    struck_at = time.monotonic()
    hardware.processes[node].wait()
    hardware.start(node)
    if node == "hardware_bridge":
        _reported(hardware, "hardware_bridge", count)
        hardware.drive("disabled", "just started")
    else:
        hardware.drive("fault", node)
    return aftermath(hardware, struck_at)


def freeze(process, seconds):
    process.send_signal(signal.SIGSTOP)
    struck_at = time.monotonic()
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)
    return struck_at


def frozen(hardware, moment, node):
    stamp = hardware.set_off(moment)
    struck_at = freeze(hardware.processes[node], 1.3)
    # Through shared memory, a frozen process can hold up others, which then get the blame.
    hardware.drive("fault")
    return aftermath(hardware, struck_at, stamp)


def stalled(hardware, moment, node):
    """For as long as Fast DDS can hold a process up. The reach must go on to its end."""
    stamp = hardware.set_off(moment)
    struck_at = freeze(hardware.processes[node], 0.33)
    hardware.finish(stamp)
    stretch = hardware.arm.since(struck_at)
    assert not stretch.contacts.any()
    return Outcome(np.nan, stretch.largest_step())


def bad_readings(hardware, moment, kind):
    stamp = hardware.set_off(moment)
    hardware.set("readings", kind)
    struck_at = time.monotonic()
    words = {"silent": "joint_states", "nan": "pan is not a number", "jumped": "pan jumped"}[kind]
    hardware.drive("fault", words)
    assert words in hardware.probe.outcome(stamp).reason
    time.sleep(WATCH / 2)
    hardware.set("readings", "good")
    return aftermath(hardware, struck_at, stamp)


@cache  # to destroy a subscription would race with the probe's executor
def _inbox(probe, topic):
    inbox = Inbox(probe.node, JointTrajectory, topic, QoSProfile(depth=2000))
    probe.wait_for_discovery()
    return inbox


def overheard(hardware, topic):
    """A function that gives a topic's trajectories from now on, each with the time it was sent."""
    inbox, steady_less_wall = _inbox(hardware.probe, topic), time.monotonic() - time.time()
    inbox.take()
    return lambda: [
        (info["source_timestamp"] / 1e9 + steady_less_wall, message)
        for message, info in inbox.take_with_info()
    ]


def _brakes(sent_at, message):
    """Whether it slows from 10 ms after its sending on. Any other goes on for 50 ms or more."""
    sent_at = time.time() - time.monotonic() + sent_at - nanoseconds_of(message.header.stamp) / 1e9
    times = [nanoseconds_of(point.time_from_start) / 1e9 for point in message.points]
    speeds = np.linalg.norm([point.velocities for point in message.points], axis=1)
    first = np.searchsorted(times, sent_at + 0.01 if message.header.stamp.sec else 0.01)
    speeds = speeds[first:]
    return (np.diff(speeds) <= 0).all() and len(speeds) > 2 and speeds[2] < 0.95 * speeds[0]


def halted(hardware, moment, how):
    """By the service `stop`, by `enable` with false, or by Ctrl-C of the node that `how` names."""
    commands = overheard(hardware, "joint_trajectory")
    stamp = hardware.set_off(moment)
    struck_at = time.monotonic()
    if how == "stop":
        hardware.probe.call(Trigger, "stop")
    elif how == "disable":
        hardware.probe.call(SetBool, "enable", data=False)
    else:
        hardware.processes[how].send_signal(signal.SIGINT)
    heard_at = time.monotonic()
    if how in hardware.processes:
        assert hardware.processes[how].wait(20) == 0
        hardware.start(how)
    hardware.drive("fault" if how == "motor_controller" else "disabled")
    outcome = aftermath(hardware, heard_at, stamp)
    braked_at = next(
        (at for at, item in commands() if at > struck_at and _brakes(at, item)), np.nan
    )
    return outcome._replace(braking=braked_at - struck_at)


def clock_jumped(hardware, moment, seconds):
    """The driver's stamps jump. The reach must go on to its end."""
    stamp = hardware.set_off(moment)
    struck_at = time.monotonic()
    hardware.set("clock_offset", seconds)
    report = hardware.probe.outcome(stamp)
    hardware.set("clock_offset", 0.0)
    assert report.state == "reached", report.reason
    return Outcome(np.nan, hardware.arm.since(struck_at).largest_step())


class SimulatorClock:
    """Publishes /clock in real time, unless it is paused. A context manager."""

    def __init__(self, probe):
        self.seconds, self.is_paused, self._ended = 10_000.0, False, threading.Event()
        self._publisher = probe.node.create_publisher(Clock, "/clock", 10)
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()

    def _run(self):
        before = time.monotonic()
        while not self._ended.wait(0.008):
            now = time.monotonic()
            self.seconds, before = self.seconds + (now - before) * (not self.is_paused), now
            self._publisher.publish(Clock(clock=stamp_message(round(self.seconds * 1e9))))


def sim_time_paused(hardware, moment, clock):
    """For a second, after which the clock also jumps back, as when a simulation is reset."""
    stamp = hardware.set_off(moment)
    clock.is_paused, struck_at = True, time.monotonic()
    hardware.drive("fault", "joint_states")
    time.sleep(1.0)
    clock.seconds, clock.is_paused = clock.seconds - 100, False
    return aftermath(hardware, struck_at, stamp)._replace(rest=np.nan)


def memory_of(hardware):
    """Resident bytes, by node, without the stand-in."""
    return {
        node: psutil.Process(process.pid).memory_info().rss
        for node, process in hardware.processes.items()
        if node != "stand_in_driver"
    }


def flooded(hardware, seconds, rng):
    """1,000 targets a second. Returns the last one's true miss, and the most growth in memory."""
    centre = np.array([0.25, 0.0, 0.33])
    publisher = hardware.probe.publisher(type(point(centre)), "target")
    began, early, count = time.monotonic(), None, round(1000 * seconds)
    for index in range(count):
        publisher.publish(point(centre + rng.uniform(-0.05, 0.05, 3)))
        time.sleep(max(began + index / 1000 - time.monotonic(), 0))
        early = memory_of(hardware) if index == count // 4 else early
    last = centre + rng.uniform(-0.05, 0.05, 3)
    report = hardware.probe.outcome(hardware.probe.send_target(point(last)))
    assert report.state == "reached", (report, hardware.drives[-1])
    stretch = hardware.arm.until(time.monotonic(), since=began)
    assert not stretch.contacts.any()
    growth = max(size / early[node] - 1 for node, size in memory_of(hardware).items())
    return np.linalg.norm(stretch.hands[-1] - last), growth
