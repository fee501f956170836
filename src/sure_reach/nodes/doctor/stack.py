"""Whether our own nodes run, and what the drive says of itself."""

import os
from collections.abc import Iterator

from sure_reach.control.bridge.bridge import NOT_ENABLED
from sure_reach.control.signals import DriveState
from sure_reach.nodes.doctor.listening import OUR_NODES, Finding, Observations

_KINDS = (("hardware_bridge", "arm_simulation"), ("motor_controller",), ("posture_memory",))


def check_nodes(seen: Observations) -> Iterator[Finding]:
    here = seen.node.get_namespace()
    if not seen.instances:
        graph = seen.node.get_node_names_and_namespaces()
        others = sorted({space for name, space in graph if name in OUR_NODES} - {here})
        fix = (
            f"They run in {' and '.join(others)}: add --namespace {others[0]}."
            if others
            else "Launch hardware.launch.xml. If it runs, give this shell its ROS_DOMAIN_ID (here "
            f"{os.environ.get('ROS_DOMAIN_ID') or 0}) and its ROS_AUTOMATIC_DISCOVERY_RANGE."
        )
        yield Finding("PROBLEM", f"No node of sure_reach is heard in the namespace {here}.", fix)
        return
    for names in _KINDS:
        running = [name for name in names for _ in seen.instances.get(name, ())]
        if len(running) == 1:
            yield Finding("ok", f"{running[0]} is running.")
        elif running:
            fix = "End one, or give each arm a namespace of its own."
            yield Finding("PROBLEM", f"{' and another '.join(running)} are both running.", fix)
        else:
            fix = "See the launch's output; a first start is slow. On two hosts, check the link."
            yield Finding("PROBLEM", f"{names[0]} is not running, or is frozen.", fix)


def check_drive(seen: Observations) -> Iterator[Finding]:
    if seen.drive is None:
        return
    state, reason = seen.drive.state, seen.drive.reason
    enable = f'ros2 service call {seen.name("enable")} std_srvs/srv/SetBool "{{data: true}}"'
    cause = reason.removesuffix(NOT_ENABLED).strip()
    if state == DriveState.ENABLED:
        yield Finding("ok", "The drive is enabled.")
    elif state == DriveState.FAULT:
        yield Finding(
            "PROBLEM", f"The drive has a fault. {cause}", f"Once that is mended: {enable}"
        )
    elif reason.endswith(NOT_ENABLED):
        yield Finding("note", f"The drive is disabled. {cause}", f"To let the arm move: {enable}")
    else:
        yield Finding("PROBLEM", f"The drive cannot be enabled. {cause}")


def check_gripper(seen: Observations) -> Iterator[Finding]:
    if seen.drive is None:
        return
    if seen.drive.no_gripper:
        yield Finding("note", f"Grips will be rejected. {seen.drive.no_gripper}")
    elif seen.drive.grip_fault:
        yield Finding("PROBLEM", f"The last grip failed. {seen.drive.grip_fault}")
    else:
        yield Finding("ok", "The drive can move the gripper.")


def check_network(_: Observations) -> Iterator[Finding]:
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        yield Finding(
            "note",
            "Zenoh ignores the discovery range: whoever can reach its router can move the arm.",
            "Have rmw_zenohd listen on tcp/localhost:7447 only.",
        )
    elif os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") not in ("LOCALHOST", "OFF"):
        yield Finding(
            "note",
            "Nodes started from this shell are open to the subnet: anyone there can move the arm.",
            "Start the driver and all nodes with ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST.",
        )
