"""The stand-in driver, the bridge and the planner as processes, judged by the stand-in's log."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from support import desk_arm
from support.ros import START_PATIENCE, Ros, wait_until
from sure_reach.nodes.base import qos
from sure_reach.nodes.demo.processes import LOOPBACK, node_command
from sure_reach.nodes.messages.statuses import drive_status_of
from sure_reach.task.failure import LIVE_STATES

DOMAINS = range(40, 60)
NODES = ("stand_in_driver", "hardware_bridge", "posture_memory", "motor_controller")
# A post on the straight way between the two ends of `Hardware.far_side`, and the table.
POST = {"shape": "box", "name": "post", "position": [0.38, 0, 0.1], "size": [0.06, 0.06, 0.2]}
TABLE = {"shape": "box", "name": "table", "position": [0, 0, -0.05], "size": [2, 2, 0.1]}
STILL = 0.01  # rad/s
QUICK = {"max_joint_speed": 1.2, "max_joint_acceleration": 6.0, "max_hand_speed": 0.6}
SURE_REACH = [sys.executable, "-m", "sure_reach"]


@contextmanager
def quiet_ros():
    """For benchmarks: on loopback, and with the nodes' output shown only after a failure."""
    os.environ.update(LOOPBACK)
    output = io.StringIO()
    try:
        with redirect_stdout(output), Ros(domains=DOMAINS) as ros:
            yield ros
    except AssertionError as error:
        error.add_note(output.getvalue())
        raise


@contextmanager
def busy_machine():
    """One spinning process per core."""
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.callback(spinner.wait)
            stack.callback(spinner.kill)
        yield


class Stretch(NamedTuple):
    """Rows of the log. Joints are in the chain's order."""

    times: np.ndarray
    setpoints: np.ndarray
    postures: np.ndarray
    hands: np.ndarray
    contacts: np.ndarray

    def speeds(self, what="postures", rows=1):
        """Of the fastest joint, over that many rows. They are 8 ms of the arm's own time apart."""
        values = getattr(self, what)
        return np.abs(values[rows:] - values[:-rows]).max(axis=1) / (0.008 * rows)

    def rest_time(self):
        """From when on the arm stands still."""
        moving = np.flatnonzero(self.speeds() > STILL)
        return self.times[moving[-1] + 1 if len(moving) else 0]

    def largest_step(self):
        """Of the driver's command, between two rows."""
        return self.speeds("setpoints").max() * 0.008


class TrueArm:
    """Reads the stand-in's log as it grows."""

    def __init__(self, path, joints=desk_arm.JOINTS):
        wait_until(lambda: path.exists() and path.stat().st_size, "the log", START_PATIENCE)
        self._path, self._joints, self._rows = path, joints, []
        with path.open("rb") as file:
            self.columns, self._read = file.readline().decode().strip().split(","), file.tell()

    def table(self, since=0.0):
        with self._path.open("rb") as file:
            file.seek(self._read)
            whole = file.read().rpartition(b"\n")[0]
        self._read += len(whole) + bool(whole)
        self._rows += [np.array(line.split(b","), float) for line in whole.splitlines()]
        first = len(self._rows)
        while first > 1 and self._rows[first - 1][0] >= since:
            first -= 1
        return np.reshape(self._rows[max(first - 1, 0) :], (-1, len(self.columns)))

    def since(self, moment=0.0):
        table = self.table(moment)

        def part(*names):
            return table[:, [self.columns.index(name) for name in names]]

        setpoints, postures = (
            part(*(f"{kind}/{joint}" for joint in self._joints)) for kind in ("setpoint", "posture")
        )
        return Stretch(table[:, 0], setpoints, postures, part("x", "y", "z"), table[:, -1])

    def until(self, moment, since):
        """The stretch, once the log has got to `moment`."""
        time.sleep(max(moment - time.monotonic(), 0))
        wait_until(lambda: self.since(moment).times.max(initial=0) >= moment, "the log to grow")
        return self.since(since)

    def now(self):
        moment = time.monotonic()
        return self.until(moment, moment)


class Hardware:
    """Starts the four nodes on `ros`. Keywords name a node and hold its parameters.

    `prefixes` holds, by node, the words that come before its command.
    """

    def __init__(self, ros, folder, model, namespace="", prefixes=None, probe=None, **parameters):
        self.ros, self.probe = ros, probe or ros.probe
        self._prefixes, self._namespace = prefixes or {}, namespace
        self.drives = self.probe.listen(
            DiagnosticStatus, "drive_status", qos.SENSOR, drive_status_of
        )
        log, scene, seen = (folder / name for name in ("truth.csv", "true.json", "seen.json"))
        scene.write_text(json.dumps({"obstacles": [POST, TABLE]}))
        seen.write_text(json.dumps({"obstacles": [POST]}))
        start = ", ".join(map(str, desk_arm.START))
        usual = {
            "stand_in_driver": {"log": log, "scene_file": scene, "start": start, "tracker": False},
            "motor_controller": {"scene_file": seen, "floor": True},
        }
        self.parameters = {
            node: {"model": model, **usual.get(node, {}), **parameters.get(node, {})}
            for node in NODES
        }
        self.processes = {}
        for node in NODES:
            self.start(node)
        self.arm = TrueArm(log)

    def start(self, node):
        arguments = ["-r", f"__ns:=/{self._namespace}"] if self._namespace else []
        command = node_command(node, self.parameters[node], arguments)
        self.processes[node] = self.ros.start_command(node, self._prefixes.get(node, []) + command)
        if node == "motor_controller":
            self._earlier_reports = len(self.probe.reports)

    def relaunch(self, model):
        """All but the driver."""
        for node in NODES[1:]:
            self.processes[node].send_signal(signal.SIGINT)
        for node in NODES[1:]:
            self.processes[node].wait()
            self.parameters[node]["model"] = model
            self.start(node)
        self.drive("disabled", "just started")

    def sure_reach(self, *words):
        """What the command prints. It must succeed."""
        result = subprocess.run(
            [*SURE_REACH, *map(str, words)],
            env={**os.environ, **self.ros.environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    @contextmanager
    def restored(self):
        """For tests that share the nodes: they are enabled, and on leaving are as they were."""
        self.enable()
        with self.probe.parameters_restored("stand_in_driver"):
            yield self
            for node, process in self.processes.items():
                process.send_signal(signal.SIGCONT)
                if process.poll() is not None:
                    self.start(node)

    def set(self, name, value):
        result = self.probe.set_parameter("stand_in_driver", name, value)
        assert result.successful, result.reason

    def try_enable(self):
        return self.probe.call(SetBool, "enable", data=True)

    def enable(self):
        """Returns once the controller takes targets."""
        self.ros.assert_running([process.pid for process in self.processes.values()])
        # Made now, so that they are quick in the middle of a reach.
        self.probe.client(Trigger, "stop")
        self.probe.client(SetParameters, "stand_in_driver/set_parameters")
        self.probe.wait_for_discovery()
        wait_until(lambda: self.probe.reports[self._earlier_reports :], "the controller")

        def is_enabled():
            time.sleep(0.1)  # it refuses until the arm is at rest
            return self.try_enable().success

        wait_until(is_enabled, "the bridge to be enabled")
        self.drive("enabled")
        self.probe.wait_out_hold_off()

    def drive(self, state, words=""):
        """Wait for a fresh status with that state, and these words in its reason."""
        count = len(self.drives)

        def found():
            return [
                item for item in self.drives[count:] if item.state == state and words in item.reason
            ]

        try:
            return wait_until(found, f"the drive's state {state} with {words!r}", 20)[-1]
        except AssertionError as error:
            raise AssertionError(f"{error} The last was {self.drives[-1:]}.") from None

    def send(self, posture):
        message = JointState(name=desk_arm.JOINTS, position=list(map(float, posture)))
        return self.probe.send_target(message, "target_posture")

    def go_to(self, posture):
        self.finish(self.send(posture))

    def finish(self, stamp):
        report = self.probe.outcome(stamp)
        assert report.state == "reached", (report, self.drives[-1])

    def far_side(self):
        """A posture at least 1 rad away, with the hand low and beyond the post."""
        return np.array([-1.0 if self.arm.now().postures[-1, 0] > 0 else 1.0, 0.8, 1.1, 0.3])

    def set_off(self, seconds=0.4):
        """Send the arm to the far side, and return the target's stamp that long after it starts."""
        stamp = self.send(self.far_side())
        assert self._gets_under_way(stamp), self.probe.reports[-3:]
        time.sleep(seconds)
        assert self._gets_under_way(stamp), self.probe.reports[-3:]
        return stamp

    def _gets_under_way(self, stamp):
        def has_ended():
            own = (report for report in self.probe.reports if report.target_id == stamp)
            return any(report.state not in LIVE_STATES for report in own)

        def is_moving():
            return self.arm.since(time.monotonic() - 0.03).speeds().max(initial=0) > 10 * STILL

        wait_until(lambda: has_ended() or is_moving(), "the arm to move")
        return not has_ended()
