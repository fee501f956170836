"""A ball task's page in Chromium."""

from playwright.sync_api import expect
from std_msgs.msg import Int32

from support.browser import (
    VIEWER_DOMAINS,
    address_of,
    chromium,
    fields,
    find_on_canvas,
    open_page,
    type_into,
)
from support.ros import START_PATIENCE, Ros, wait_until

BALL = (255, 127, 25)


def test_it_shows_the_ball_and_the_growing_weights_and_asks_for_a_goal():
    with chromium() as browser, Ros(domains=VIEWER_DOMAINS) as ros:
        goals = ros.probe.listen(Int32, "ball/goal")
        ros.start("ball_task", throw_seconds=0.0)
        page = open_page(browser, address_of(ros, ros.start("viewer", ball=True, port=0)))
        find_on_canvas(page, BALL)
        weights = page.locator("img[src^=blob]")
        blank = weights.get_attribute("src")
        ros.start("ideomotor_agent")
        ros.probe.wait_for_discovery()
        expect(page.locator("#bar-state")).to_have_text("ready", timeout=1000 * START_PATIENCE)
        expect(weights).not_to_have_attribute("src", blank)
        page.get_by_role("slider").press("ArrowRight")
        expect(goal := fields(page, "Goal effect")).to_have_value("2")
        type_into(goal, "3", "Enter")
        page.get_by_role("button", name="Ask for it").click()
        expect(page.get_by_text("Goal 3: reached")).to_be_visible()
        assert [goal.data for goal in wait_until(lambda: goals, "the goal")] == [3]
