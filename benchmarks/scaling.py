"""Each feature of the Python API and the command line, on a small input and on ten times as much.

The arm is PyBullet's Panda, among random obstacles that no planner was tuned to. A figure is the
median of the thread's own time over five draws, and includes making the obstacles and the steps.
`plan` is timed per line, in this process. A job should take at most 12 times as long at tenfold.
"""

import io
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
import yaml
from scipy.spatial.distance import cdist

import sure_reach as sr
from benchmarks.table import Row
from support import arms
from support.clutter import cup, surface_points
from support.tasks import DOWN, PANDA_START, panda, shelf_to_shelf
from sure_reach.api.replies import replies
from sure_reach.body.urdf_export import export_urdf
from sure_reach.simulation.babbling import babble
from sure_reach.simulation.imperfections import Imperfections
from sure_reach.task.request import read_scene

_MOST_GROWTH = 12
_GOAL = np.array([1.6, 0.3, 0.0, -1.8, 0.0, 2.1, 0.785])
_MIDDLE = np.array([0.45, 0, 0.4])


def run(quick):
    with tempfile.TemporaryDirectory() as folder:
        return [_row(*case, Path(folder), 1 if quick else 5) for case in CASES]


def _row(what, count, prepare, folder, draws):
    def milliseconds(size, seed):
        job = prepare(size, np.random.default_rng(seed), folder)
        began = time.thread_time()
        job()
        return 1000 * (time.thread_time() - began)

    milliseconds(count, draws)  # which loads the kernels
    small, large = (
        np.median([milliseconds(n, at) for at in range(draws)]) for n in (count, 10 * count)
    )
    return Row(
        what.format(f"{count:,} and {10 * count:,}"),
        f"{small:.2f} and {large:.2f} ms",
        f"at most {_MOST_GROWTH} times",
        large <= _MOST_GROWTH * small,
    )


def _boxes(count, rng):
    """Arguments of small boxes all round the arm, which leave the start and the goal free."""
    places = rng.uniform([-1, -1, 0], [1, 1, 1.2], (2 * count, 3))
    joints = panda().body.segment_poses(np.array([PANDA_START, _GOAL]))[..., :3, 3].reshape(-1, 3)
    places = places[cdist(places, joints).min(axis=1) > 0.3][:count]
    sizes = rng.uniform(0.05, 0.3, places.shape) / np.cbrt(count)
    return list(zip(places.tolist(), sizes.tolist(), strict=True))


def _fields(boxes):
    return [{"shape": "box", "position": place, "size": size} for place, size in boxes]


def _goal(as_pose=False):
    if not as_pose:
        return sr.PostureTarget(_GOAL)
    return sr.HandTarget(panda().body.hand_position(_GOAL), DOWN)


def _plan(target, terms=()):
    return sr.plan(panda(), PANDA_START, target, terms)


def _among_boxes(count, rng, _):
    boxes = _boxes(count, rng)
    return lambda: _plan(_goal(), [sr.terms.Box(*box) for box in boxes])


def _making_a_scene(count, rng, _):
    boxes = [sr.terms.Box(*box) for box in _boxes(count, rng)]
    return lambda: _plan(_goal(), [sr.Scene(boxes)])


def _in_a_scene(count, rng, _, target=_goal, more=()):
    scene = sr.Scene(sr.terms.Box(*box) for box in _boxes(count, rng))
    _plan(_goal(), [scene])
    return lambda: _plan(target(), [scene, *more])


def _clearances(count, rng, _):
    scene, postures = (
        [sr.Scene(sr.terms.Box(*box) for box in _boxes(100, rng))],
        panda().arm.random_postures(count, rng),
    )
    return lambda: sr.clearance(panda(), postures, scene)


def _bowl(count, rng):
    return cup(0.12, 0.3, sections=count // 8) + rng.uniform([0.3, 0.3, 0.1], [0.35, 0.35, 0.2])


def _round_a_mesh(count, rng, _):
    triangles = _bowl(count, rng)
    return lambda: _plan(_goal(), [sr.terms.Mesh(triangles)])


def _round_a_file(count, rng, folder):
    soup = trimesh.triangles.to_kwargs(_bowl(count, rng))
    trimesh.Trimesh(**soup, process=False).export(path := folder / f"{rng.integers(10**9)}.stl")
    return lambda: _plan(_goal(), [sr.terms.Mesh(path)])


def _round_a_cloud(count, rng, _):
    points = surface_points(
        [trimesh.Trimesh(**trimesh.triangles.to_kwargs(_bowl(256, rng)))], count, rng
    )
    return lambda: _plan(_goal(), [sr.terms.Cloud(points)])


def _holding_a_mesh(count, rng, _):
    triangles = cup(rng.uniform(0.03, 0.04), 0.08, sections=count // 8)
    return lambda: _plan(_goal(), [sr.terms.Held(sr.terms.Mesh(triangles))])


def _places(count, rng):
    return _MIDDLE + rng.uniform(-0.15, 0.15, (count, 3))


def _any_of(count, rng, _):
    places = _places(count, rng)
    return lambda: _plan(sr.AnyOf(sr.HandTarget(place, (1, 0, 0, 0)) for place in places))


def _moves(count, rng, _, keep=None):
    places = _places(count, rng)
    return lambda: _plan([sr.Move(sr.HandTarget(at, DOWN), keep=keep) for at in places])


def _lines(count, rng, _):
    shifts = np.diff(rng.uniform(-0.07, 0.07, (count + 1, 3)), axis=0)
    return lambda: _plan([sr.Line(shift) for shift in shifts])


def _follow(count, rng, _):
    path = np.linspace(PANDA_START, _GOAL, count)
    return lambda: _plan([sr.Follow(path)])


def _grasps(count, rng, _):
    steps, obstacles = shelf_to_shelf(rng, count)
    return lambda: _plan(steps, obstacles)


def _picks(count, rng, _, clutter=0):
    """Each cube is carried to the other side."""
    spots = [(0.35 + 0.06 * (at % 5), 0.2 + 0.15 * (at // 5), 0.1) for at in range(count)]
    terms = [sr.terms.Box(spot, [0.02] * 3, name=f"cube {at}") for at, spot in enumerate(spots)]
    far = rng.uniform([-2, -2, -1], [2, 2, -0.2], (clutter, 3))
    terms, steps = [sr.Scene([*terms, *(sr.terms.Sphere(at, 0.02) for at in far)])], [sr.Grip(0.03)]
    for at, (x, y, z) in enumerate(spots):
        for side, grip, change in (y, 0.005, sr.Attach), (-y, 0.03, sr.Release):
            steps += [
                sr.Move(sr.HandTarget((x, side, z + 0.08), (1, 0, 0, 0))),
                sr.Line([0, 0, -0.08]),
            ]
            steps += [sr.Grip(grip), change(f"cube {at}"), sr.Line([0, 0, 0.08])]
    return lambda: _plan(steps, terms)


def _request_lines(count, rng, _, obstacles=10, lines=None, repeats=True, timed=False):
    def line(boxes):
        goal = {"posture": (_GOAL + rng.uniform(-0.02, 0.02, 7)).tolist()}
        return json.dumps(
            {"start": PANDA_START.tolist(), "target": goal, "obstacles": _fields(boxes)}
        )

    obstacles, lines = (obstacles, count) if lines is None else (count, lines)
    same = _boxes(obstacles, rng)
    text = "\n".join(line(same if repeats else _boxes(obstacles, rng)) for _ in range(lines))

    def job():
        for reply in replies(panda(), io.StringIO(text), 0.0, 0, timed):
            assert json.dumps(reply) and "path" in reply, reply

    return job


def _with_links(count, rng, folder):
    """Six joints, and boxes that are fixed along them."""
    parts = [arms.link("l0", arms.ROD)]
    for at in range(6):
        axis = "0 1 0" if at % 2 else "0 0 1"
        parts += [
            arms.link(f"l{at + 1}", arms.ROD),
            arms.joint(f"j{at}", f"l{at}", f"l{at + 1}", axis=axis),
        ]
    for at in range(count - 7):
        place = f"{rng.uniform(0.05, 0.15)} {rng.uniform(-0.02, 0.02)} 0.02"
        parts.append(arms.link(f"x{at}", '<box size="0.02 0.02 0.02"/>', "0 0 0"))
        parts.append(arms.joint(f"f{at}", f"l{at % 6 + 1}", f"x{at}", "fixed", place))
    return _written(folder, arms.robot(*parts), "l6")


def _with_triangles(count, rng, folder):
    """Its last link is a cup."""
    triangles = cup(rng.uniform(0.03, 0.04), 0.08, sections=count // 8)
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles)).export(folder / "cup.stl")
    return _written(folder, arms.two_links('<mesh filename="cup.stl"/>'), "lower")


def _written(folder, text, tip):
    (folder / "arm.urdf").write_text(text)

    def job():
        with arms.empty_shape_cache():
            return sr.learn(sr.load_arm(folder / "arm.urdf", tip), trust_urdf=True, planner="tree")

    return job


def _calibrating(count, rng, _):
    body, seed = panda().body, int(rng.integers(100))
    recording = babble(body, Imperfections(noise=1e-4), samples=count, seed=seed)
    return lambda: sr.learn(body.arm, recording)


def _scene_file(count, rng, folder):
    (path := folder / "scene.yaml").write_text(yaml.safe_dump(_fields(_boxes(count, rng))))
    return lambda: read_scene(path)


def _with_model(learning, use):
    def prepare(count, rng, folder):
        model = learning(count, rng, folder)()
        sr.save_model(model, path := folder / "arm.npz")
        return lambda: use(model, path)

    return prepare


def _first_plan(_, path):
    model = sr.load_model(path)
    start = np.zeros(len(model.arm.joints))
    sr.plan(model, start, sr.PostureTarget(start + 0.3))


def _exported(model, path):
    export_urdf(model, path.with_name("exported.urdf"))


CASES = [
    ("A plan among {} new boxes", 100, _among_boxes),
    ("A `Scene` of {} boxes, and its first plan", 100, _making_a_scene),
    ("A later plan in a `Scene` of {}", 100, _in_a_scene),
    ("The same to a pointing, {}", 100, partial(_in_a_scene, target=partial(_goal, True))),
    (
        "The same with one more box, {}",
        100,
        partial(_in_a_scene, more=[sr.terms.Box([2, 0, 0], [0.1] * 3)]),
    ),
    ("Clearances of {} postures", 1000, _clearances),
    ("A plan round a new mesh of {} triangles", 20_000, _round_a_mesh),
    ("The same from an STL file, {}", 20_000, _round_a_file),
    ("A plan round a new cloud of {} points", 100_000, _round_a_cloud),
    ("A plan that holds a new mesh of {} triangles", 1000, _holding_a_mesh),
    ("A plan to any of {} poses", 20, _any_of),
    ("{} moves", 5, _moves),
    ("{} moves that keep a direction", 5, partial(_moves, keep=DOWN)),
    ("{} lines", 5, _lines),
    ("Following {} waypoints", 100, _follow),
    ("Shelf to shelf with {} grasps", 20, _grasps),
    ("Picking and placing {} cubes", 1, _picks),
    ("One cube, among {} spheres", 500, lambda count, *rest: _picks(1, *rest, clutter=count)),
    ("`plan`: {} lines with the same 10 boxes", 20, _request_lines),
    ("`plan --timed`: the same, {}", 20, partial(_request_lines, timed=True)),
    ("`plan`: 20 lines with the same {} boxes", 100, partial(_request_lines, lines=20)),
    (
        "`plan`: 20 lines, each with {} new boxes",
        100,
        partial(_request_lines, lines=20, repeats=False),
    ),
    ("Learning an arm of {} links", 10, _with_links),
    ("Learning an arm with a hollow mesh of {} triangles", 4000, _with_triangles),
    ("Learning Panda from {} samples", 500, _calibrating),
    ("Reading a YAML scene of {} boxes", 100, _scene_file),
    ("Loading a model of {} links, and its first plan", 10, _with_model(_with_links, _first_plan)),
    ("Saving a model of {} triangles", 4000, _with_model(_with_triangles, sr.save_model)),
    ("Exporting a model of {} links", 10, _with_model(_with_links, _exported)),
]
