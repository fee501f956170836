"""The viewer node with no controller: what its page sends and says, and how the node starts."""

import json
import signal
import socket
from urllib.parse import urlsplit

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped
from playwright.sync_api import expect
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from support.browser import (
    VIEWER_DOMAINS,
    address_of,
    button,
    choose,
    chromium,
    drag,
    fields,
    find_on_canvas,
    open_page,
    type_into,
)
from support.ros import PATIENCE, START_PATIENCE, Ros, wait_until
from sure_reach.api.learning import learn
from sure_reach.arm.urdf import read_arm
from sure_reach.body.model_file import save_model
from sure_reach.control.bridge.bridge import NOT_ENABLED
from sure_reach.control.signals import Drive, DriveState, Report
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.statuses import (
    Heartbeat,
    drive_message,
    heartbeat_message,
    status_message,
)
from sure_reach.task.failure import State
from sure_reach.viewer.target_ball import TARGET

MARKUP = "<img src=x onerror=document.title=1>{1+1}"
ESCAPED = MARKUP.replace("<", "&lt;")
Z_ARROW = (50, 140, 230)
LIMIT = '<limit lower="-2" upper="2" effort="1" velocity="1"/>'
URDF = f"""<robot name="arm {ESCAPED}">
  <link name="base"/><link name="lower"/><link name="tip"/>
  <link name="upper"><visual><geometry><mesh filename="gone.stl"/></geometry></visual></link>
  <joint name="{ESCAPED}" type="revolute"><parent link="base"/><child link="upper"/>
    <axis xyz="0 0 1"/>{LIMIT}</joint>
  <joint name="elbow" type="revolute"><parent link="upper"/><child link="lower"/>
    <origin xyz="0 0 0.3"/><axis xyz="0 1 0"/>{LIMIT}</joint>
  <joint name="end" type="fixed"><parent link="lower"/><child link="tip"/>
    <origin xyz="0.3 0 0"/></joint>
</robot>"""


@pytest.fixture
def ros():
    with Ros(domains=VIEWER_DOMAINS) as ros:
        yield ros


@pytest.fixture
def model(tmp_path):
    (tmp_path / "arm.urdf").write_text(URDF)
    arm = read_arm(tmp_path / "arm.urdf", "tip", collisions=False)
    save_model(learn(arm, trust_urdf=True, planner="tree"), tmp_path / "arm.npz")
    return tmp_path / "arm.npz"


def pose_as_the_nodes(probe):
    """Returns a list, whose last drive is the one that reports."""
    drives, statuses = (
        [Drive(DriveState.ENABLED)],
        probe.publisher(DiagnosticStatus, "drive_status"),
    )
    beats = probe.publisher(DiagnosticStatus, "heartbeat")
    states = probe.publisher(JointState, "joint_states")

    def live():
        statuses.publish(drive_message(drives[-1], "drive", "1"))
        beats.publish(heartbeat_message(Heartbeat("motor_controller", "1")))
        states.publish(JointState(name=[MARKUP, "elbow"], position=[0.0, 0.0]))

    report = status_message(Report(State.BLOCKED, 1, f"{MARKUP} is in the way.", 0.0123))
    probe.publisher(DiagnosticStatus, "reach_status", profile=qos.LATCHED).publish(report)
    probe.node.create_timer(0.1, live)
    return drives


def target_in(message):
    return json.loads(message.data)["target"]


def enable_and_type_a_pointing(probe, page, drives):
    def enable(request, response):
        drives.append(Drive(DriveState.ENABLED, hardware=True))
        response.success = request.data
        return response

    previews = probe.listen(String, "plan_request", convert=target_in)
    probe.node.create_service(SetBool, "enable", enable)
    probe.wait_for_discovery()
    drives.append(Drive(DriveState.DISABLED, NOT_ENABLED, hardware=True))
    expect(page.locator("#bar")).to_contain_text("Press Enable")
    choose(page, "Orientation", "z axis points")
    for at, text in enumerate(("0", "-3", "4")):
        type_into(fields(page, "Direction").nth(at), text)
    page.keyboard.press("Enter")
    (previewed,) = wait_until(lambda: previews, "a preview")
    assert previewed["pointing"]["direction"] == pytest.approx([0, -0.6, 0.8])
    button(page, "Enable").click()
    expect(button(page, "Enable")).to_be_hidden()
    choose(page, "Orientation", "any")
    drives.append(Drive(DriveState.ENABLED))
    expect(page.get_by_text("the hand follows it")).to_be_visible()


def test_a_page_tells_the_truth_as_text_and_sends_only_what_is_dragged(ros, model):
    targets = ros.probe.listen(
        String, "motion_request", convert=lambda at: target_in(at)["position"]
    )
    others = [
        ros.probe.listen(PointStamped, "next_target"),
        ros.probe.listen(MarkerArray, "obstacles"),
    ]
    with chromium() as browser:
        viewer = ros.start("viewer", model=model, port=0)
        address = address_of(ros, viewer)
        page = open_page(browser, address)
        bar = page.locator("#bar")
        expect(bar).to_contain_text("No motor_controller is heard")
        drives = pose_as_the_nodes(ros.probe)
        ros.probe.publisher(JointTrajectory, "planned_path")
        ros.probe.publisher(PointCloud2, "goal_postures")
        ros.probe.wait_for_discovery()
        ros.probe.publish("goal_postures", PointCloud2())
        ros.probe.publish("planned_path", JointTrajectory(joint_names=["knee"]))
        wait_until(lambda: "knee" in ros.output(viewer), "a complaint")
        expect(bar).to_contain_text(f"{MARKUP} is in the way.")
        expect(bar).not_to_contain_text("12.3")  # the distance from before the braking
        expect(page.get_by_text(f"arm {MARKUP}", exact=True)).to_be_visible()
        enable_and_type_a_pointing(ros.probe, page, drives)
        page.get_by_role("tab", name="Joints").click()
        expect(page.get_by_text(MARKUP, exact=True)).to_be_visible()
        assert page.title() == "sure_reach" and not page.locator("img[src=x]").count()
        page.keyboard.press("Escape")
        expect(bar).to_contain_text("Stop was not confirmed")

        page.reload()
        expect(page.get_by_text("Drag the green ball")).to_be_visible()
        viewer.send_signal(signal.SIGINT)
        assert viewer.wait(PATIENCE) == 0
        expect(bar).to_contain_text("offline")
        expect(page.get_by_role("button", name="Stop")).to_be_disabled()
        viewer = ros.start("viewer", model=model, port=urlsplit(address).port)
        assert address_of(ros, viewer) == address
        expect(bar).to_contain_text("is in the way")
        expect(page.get_by_role("button", name="Stop")).to_be_enabled()
        assert not targets

        page.locator(".mantine-Notification-closeButton").dispatch_event("click")
        wait_until(lambda: page.locator(".tabler-icon-cloud-check").count(), "the scene's return")
        expect(page.get_by_text("the hand follows it")).to_be_visible()
        drag(page, find_on_canvas(page, Z_ARROW), (10, -60))
        page.mouse.up()
        wait_until(lambda: targets and targets[-1][2] > 0.33, "the arrow's drag")
        assert targets[-1][:2] == pytest.approx((0.3, 0), abs=1e-5)
        page.wait_for_timeout(500)
        drag(page, find_on_canvas(page, TARGET), (-60, 0))
        wait_until(lambda: targets[-1][0] < 0.28, "the ball's drag")
        count = 0
        while count < len(targets):
            count = len(targets)
            page.wait_for_timeout(1000)
        page.close()  # in mid-drag
    viewer.send_signal(signal.SIGINT)
    assert viewer.wait(PATIENCE) == 0
    assert len(targets) == count and not any(others)


def test_it_listens_on_loopback_and_moves_on_from_a_port_in_use(ros):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        viewer = ros.start("viewer", ball=True, port=taken)
        port = urlsplit(address_of(ros, viewer)).port
    assert port > taken and f"Port {taken} is in use." in ros.output(viewer)
    sockets = psutil.Process(viewer.pid).net_connections("tcp")
    assert [tuple(item.laddr) for item in sockets] == [("127.0.0.1", port)]


def test_a_missing_model_is_named(ros, tmp_path):
    viewer = ros.start("viewer", model=tmp_path / "gone.npz", port=0)
    assert viewer.wait(START_PATIENCE) == 1
    assert "gone.npz" in ros.output(viewer)
