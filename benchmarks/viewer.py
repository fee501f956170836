"""What an open page gets, and what it costs a reach.

The arm goes to and fro between two targets through the three nodes and PyBullet. Rounds with no
viewer running alternate with rounds in which its page is open in headless Chromium, at 800 x 560
pixels. A reach is timed from its target to `reached`, and the medians are compared.

An update is a websocket message in which the browser receives a new pose of the arm. Updates are
counted from a reach's first to its last, as are the ghosts in the messages. A frame is one drawing
of the scene. Chromium draws in software here, on the nodes' cores, so the frames say nothing of a
machine with a graphics card, and the slowdown is that of a bad case.
"""

import shutil
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.table import Row, skipped

_TARGETS = {
    "bundled arm": ((-0.3, 0.4, 0), (0.45, 0.1, 0)),
    "Panda": ((0.3, -0.5, 0.3), (0.3, 0.5, 0.5)),
}
_PAIRS = 2  # of timed reaches in a round
_COUNT_FRAMES = """() => {
    const context = WebGL2RenderingContext.prototype, clear = context.clear;
    window.frames_drawn = 0;
    context.clear = function (bits) { frames_drawn++; clear.call(this, bits); };
}"""


def run(quick: bool) -> list[Row]:
    modules = ("rclpy", "pybullet", "viser", "playwright")
    if not (all(map(find_spec, modules)) and shutil.which("chromium")):
        return [skipped("The viewer", "needs the extras ros, sim, viewer and test, and chromium")]
    import pybullet_data

    from support.truth import Truth
    from sure_reach import bundled
    from sure_reach.api.learning import learn
    from sure_reach.arm.urdf import read_arm
    from sure_reach.body.model_file import save_model

    rows = _measure("bundled arm", Truth(bundled.URDF, bundled.TIP), "", 1 if quick else 3)
    if not quick:
        urdf, tip = (
            Path(pybullet_data.getDataPath(), "franka_panda/panda.urdf"),
            "panda_grasptarget",
        )
        with tempfile.TemporaryDirectory() as folder:
            save_model(learn(read_arm(urdf, tip), trust_urdf=True), model := f"{folder}/panda.npz")
            rows += _measure("Panda", Truth(urdf, tip), model, 2)
    return rows


def _measure(arm: str, truth, model: str, rounds: int) -> list[Row]:
    from support.browser import VIEWER_DOMAINS, address_of, chromium, open_page
    from support.ros import Ros
    from support.stack import Stack
    from sure_reach.control.signals import Settings

    alone, watched, watcher = [], [], _Watcher(len(truth.joint_names))
    defaults = {"reading_timeout": Settings.reading_timeout}
    with redirect_stdout(None), Ros(domains=VIEWER_DOMAINS) as ros:
        stack = Stack(ros, truth, model, motor_controller=defaults)
        for _ in range(rounds):
            alone += [_reach(stack, target) for target in _TARGETS[arm] * (1 + _PAIRS)][2:]
            viewer = ros.start("viewer", model=model, port=0)
            with chromium() as browser:
                page = open_page(browser, address_of(ros, viewer), on_socket=watcher.attach)
                watched += watcher.watch(page, stack, _TARGETS[arm])
            viewer.send_signal(signal.SIGINT)
            viewer.wait()
    slowdown = np.median(watched) / np.median(alone) - 1
    updates, ghosts = watcher.updates / watcher.seconds, min(watcher.ghosts)
    return [
        Row(
            f"Updates that a page receives, {arm}",
            f"{updates:.1f} a second with {ghosts} ghosts; "
            f"{watcher.frames / sum(watched):.0f} frames a second drawn in software",
            "30 a second with 50 ghosts",
            bool(updates >= 30 and ghosts >= 50),
        ),
        Row(
            f"A reach with a page open, {arm}",
            f"{slowdown:+.1%}: {np.median(watched):.2f} s against {np.median(alone):.2f} s",
            "under 10% slower",
            bool(slowdown < 0.1),
        ),
    ]


def _reach(stack, target) -> float:
    began = time.monotonic()
    if (report := stack.reach(target)).state != "reached":
        raise RuntimeError(f"A reach ended as {report}.")
    return time.monotonic() - began


class _Watcher:
    """Reads viser's messages from the browser's own record of its websockets."""

    def __init__(self, joints: int) -> None:
        self._joints = joints
        self._arrivals: list[float] = []
        self._rods: dict[str, int] = {}
        self.updates, self.frames, self.seconds, self.ghosts = 0, 0, 0.0, []

    def attach(self, socket) -> None:
        if not socket.url.endswith("/bar"):
            socket.on("framereceived", self._hear)

    def watch(self, page, stack, targets) -> list[float]:
        """Seconds for each reach, after two in which the browser builds its shaders."""
        page.evaluate(_COUNT_FRAMES)
        reaches = [self._watch_one(page, stack, target) for target in targets * (1 + _PAIRS)][2:]
        for _, frames, arrivals, ghosts in reaches:
            self.frames += frames
            self.updates += len(arrivals) - 1
            self.seconds += arrivals[-1] - arrivals[0]
            self.ghosts.append(ghosts)
        return [seconds for seconds, *_ in reaches]

    def _watch_one(self, page, stack, target) -> tuple[float, int, list[float], int]:
        self._arrivals, before = [], page.evaluate("frames_drawn")
        with ThreadPoolExecutor(1) as pool:
            reach = pool.submit(_reach, stack, target)
            while not reach.done():
                page.wait_for_timeout(50)  # Playwright passes on events only while it is called
        frames = page.evaluate("frames_drawn") - before
        return reach.result(), frames, self._arrivals, sum(self._rods.values()) // self._joints

    def _hear(self, frame: bytes) -> None:
        import msgspec
        import zstandard

        if isinstance(frame, str):  # the bar's own channel, and not viser's
            return
        size = int.from_bytes(frame[8:16], "little")
        batch = msgspec.msgpack.decode(zstandard.decompress(frame[16 : 16 + size]))
        if any(message.get("name") == f"/arm/{self._joints}" for message in batch["messages"]):
            self._arrivals.append(time.monotonic())
        for message in batch["messages"]:
            places = message.get("updates", {}).get("batched_positions")
            if places is not None and message["name"].startswith("/ghosts/"):
                length = batch["binaryBufferLengths"][places["__binary_index"]]
                self._rods[message["name"]] = length // 12  # three floats for each
