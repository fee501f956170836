"""A visit to the demo's page in Chromium, judged on the ROS topics.

It is one test, because opening the page with software rendering costs more than any step.
"""

import itertools
import sys
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped
from playwright.sync_api import expect
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from support.browser import (
    VIEWER_DOMAINS,
    address_of,
    chromium,
    drag,
    fields,
    find_on_canvas,
    open_page,
    type_into,
)
from support.ros import Ros, wait_until
from support.stack import marker, point
from support.truth import Truth
from sure_reach import bundled
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.basics import nanoseconds_of, xyz
from sure_reach.nodes.messages.obstacles import scene_of
from sure_reach.viewer.obstacle_panel import SELECTED
from sure_reach.viewer.target_panel import NEXT_TARGET, TARGET

TRUTH = Truth(bundled.URDF, bundled.TIP)
HOME = (0.0, 0.55, 0.0)
MARKUP = '<img src=x onerror="document.title=1"> {1+1} **b**'


class Visit:
    def __init__(self, ros, page):
        self.page, self.probe = page, ros.probe
        self.states = ros.probe.listen(JointState, "joint_states")
        self.targets = ros.probe.listen(PointStamped, "target")
        self.next_targets = ros.probe.listen(PointStamped, "next_target")
        self.scenes = ros.probe.listen(MarkerArray, "scene", qos.LATCHED, scene_of)
        ros.probe.wait_for_discovery()
        wait_until(lambda: self.states and self.scenes, "the topics")

    def hand(self):
        return TRUTH.hand_position(np.array(self.states[-1].position))

    def wait_for_scene(self, holds):
        wait_until(lambda: holds(*self.scenes[-1].values()), "a change of the scene")

    def wait_for_parameter(self, name, holds):
        service = "motor_controller/get_parameters"
        wait_until(lambda: holds(self.probe.call(GetParameters, service, names=[name]).values[0]))


@pytest.mark.timeout(600)  # it may be the first to compile the kernels
def test_a_visit_to_the_demo(tmp_path):
    opened = tmp_path / "opened"
    with chromium() as browser, Ros(domains=VIEWER_DOMAINS) as ros:
        variable = f"BROWSER=sh -c 'echo %s > {opened}'"
        demo = ros.start_command(
            "demo", ["env", variable, sys.executable, "-m", "sure_reach", "demo"]
        )
        address = address_of(ros, demo)
        assert address.startswith("http://127.0.0.1:")
        wait_until(lambda: opened.exists() and opened.read_text() == f"{address}\n", "a browser")
        end_the_tour(ros, demo)
        visit = Visit(ros, open_page(browser, address))
        drag_the_target(visit)
        drag_the_next_target(visit)
        add_move_resize_and_remove_an_obstacle(visit)
        see_the_obstacle_of_another_publisher(visit)
        set_a_cost_and_see_a_lock(visit)
        press_stop(visit)
        places = {urlsplit(url.removeprefix("blob:")).netloc for url in visit.page.requests}
        assert places == {urlsplit(address).netloc}


def end_the_tour(ros, demo):
    wait_until(lambda: "Ctrl-C ends" in ros.output(demo), "the tour", 280)
    # The tour has just sent a target, so its next one cannot cross ours.
    ros.probe.report(lambda report: report.state == "moving", len(ros.probe.reports))
    assert ros.probe.outcome(ros.probe.send_target(point(HOME))).state == "reached"


def drag_the_target(visit):
    page = visit.page
    expect(page.locator("#bar")).to_contain_text("mm from the target")
    expect(page.locator("#bar")).to_contain_text("Steered by the learned networks")
    picture = page.locator("img[src^=blob]").get_attribute("src")
    assert not visit.targets, "Opening the page has sent a target."
    drag(page, find_on_canvas(page, TARGET), (50, 30))
    page.mouse.up()
    wait_until(lambda: visit.targets and visit.targets[-1].point.x > 0.13, "the drag's end")
    last = visit.targets[-1]
    assert visit.probe.outcome(nanoseconds_of(last.header.stamp)).state in ("reached", "superseded")
    wait_until(lambda: np.linalg.norm(visit.hand() - xyz(visit.targets[-1].point)) < 0.001)
    assert last.point.y < HOME[1] - 0.05 and abs(last.point.z) < 0.001
    expect(page.locator("img[src^=blob]")).not_to_have_attribute("src", picture)  # the activation


def drag_the_next_target(visit):
    page, count = visit.page, len(visit.targets)
    fields(page, "Next target").check()
    drag(page, find_on_canvas(page, NEXT_TARGET), (-40, 0))
    page.mouse.up()
    wait_until(lambda: visit.next_targets, "a next target")
    assert len(visit.targets) == count
    assert np.isfinite([xyz(sent.point) for sent in visit.next_targets]).all()
    fields(page, "Next target").uncheck()
    wait_until(lambda: np.isnan(xyz(visit.next_targets[-1].point)).all(), "its withdrawal")


def add_move_resize_and_remove_an_obstacle(visit):
    page = visit.page
    page.get_by_role("tab", name="Obstacles").click()
    page.get_by_role("button", name="Sphere").click()
    visit.wait_for_scene(lambda *obstacles: len(obstacles) == 1)
    (added,) = visit.scenes[-1].values()
    assert TRUTH.obstacle_clearance(np.array(visit.states[-1].position), [added]) > 0.03
    drag(page, find_on_canvas(page, SELECTED), (30, 0))
    page.mouse.up()
    visit.wait_for_scene(lambda sphere: sphere.position[0] > added.position[0] + 0.05)
    type_into(fields(page, "Diameter"), "0.06", "Enter")
    visit.wait_for_scene(lambda sphere: sphere.radius == pytest.approx(0.03))
    page.get_by_role("button", name="Remove").click()
    visit.wait_for_scene(lambda *obstacles: not obstacles)


def see_the_obstacle_of_another_publisher(visit):
    page, far = visit.page, marker((0, -0.7, 0), 0.05, text=MARKUP)
    visit.probe.publish("obstacles", MarkerArray(markers=[far]))
    fields(page, "Selected").first.click()
    page.get_by_role("option", name=MARKUP).click()
    expect(fields(page, "Diameter")).to_have_value("0.05")


def set_a_cost_and_see_a_lock(visit):
    page = visit.page
    page.get_by_role("tab", name="Joints").click()
    page.get_by_role("slider").first.press("ArrowRight")
    visit.wait_for_parameter("joints.shoulder.cost", lambda value: value.double_value == 1.5)
    type_into(fields(page, "Cost").first, "0.5", "Enter")
    visit.wait_for_parameter("joints.shoulder.cost", lambda value: value.double_value == 0.5)
    visit.probe.set_parameter("motor_controller", "joints.wrist.locked", True)
    expect(wrist := fields(page, "Locked").nth(2)).to_be_checked()
    wrist.click()
    visit.wait_for_parameter("joints.wrist.locked", lambda value: not value.bool_value)


def press_stop(visit):
    """Targets keep coming, so the arm is on its way however long the click takes."""
    page, probe, done = visit.page, visit.probe, threading.Event()

    def to_and_fro():
        for side in itertools.cycle((-0.4, -0.4, 0.4, 0.4)):
            probe.send_target(point((side, 0.45, 0)))
            if done.wait(0.2):
                return

    page.set_viewport_size({"width": 320, "height": 240})
    since, sender = len(probe.reports), threading.Thread(target=to_and_fro)
    sender.start()
    try:
        probe.report(lambda report: report.state == "moving", since)
        stop = page.get_by_role("button", name="Stop")
        expect(stop).to_be_in_viewport(ratio=1)
        stop.click()
        assert probe.report(lambda report: "stop was called" in report.reason, since).target_id
        expect(page.locator("#bar")).to_contain_text("The arm was stopped")
        wait_until(lambda: np.ptp([m.position for m in visit.states[-80:]], axis=0).max() < 1e-4)
    finally:
        done.set()
        sender.join()
