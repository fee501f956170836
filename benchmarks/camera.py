"""The Panda with its meshes through the three nodes, while much comes on the obstacles' topics.

It goes to and fro in a public problem. The camera sends a picture of 300,000 points 30 times a
second; it shows the scene without the arm. The meshes lie out of reach, and are sent as the
arm sets out. A gap is the time between two motor commands of one movement, as stamped by the
controller, whose period is 20 ms. `stop` is served by the same thread, so it waits no longer.
"""

import os
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, nullcontext, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.table import Row, skipped


def run(quick):
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped("A camera", "SURE_REACH_DATA is unset")]
    from benchmarks import clouds
    from support import scenes
    from support.ros import Ros
    from sure_reach.body.model_file import save_model

    problem = scenes.problems_of("panda")[0]
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(None), Ros() as ros:
        save_model(clouds.real_panda(), model := f"{folder}/panda.npz")
        ros.start("arm_simulation", model=model, start=str(problem.start.tolist())[1:-1])
        ros.start("posture_memory", model=model)
        ros.start("motor_controller", model=model)
        ros.wait_for_idle()
        trial = _Trial(ros.probe, problem, 2 if quick else 10)
        points = clouds.picture(problem, clouds.SIZES[0], np.random.default_rng(0), with_arm=False)
        globe = trimesh.creation.icosphere(7, 0.3).apply_translation((3, 0, 0))
        return [
            trial.row("Nothing", nullcontext),
            trial.row("The camera", partial(_filming, ros.probe, points)),
            *(
                trial.row(f"{len(globe.faces):,} triangles {how}", sending)
                for how, sending in _ways_to_send(ros.probe, globe, Path(folder)).items()
            ),
        ]


class _Trial:
    def __init__(self, probe, problem, count):
        from sensor_msgs.msg import JointState

        from sure_reach.nodes.messages.basics import nanoseconds_of

        self._probe, self._count = probe, count
        self._ends = [problem.start + 0.8 * (problem.goal - problem.start), problem.start]
        self._stamps = probe.listen(
            JointState, "motor_commands", convert=lambda at: nanoseconds_of(at.header.stamp)
        )
        probe.wait_for_discovery()

    def row(self, what, load):
        gaps, states = [], []
        with load() as begin:
            for index in range(self._count):
                stamp = self._send(self._ends[index % 2])
                self._probe.report(partial(_has_set_out, stamp))
                since = len(self._stamps)
                if begin is not None and index == 0:
                    begin()
                states.append(self._probe.outcome(stamp).state)
                gaps += list(np.diff(self._stamps[since:]) / 1e6)
        outcomes = ", ".join(f"{count} `{state}`" for state, count in Counter(states).items())
        return Row(
            what,
            f"{outcomes}; 99% of gaps within "
            f"{np.percentile(gaps, 99):.0f} ms, the longest {max(gaps):.0f}",
        )

    def _send(self, posture):
        from sensor_msgs.msg import JointState

        return self._probe.send_target(JointState(position=posture.tolist()), "target_posture")


def _has_set_out(stamp, report):
    return report.target_id == stamp and report.state != "planning"


@contextmanager
def _filming(probe, points):
    from rclpy.serialization import serialize_message
    from sensor_msgs.msg import PointCloud2

    from support.clutter import cloud_message

    camera, done = probe.publisher(PointCloud2, "obstacle_cloud", 1, 5), threading.Event()
    message = serialize_message(cloud_message(points))

    def film():
        while not done.wait(1 / 30):
            camera.publish(message)

    (thread := threading.Thread(target=film)).start()
    time.sleep(1)
    yield None
    done.set()
    thread.join()
    camera.publish(cloud_message(np.empty((0, 3))))


def _ways_to_send(probe, mesh, folder):
    from visualization_msgs.msg import Marker, MarkerArray

    from support.stack import marker
    from sure_reach.nodes.messages.marker_bytes import bytes_of, with_points

    @contextmanager
    def sending(one):
        publisher, data = probe.publisher(MarkerArray, "obstacles"), bytes_of([one])
        yield lambda: publisher.publish(data)
        publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL)]))

    listed = with_points(marker((0, 0, 0), 1, Marker.TRIANGLE_LIST), mesh.triangles)
    ways = {"as a `TRIANGLE_LIST`": partial(sending, listed)}
    for suffix in (".stl", ".obj"):
        mesh.export(path := folder / f"globe{suffix}")
        named = marker((0, 0, 0), 1, Marker.MESH_RESOURCE, mesh_resource=path.as_uri())
        ways[f"in a `{suffix}` file"] = partial(sending, named)
    return ways
