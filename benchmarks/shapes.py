"""Collision checks on makers' descriptions, against python-fcl on their true triangles.

Each arm takes random postures, with its side joints anywhere in their travel: alone, and among
three random boxes. All links that the arm moves against each other are judged, less those that one
joint connects, that the SRDF allows, or that python-fcl finds touching in 95% of the postures. A
box within a link touches it. A free posture is lost if it is refused, and a contact is missed if it
is not.

SO-101 and Panda come from SURE_REACH_DATA. SURE_REACH_MAKERS names a folder with more, whose
`arms.json` holds for each name the arguments of `sr.load_arm`, with paths within that folder.
"""

import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xacro

import sure_reach as sr
from benchmarks.table import Row, skipped
from support.arms import empty_shape_cache
from support.mesh_truth import MeshTruth
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import CollisionChecker

_TARGET = "under 1% lost, none missed"
_SHARED = {
    "SO-101": {"path": "arms/so101/so101_new_calib.urdf", "tip": "gripper_frame_link"},
    "Panda": {
        "path": "scenes/panda/panda.urdf",
        "tip": "panda_grasptarget",
        "srdf": "scenes/panda/panda.srdf",
    },
}


def run(quick: bool) -> list[Row]:
    rows = []
    for variable in ("SURE_REACH_DATA", "SURE_REACH_MAKERS"):
        if not os.environ.get(variable):
            rows.append(skipped("Descriptions", f"{variable} is unset", _TARGET))
            continue
        folder = Path(os.environ[variable])
        is_shared = variable == "SURE_REACH_DATA"
        arms = _SHARED if is_shared else json.loads((folder / "arms.json").read_text())
        for name, options in arms.items():
            rows += _rows(name, folder, options, 500 if quick else 4000)
    return rows


def _rows(name: str, folder: Path, options: dict[str, Any], count: int) -> Iterator[Row]:
    options = options | {key: folder / options[key] for key in ("path", "srdf") if key in options}
    started = time.thread_time()
    with empty_shape_cache():
        arm = sr.load_arm(**options, package_paths=[folder])
    seconds = time.thread_time() - started
    truth, rng = MeshTruth(arm.urdf, arm.tip, options["path"].parent), np.random.default_rng(1)
    srdf = options.get("srdf") and xacro.process_file(
        str(options["srdf"]), mappings=dict(options.get("xacro_arguments", {}))
    )
    pairs, postures = truth.link_pairs(srdf and srdf.toxml()), arm.random_postures(count, rng)
    # Few openings, since a checker is prepared for each.
    sides = [{at: rng.uniform(*ends) for at, ends in truth.side_travels.items()} for _ in range(50)]
    groups = list(zip(np.array_split(postures, len(sides)), sides, strict=True))
    contacts = [truth.contacts(at, pairs, others) for group, others in groups for at in group]
    counts = Counter(pair for found in contacts for pair in found)
    touching = np.array([any(counts[at] < 0.95 * count for at in found) for found in contacts])
    body, alone, among, hit = Body.as_described(arm), [], [], []
    for group, others in groups:
        centres = body.hand_position(arm.random_postures(3, rng))
        boxes = list(zip(centres, arm.length * rng.uniform(0.02, 0.2, (3, 3)), strict=True))
        checker = CollisionChecker(body, [sr.terms.Box(*box) for box in boxes])
        checker = checker.given(side_joints={joint: (at, at) for joint, at in others.items()})
        alone += list(checker.own_clearance(group, 1e-3) <= 0)
        among += list(checker.clearance(group, 1e-3) <= 0)
        hit += [truth.touches_boxes(posture, boxes, others) for posture in group]
    yield _row(f"{name}, read in {seconds:.1f} s", touching, np.array(alone))
    yield _row(f"{name}, among boxes", touching | hit, np.array(among))


def _row(what: str, touching: Any, refused: Any) -> Row:
    lost, missed = (refused & ~touching).sum() / (~touching).sum(), (touching & ~refused).sum()
    measured = f"{lost:.2%} of {(~touching).sum()} lost; {missed} of {touching.sum()} missed"
    return Row(what, measured, _TARGET, lost < 0.01 and missed == 0)
