"""Headless Chromium, on the viewer's page."""

import io
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy.ndimage import distance_transform_edt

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
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


def address_of(ros, process):
    """The address that a viewer, or a demo, has printed, once the nodes have found each other."""

    def printed():
        assert process.poll() is None, ros.output(process)
        return re.search(r"The viewer is at (\S+)\n", ros.output(process))

    address = wait_until(printed, "the viewer's address", START_PATIENCE)[1]
    ros.probe.wait_for_discovery()
    return address


def open_page(browser, address, width=800, height=560, on_socket=lambda socket: None):
    """The page, once its panel is there. `page.requests` lists all that it has asked for."""
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(1000 * PATIENCE)
    page.requests = []
    page.context.on("request", lambda request: page.requests.append(request.url))
    page.on("websocket", lambda socket: page.requests.append(socket.url))
    page.on("websocket", on_socket)
    page.goto(address)
    page.get_by_text("●").first.wait_for()
    for close in page.locator(".mantine-Notification-closeButton").all():
        close.dispatch_event("click")  # viser warns of software rendering
    return page


def find_on_canvas(page, colour):
    """Where a blob of this hue is drawn, in the window's pixels. It waits for one."""

    def blob():
        box = page.locator("canvas[data-engine]").bounding_box()
        picture = Image.open(io.BytesIO(page.screenshot(clip=box))).convert("HSV")
        hue, saturation, value = np.moveaxis(np.asarray(picture, dtype=int), -1, 0)
        wanted = Image.new("RGB", (1, 1), colour).convert("HSV").getpixel((0, 0))[0]
        depth = distance_transform_edt((abs(hue - wanted) < 7) & (saturation > 60) & (value > 90))
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        return depth.max() >= 3.5 and (box["x"] + int(column), box["y"] + int(row))

    return wait_until(blob, f"something in the colour {colour}")


def drag(page, start, shift):
    """The button stays down."""
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + shift[0], start[1] + shift[1], steps=3)


def type_into(field, text, last_key=None):
    """Replace its text key by key, as a person does: slowly enough for the server to answer."""
    field.click()
    field.press("Control+a")
    field.press("Backspace")
    field.press_sequentially(text, delay=60)
    if last_key:
        field.press(last_key)


def choose(page, label, option):
    fields(page, label).first.click()
    page.get_by_role("option", name=option).click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def fields(page, label):
    """The inputs in the panel's visible row with this label."""
    name = page.locator("label:visible").filter(has_text=label)
    return name.locator("xpath=ancestor::div[.//input][1]").locator("input:not([type=range])")
