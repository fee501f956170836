"""Headless Chromium, on the viewer's page."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from support.ros import PATIENCE, START_PATIENCE, wait_until

VIEWER_DOMAINS = range(60, 70)
_FLAGS = [
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    if (path := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


def address_of(ros, process):
    """The address that a viewer, or a demo, has printed."""

    def printed():
        assert process.poll() is None, ros.output(process)
        return re.search(r"The viewer is at (\S+)\n", ros.output(process))

    return wait_until(printed, "the viewer's address", START_PATIENCE)[1]


def open_page(browser, address, width=800, height=560):
    """The page, once its panel is there. `page.requests` lists all that it has asked for."""
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(1000 * PATIENCE)
    page.requests = []
    page.context.on("request", lambda request: page.requests.append(request.url))
    page.on("websocket", lambda socket: page.requests.append(socket.url))
    page.goto(address)
    page.get_by_text("●").first.wait_for()
    for close in page.locator(".mantine-Notification-closeButton").all():
        close.dispatch_event("click")  # viser warns of software rendering
    return page
