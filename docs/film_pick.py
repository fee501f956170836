"""Films `demo --pick` in Chromium, for the README: python docs/film_pick.py"""

import base64
import io
import sys
from itertools import pairwise
from pathlib import Path

from PIL import Image

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.browser import address_of, chromium, open_page
from support.ros import Ros
from sure_reach.api.learning import PANDA

# A browser with no graphics card draws few frames, so the arm goes slowly and the film fast.
SLOWLY = {"max_joint_speed": 0.25, "max_joint_acceleration": 0.17}
WINDOW, VIEW = (900, 520), (30, 70, 570, 500)
SPEED_UP = 5

frames = []
with chromium() as browser, Ros() as ros:
    for node in ("arm_simulation", "posture_memory"):
        ros.start(node, model=PANDA)
    ros.start("motor_controller", model=PANDA, **SLOWLY)
    page = open_page(browser, address_of(ros, ros.start("viewer", model=PANDA)), *WINDOW)
    page.add_style_tag(content="#bar-banner { display: none; }")
    ros.start("pick_task")
    devtools = page.context.new_cdp_session(page)

    def keep(frame):
        frames.append(frame)
        devtools.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    devtools.on("Page.screencastFrame", keep)
    task = ros.probe.report(lambda at: at.state == "planning", len(ros.probe.reports), 200).id
    devtools.send("Page.startScreencast")
    while not any(at.id == task and at.state == "reached" for at in ros.probe.reports):
        page.wait_for_timeout(50)
    devtools.send("Page.stopScreencast")

images = (Image.open(io.BytesIO(base64.b64decode(frame["data"]))) for frame in frames)
first, *others = (
    at.convert("RGB").crop(VIEW).quantize(method=Image.Quantize.FASTOCTREE) for at in images
)
times = [frame["metadata"]["timestamp"] for frame in frames]
durations = [1000 * (b - a) / SPEED_UP for a, b in pairwise([*times, times[-1] + SPEED_UP])]
path = Path(__file__).parent / "images" / "pick.gif"
first.save(path, save_all=True, append_images=others, duration=durations, loop=0)
