"""`sure-reach export-urdf`."""

import argparse
from pathlib import Path

from sure_reach.errors import SureReachError

_WORTH_SAYING = 1e-5  # metres


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a model file")
    parser.add_argument("--out", type=Path, required=True, help="the URDF file to write")
    parser.add_argument(
        "--keep-mesh-paths",
        action="store_true",
        help="name the meshes as the original URDF does, and write no copies beside the file",
    )


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

    from sure_reach.body.model_file import load_model
    from sure_reach.body.urdf_export import as_exported, export_urdf, hand_link, marker_link

    model = load_model(arguments.model)
    if arguments.out.exists() and arguments.out.samefile(arguments.model):
        raise SureReachError(f"--out {arguments.out} would overwrite the model file.")
    if arguments.out.exists() and arguments.out.resolve().suffix == ".xacro":
        raise SureReachError(f"--out would replace {arguments.out} by a plain URDF; name another.")
    lacking = export_urdf(model, arguments.out, keep_mesh_paths=arguments.keep_mesh_paths)
    body = model.body
    print(f"Wrote {arguments.out}. The hand is the link {hand_link(body)}.")
    if body.marker is not None:
        print(f"The {'camera' if body.camera_frame else 'marker'} is the link {marker_link(body)}.")
    postures = body.arm.random_postures(1000, np.random.default_rng(0))
    gaps = as_exported(body).hand_position(postures) - body.hand_position(postures)
    if (gap := np.linalg.norm(gaps, axis=1).mean()) > _WORTH_SAYING:
        print(
            "A URDF cannot hold the learned encoder gains, sag and droop, so its hand is on "
            f"average {gap * 1000:.2f} mm from the model's."
        )
    if lacking:
        print(
            f"The model lacks {len(lacking)} meshes, such as {lacking[0]}. Visual ones are left "
            "out, and collision meshes are named as in the original."
        )
    return 0
