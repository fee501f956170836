"""The robot's computer and the planner's, as two network namespaces that reach only each other.

`measure` runs this module in the planner's namespace, since DDS reads the interfaces only once.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from support.faults import aftermath
from support.hardware import DOMAINS, Hardware
from support.ros import Ros, wait_until
from sure_reach.nodes.demo.processes import ProcessGroup

_ISOLATED = ["unshare", "--map-root-user", "--net"]
_CABLE = "ip link add name planner type veth peer name robot"
_FILTER = "add table inet link; add chain inet link in { type filter hook input priority 0; }"
# Shared memory would pass by the cable.
_OVER_THE_CABLE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}


def why_not():
    """Why such namespaces cannot be made here, or None."""
    try:
        trial = [*_ISOLATED, "sh", "-c", f"{_CABLE} && nsenter -V && nft '{_FILTER}'"]
        result = subprocess.run(trial, capture_output=True, text=True)
    except OSError as error:
        return f"network namespaces need unshare, nsenter, ip and nft: {error}"
    return f"no network namespaces: {result.stderr.strip()}" if result.returncode else None


def measure(folder, model, moments):
    """For each moment, the seconds to rest after a cut, and how a reach ends under 10% loss."""
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    command = [*_ISOLATED, sys.executable, "-m", __name__, folder, model, json.dumps(moments)]
    environment = {**os.environ, **_OVER_THE_CABLE, "PYTHONPATH": paths}
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    assert result.returncode == 0, result.stdout
    return json.loads((folder / "results.json").read_text())


class Link:
    def __init__(self, robot_pid):
        self.on_robot = ["nsenter", f"--net=/proc/{robot_pid}/ns/net"]
        here, there = Path("/proc/self/ns/net"), Path(f"/proc/{robot_pid}/ns/net")
        wait_until(lambda: here.readlink() != there.readlink(), "the robot's namespace")
        subprocess.run([*_CABLE.split(), "netns", str(robot_pid)], check=True)
        for prefix, end, number in (([], "planner", 1), (self.on_robot, "robot", 2)):
            script = (
                f"ip link set lo up && ip addr add 192.0.2.{number}/24 dev {end} && "
                f"ip link set {end} up && ip route add default dev {end} && nft '{_FILTER}'"
            )
            subprocess.run([*prefix, "sh", "-c", script], check=True)

    def lose(self, percent):
        """In both directions. Returns when the robot's end began to."""
        chance = f"numgen random mod 100 < {percent}" if percent < 100 else ""
        rule = f"add rule inet link in iifname != lo {chance} drop" if percent else ""
        command = ["nft", f"flush chain inet link in; {rule}"]
        subprocess.run([*self.on_robot, *command], check=True)
        began = time.monotonic()
        subprocess.run(command, check=True)
        return began


def _cut(hardware, link, moment):
    stamp = hardware.set_off(moment)
    struck_at = link.lose(100)
    time.sleep(1.5)
    link.lose(0)
    hardware.drive("fault", "heartbeat")
    return aftermath(hardware, struck_at, stamp).rest


def _lossy(hardware, link, moment):
    goal, stamp = hardware.far_side(), hardware.set_off(moment)
    struck_at = link.lose(10)
    report = hardware.probe.outcome(stamp)
    link.lose(0)
    stretch = hardware.arm.until(time.monotonic() + 0.5, since=struck_at)
    assert not stretch.contacts.any()
    arrived = np.abs(stretch.postures[-1] - goal).max() < 0.01
    assert arrived if report.state == "reached" else report.reason, report
    hardware.enable()
    return str(report.state)


def main(folder, model, moments):
    with ProcessGroup() as group, ExitStack() as stack:
        link = Link(group.start("robot", ["unshare", "--net", "sleep", "infinity"]).pid)
        ros = stack.enter_context(Ros(domains=DOMAINS))
        settings = ["env", *(f"{name}={value}" for name, value in _OVER_THE_CABLE.items())]
        prefixes = dict.fromkeys(["posture_memory", "motor_controller"], settings)
        prefixes |= dict.fromkeys(["stand_in_driver", "hardware_bridge"], link.on_robot + settings)
        an_hour_off = {"clock_offset": 3600.0}
        hardware = Hardware(ros, folder, model, prefixes=prefixes, stand_in_driver=an_hour_off)
        hardware.enable()
        results = {
            "rest": [_cut(hardware, link, moment) for moment in moments],
            "lossy": [_lossy(hardware, link, moment) for moment in moments],
        }
    (folder / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3]))
