"""Numbers typed key by key into the arm's page in Chromium, while the page is being updated."""

import threading
from collections import deque
from contextlib import contextmanager
from unittest.mock import Mock

import numpy as np
import pytest
from playwright.sync_api import expect

from support.browser import button, choose, chromium, fields, open_page, type_into
from support.ros import wait_until
from sure_reach import bundled
from sure_reach.api.client.preview import Preview
from sure_reach.api.learning import learn
from sure_reach.arm.urdf import read_arm
from sure_reach.control.signals import Answer, Report
from sure_reach.task.failure import State
from sure_reach.task.regions import PostureSet
from sure_reach.task.shapes import Box, Sphere
from sure_reach.task.targets import HandTarget
from sure_reach.task.terms.joints import JointSettings
from sure_reach.viewer import fields as number_fields
from sure_reach.viewer.arm_page import ArmPage
from sure_reach.viewer.controls import Controls
from sure_reach.viewer.site import Site

CRATE, BALL = ("viewer", 1), ("viewer", 2)
SCENE = {
    CRATE: Box((0.3, 0.2, 0.123456), (0.1, 0.1, 0.1), name="crate"),
    BALL: Sphere((0.5, 0, 0), 0.05, "ball"),
}


class Desk:
    """The page with no nodes: `controls` records what it asks for, and the test answers."""

    def __init__(self, site):
        model = learn(read_arm(bundled.URDF, bundled.TIP), trust_urdf=True, planner="tree")
        self.site, self.controls, self._news = site, Mock(Controls), deque()
        self.controls.configure_mock(only_previews=False, previewed=None)
        self.controls.is_own = lambda _: False
        self.arm_page = ArmPage(site, model, self.controls)

    @contextmanager
    def running(self):
        done = threading.Event()

        def run():
            while not done.wait(0.02):
                self.site.take_inputs()
                self.arm_page.animate()
                while self._news:
                    self._news[0]()
                    self._news.popleft()

        (thread := threading.Thread(target=run)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def tell(self, show, *news):
        self._news.append(lambda: show(*news))
        wait_until(lambda: not self._news, "the page's update")

    def tour_to(self, position):
        goals = PostureSet(HandTarget(position), np.zeros((1, 3)), np.ones(1))
        self.tell(self.arm_page.show_report, Report(State.MOVING, 1))
        self.tell(self.arm_page.show_goals, Answer(1, goals))

    def asked(self, control, count):
        """The arguments of its calls, of which there must be just so many."""
        wait_until(lambda: control.call_count >= count, "a request of the page")
        assert control.call_count == count
        return [call.args for call in control.call_args_list]

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def expect_note(self, text):
        expect(self.page.get_by_role("alert").filter(has_text=text)).to_be_visible()


@pytest.fixture(scope="module")
def opened():
    with chromium() as browser:
        desk = Desk(Site("127.0.0.1", 0))
        with desk.running():
            desk.page = open_page(browser, desk.site.address, width=660, height=500)
            yield desk
        desk.site.close()


@pytest.fixture
def desk(opened, monkeypatch):
    monkeypatch.setattr(number_fields, "PATIENCE", np.inf)
    opened.controls.reset_mock()
    return opened


def test_the_tour_leaves_a_typed_target_alone_and_only_go_sends_it(desk):
    desk.open_tab("Target")
    x, y, z = fields(desk.page, "x, y, z").all()
    desk.tour_to((0.1, 0.2, 0))
    expect(y).to_have_value("0.2")
    x.click()
    x.press("Control+a")
    desk.tour_to((0.3, 0.4, 0))
    expect(y).to_have_value("0.4")
    for number, key in enumerate([*"-0.25", "Tab", *"0.5", "Enter"]):
        desk.page.keyboard.press(key)
        desk.tour_to((0.01 * number, 0.6, 0))
    z.click()
    assert [field.input_value() for field in (x, y, z)] == ["-0.25", "0.5", "0"]
    desk.controls.aim.assert_not_called()
    button(desk.page, "Go").click()
    [(target,)] = desk.asked(desk.controls.aim, 1)
    assert target.position == pytest.approx([-0.25, 0.5, 0])
    expect(x).not_to_have_class("typed")
    desk.tour_to((0.1, 0.2, 0))
    expect(x).to_have_value("0.1")


def test_a_target_that_is_empty_or_off_the_plane_is_refused_and_says_so(desk):
    desk.open_tab("Target")
    desk.tour_to((0.1, 0.2, 0))
    (x, _, z), reach = fields(desk.page, "x, y, z").all(), button(desk.page, "Go")
    type_into(x, "", "Tab")
    desk.expect_note("x is empty.")
    reach.click()
    type_into(x, "0.3")
    type_into(z, "0.07")
    reach.click()
    desk.expect_note("0.0700 m off the plane")
    type_into(z, "0.0004")
    reach.click()
    [(target,)] = desk.asked(desk.controls.aim, 1)
    assert target.position == pytest.approx([0.3, 0.2, 0], abs=1e-9)


def test_unticking_next_target_withdraws_it(desk):
    desk.open_tab("Target")
    desk.tour_to((0.1, 0.2, 0))
    for count, is_ticked in enumerate((True, False), 1):
        fields(desk.page, "Next target").set_checked(is_ticked)
        go_on = desk.page.get_by_role("button", name="Go on")
        expect(go_on).to_be_visible(visible=is_ticked)
        button(desk.page, "Go").click()
        desk.asked(desk.controls.aim, count)
    asked = [name for name, *_ in desk.controls.mock_calls]
    assert asked == ["aim", "send_next_target", "withdraw_next_target", "aim"]


def test_on_hardware_unticking_next_target_leaves_a_reach_its_course(desk, monkeypatch):
    monkeypatch.setattr(desk.controls, "only_previews", True)
    desk.open_tab("Target")
    desk.tour_to((0.1, 0.2, 0))
    for is_ticked in (True, False):
        fields(desk.page, "Next target").set_checked(is_ticked)
        expect(desk.page.get_by_role("button", name="Go on")).to_be_visible(visible=is_ticked)
    assert not desk.controls.mock_calls


def test_on_hardware_typing_previews_and_go_runs_only_the_plan_that_is_shown(desk, monkeypatch):
    monkeypatch.setattr(desk.controls, "only_previews", True)
    desk.open_tab("Target")
    desk.tour_to((0.1, 0.2, 0))
    desk.tell(desk.arm_page.show_report, Report(State.REACHED, 1))
    expect(go := button(desk.page, "Go")).to_be_disabled()
    type_into(x := fields(desk.page, "x, y, z").first, "-0.3")
    choose(desk.page, "Orientation", "full")
    type_into(fields(desk.page, "r, p, y").last, "-60", "Enter")
    [(target,)] = desk.asked(desk.controls.preview, 1)
    assert target.position == pytest.approx([-0.3, 0.2, 0])
    assert target.orientation == pytest.approx([0, 0, -0.5, 0.75**0.5])

    path = np.array([[0.0, 0, 0], [1, -1, 0]])
    plan = Preview("1", path, (1,), (None,), "rrt", np.array([0, 1.5]), path, 0 * path)
    monkeypatch.setattr(desk.controls, "previewed", plan)
    desk.tell(desk.arm_page.show_preview, plan, True)
    desk.tell(desk.arm_page.show_report, Report(State.REACHED, 1))  # the plan's start is stale
    desk.asked(desk.controls.preview_again, 1)
    type_into(x, "0.4")
    go.click()
    desk.expect_note("Press Preview first")
    x.press("Escape")
    expect(x).to_have_value("-0.3")
    go.click()
    desk.asked(desk.controls.go, 1)
    desk.tell(desk.arm_page.show_report, Report(State.STOPPED))
    expect(go).to_be_disabled()
    button(desk.page, "rest").click()
    assert desk.asked(desk.controls.preview, 2)[1][0].named == "rest"
    desk.controls.aim.assert_not_called()
    choose(desk.page, "Orientation", "any")
    expect(fields(desk.page, "r, p, y")).to_have_count(0)


def select(desk, name):
    desk.tell(desk.arm_page.show_scene, SCENE, None)
    desk.open_tab("Obstacles")
    choose(desk.page, "Selected", name)


def test_an_obstacle_moves_only_to_what_is_entered(desk):
    select(desk, "crate")
    x, y = (fields(desk.page, "x, y, z").nth(at) for at in (0, 1))
    expect(x).to_have_value("0.3")
    type_into(x, "-0.")
    moved = {**SCENE, CRATE: Box((0.4, 0.25, 0.123456), (0.1, 0.1, 0.1), name="crate")}
    desk.tell(desk.arm_page.show_scene, {**moved, ("other", 0): Sphere((0, 1, 0), 0.1)}, None)
    desk.page.set_viewport_size({"width": 680, "height": 520})  # viser lays out its panel anew
    expect(y).to_have_value("0.25")
    for key in [*"25", "Tab", *"-0.3", "Enter"]:  # no scene confirms x before y is entered
        desk.page.keyboard.press(key)
    type_into(fields(desk.page, "Size").first, "0.02")
    desk.page.locator("canvas[data-engine]").click(position={"x": 5, "y": 5})
    placed = desk.asked(desk.controls.place_obstacle, 3)
    assert [(key, *box.position, *box.size) for key, box in placed] == [
        (CRATE, -0.25, 0.25, 0.123456, 0.1, 0.1, 0.1),
        (CRATE, -0.25, -0.3, 0.123456, 0.1, 0.1, 0.1),
        (CRATE, -0.25, -0.3, 0.123456, 0.02, 0.1, 0.1),
    ]


def test_a_refused_or_empty_number_says_so_and_changes_nothing(desk):
    select(desk, "ball")
    diameter = fields(desk.page, "Diameter")
    expect(diameter).to_have_value("0.1")
    for text, last_key, note in (
        ("", "Enter", "Diameter is empty."),
        ("0,3", "Tab", "Diameter must be a number, not '0,3'."),
        ("0", "Enter", "Diameter must be from 0.001 to 100, not 0."),
    ):
        type_into(diameter, text, last_key)
        desk.expect_note(note)
        expect(diameter).to_have_value("0.1")
    type_into(diameter, "0.7", "Escape")
    expect(diameter).to_have_value("0.1")
    type_into(diameter, "0.2", "Enter")
    [(key, ball)] = desk.asked(desk.controls.place_obstacle, 1)
    assert (key, ball.radius) == (BALL, 0.1)


def test_a_cost_is_set_as_typed_and_one_that_is_not_confirmed_says_so(desk, monkeypatch):
    usual = dict.fromkeys(("shoulder", "elbow"), JointSettings(1.0, False, -np.inf, np.inf))
    desk.tell(desk.arm_page.show_joints, usual)
    desk.open_tab("Joints")
    cost = fields(desk.page, "Cost").first
    type_into(cost, "0.")
    desk.tell(desk.arm_page.show_joints, usual | {"elbow": usual["elbow"]._replace(cost=3.0)})
    expect(fields(desk.page, "Cost").nth(1)).to_have_value("3")
    monkeypatch.setattr(number_fields, "PATIENCE", 0.1)
    desk.page.keyboard.type("5\n")
    assert desk.asked(desk.controls.set_joint, 1) == [("shoulder", "cost", 0.5)]
    desk.expect_note("The controller has not confirmed 0.5 for Cost.")
    expect(cost).to_have_value("1")


def test_a_number_is_not_entered_for_another_obstacle_than_it_was_typed_for():
    entered = Mock()
    row = number_fields.Row(number_fields.POSITION, [entered], None)
    row.show((1, 2, 3), "ball")
    with pytest.raises(number_fields.SureReachError, match="no longer shown"):
        row.enter(["0.5", None, None], "crate", 0.0, Mock())
    entered.assert_not_called()
