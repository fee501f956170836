"""What is found of a controller comes in any order."""

import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray

from support import desk_arm
from support.bridge_rig import BridgeRig
from support.hardware import DOMAINS
from support.ros import Ros, wait_until
from sure_reach.nodes.drives.controller_watch import ControllerWatch


@pytest.mark.parametrize("is_enabled", [False, True])
def test_a_state_that_is_still_to_come_delays_an_enabling_and_is_no_fault(desk_model, is_enabled):
    rig = BridgeRig(desk_model)
    if is_enabled:
        rig.enable()
    with Ros(domains=DOMAINS) as ros:
        node, began = ros.probe.node, time.monotonic()
        ros.probe.publisher(DiagnosticArray, "/diagnostics", subscribers=0)
        wait_until(lambda: node.get_publishers_info_by_topic("/diagnostics"), "the diagnostics")
        watch = ControllerWatch(node, rig.bridge, desk_arm.JOINTS, "/probe")
        assert (watch.problem(began + 2.0) is None) == is_enabled
