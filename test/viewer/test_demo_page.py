"""A visit to the demo's page in Chromium, judged on the ROS topics.

It is one test, because opening the page with software rendering costs more than any step.
"""

import itertools
import json
import re
import sys
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped
from playwright.sync_api import expect
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import JointState
from std_msgs.msg import String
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
from support.ros import Ros, wait_until
from support.stack import marker, point
from support.truth import Truth
from sure_reach import bundled
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.basics import xyz
from sure_reach.nodes.messages.obstacles import scene_of
from sure_reach.task.failure import LIVE_STATES
from sure_reach.viewer.arm_view import PATH
from sure_reach.viewer.obstacle_panel import SELECTED
from sure_reach.viewer.target_ball import TARGET
from sure_reach.viewer.target_panel import NEXT_TARGET

TRUTH = Truth(bundled.URDF, bundled.TIP)
HOME, IN_THE_POT = (0.0, 0.55, 0.0), (0.45, 0.25, 0.0)
MARKUP = '<img src=x onerror="document.title=1"> {1+1} **b**'


class Visit:
    def __init__(self, ros, page):
        self.page, self.probe = page, ros.probe
        self.states = ros.probe.listen(JointState, "joint_states")
        self.requests = ros.probe.listen(
            String, "motion_request", convert=lambda at: json.loads(at.data)
        )
        self.next_targets = ros.probe.listen(PointStamped, "next_target")
        self.scenes = ros.probe.listen(MarkerArray, "scene", qos.LATCHED, scene_of)
        ros.probe.wait_for_discovery()
        wait_until(lambda: self.states and self.scenes, "the topics")

    def hand(self):
        return TRUTH.hand_position(np.array(self.states[-1].position))

    def outcome(self, request):
        return self.probe.report(lambda at: at.id == request["id"] and at.state not in LIVE_STATES)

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
        wait_until(lambda: "Ctrl-C ends" in ros.output(demo), "the tour", 280)
        visit = Visit(ros, open_page(browser, address))
        take_over_with_a_preview(visit, lambda: ros.output(demo))
        drag_the_target_out_of_an_obstacle(visit)
        drag_the_next_target(visit)
        add_move_resize_and_remove_an_obstacle(visit)
        see_the_obstacle_of_another_publisher(visit)
        set_a_cost_and_see_a_lock(visit)
        press_stop(visit)
        places = {urlsplit(url.removeprefix("blob:")).netloc for url in visit.page.requests}
        assert places == {urlsplit(address).netloc}


def take_over_with_a_preview(visit, printed):
    page, bar = visit.page, visit.page.locator("#bar")
    expect(bar).to_contain_text("The demo is touring")
    expect(bar).to_contain_text("mm to go")
    x, y, _ = fields(page, "x, y, z").all()
    type_into(x, "5")  # out of reach, so that no plan of a moving arm is left to run
    button(page, "Preview").click()
    wait_until(lambda: "the tour has ended" in printed(), "the tour's end")
    expect(bar).not_to_contain_text("The demo")
    type_into(x, "0")
    type_into(y, "0.55")
    button(page, "Preview").click()
    expect(bar).to_contain_text("Press Go")
    since = len(visit.probe.reports)
    find_on_canvas(page, PATH)  # the arm that plays it
    assert not visit.requests, "Opening the page or a preview has sent a target."
    button(page, "Go").click()
    (request,) = wait_until(lambda: visit.requests, "Go")
    assert visit.outcome(request).state == "reached" and "plan" in request
    assert {report.id for report in visit.probe.reports[since:]} == {request["id"]}
    assert visit.hand() == pytest.approx(HOME, abs=0.001)
    expect(bar).to_contain_text("mm from the target")


def drag_the_target_out_of_an_obstacle(visit):
    page, pot = visit.page, marker(IN_THE_POT, 0.2, text="pot")
    asked = {"id": "a program's", "target": {"position": IN_THE_POT}}
    visit.probe.publish("plan_request", String(data=json.dumps(asked)))
    expect(page.locator("#bar-detail")).to_have_text(re.compile(r"The plan takes \d\.\d s\.$"))
    expect(fields(page, "x, y, z").first).to_have_value("0.45")
    ball = wait_until(lambda: (at := find_on_canvas(page, TARGET))[0] > 300 and at, "the ball")
    visit.probe.publish("obstacles", MarkerArray(markers=[pot]))
    visit.wait_for_scene(lambda *obstacles: obstacles)
    visit.probe.send_target(point(IN_THE_POT))
    expect(page.locator("#bar")).to_contain_text("touches pot")
    picture = page.locator("img[src^=blob]").get_attribute("src")
    drag(page, ball, (-60, -45))
    page.mouse.up()

    def dragged_to():
        return np.array(visit.requests[-1].get("target", {"position": HOME})["position"])

    wait_until(lambda: dragged_to()[0] > 0.1 and np.linalg.norm(visit.hand() - dragged_to()) < 1e-3)
    assert dragged_to()[0] < 0.35 and dragged_to()[1] > 0.3 and abs(dragged_to()[2]) < 0.001
    assert next(iter(visit.scenes[-1].values())).position == pytest.approx(IN_THE_POT)
    expect(page.locator("#bar")).to_contain_text("Steered by the learned networks")
    expect(page.locator("img[src^=blob]")).not_to_have_attribute("src", picture)  # the activation
    pot.action = pot.DELETE
    visit.probe.publish("obstacles", MarkerArray(markers=[pot]))


def drag_the_next_target(visit):
    page, count = visit.page, len(visit.requests)
    fields(page, "Next target").check()
    drag(page, find_on_canvas(page, NEXT_TARGET), (-40, 0))
    page.mouse.up()
    wait_until(lambda: visit.next_targets, "a next target")
    assert len(visit.requests) == count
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
    choose(page, "Selected", MARKUP)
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
