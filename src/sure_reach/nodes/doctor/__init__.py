"""Listens to a running system, and says what is wrong and how to fix it."""

from collections.abc import Sequence

from sure_reach.nodes.base.visit import visiting
from sure_reach.nodes.doctor.listening import Finding, observed
from sure_reach.nodes.doctor.readings import check_frame_prefix, check_joint_states, check_tracker
from sure_reach.nodes.doctor.stack import check_drive, check_gripper, check_network, check_nodes
from sure_reach.nodes.doctor.wiring import check_commands, check_connections

_CHECKS = (
    check_nodes,
    check_joint_states,
    check_commands,
    check_connections,
    check_drive,
    check_gripper,
    check_tracker,
    check_frame_prefix,
    check_network,
)


def examine(namespace: str, joints: Sequence[str] | None, marker_frame: str) -> list[Finding]:
    with visiting("doctor", namespace) as node:
        seen = observed(node, joints, marker_frame)
        return [finding for check in _CHECKS for finding in check(seen)]
