"""Learning a model of an arm."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from tqdm import tqdm

from sure_reach import bundled
from sure_reach.arm.description import Arm
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.body.model_file import load_model, save_model
from sure_reach.calibration.file_options import FileOptions
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.calibration.setup import Setup
from sure_reach.errors import NeedsOptions, SureReachError, require_extra
from sure_reach.files import cache_folder
from sure_reach.source_hash import source_hash
from sure_reach.task.values import checked_seed

PANDA = "pybullet:panda"  # in place of a model file's path

Source = Recording | Touches | str | Path

_SIMULATED_SAMPLES = 2000
_SIMULATED_NOISE = 1e-4  # metres
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
_BODY_SHARE = 0.5  # of the progress bar


def learn(
    arm: Arm | str | Path | None = None,
    recording: Source | Sequence[Source] | None = None,
    *,
    tracker_frame: str = "",
    camera_on_hand: bool | str = False,
    hand: str = "",
    known: Collection[str] = (),
    places: Mapping[str, Sequence[float]] | None = None,
    distances: Mapping[tuple[str, str], float] | None = None,
    trust_urdf: bool = False,
    planner: str | None = None,
    seed: int = 0,
    progress: bool = False,
    **file_options: Any,
) -> Model:
    """Learn an arm's body, and teach a planner to move it. `model.body.report` tells how well.

    `arm` is an `Arm`, the path of a URDF with one tip, or None for the bundled arm. The body comes
    from `recording` (a CSV file, a bag, a `Recording` or `Touches`, or a list with a tracker's and
    touches), from the URDF as it stands with `trust_urdf`, or else from simulated babbling.
    `tracker_frame` names the fixed camera in whose frame the recording's positions are. It and the
    next five are the options of `sure-reach learn`: see docs/your-own-arm.md. `file_options` are
    its options for columns, units and bags, such as `angle_unit="deg"`: see docs/recordings.md.
    """
    # Imported here, so that a node that finds the bundled model in the cache starts sooner.
    from sure_reach.arm.urdf import read_arm
    from sure_reach.calibration.fit import fit_body
    from sure_reach.calibration.recording_files import read_recording
    from sure_reach.calibration.units import in_si_units
    from sure_reach.planners.choice import model_for
    from sure_reach.planners.compiling_ahead import compile_ahead

    if trust_urdf and recording is not None:
        raise SureReachError("Either trust the URDF or learn from a recording, not both.")
    if tracker_frame and recording is None:
        raise SureReachError("A tracker's frame is learned from a recording; give one.")
    setup = Setup(tracker_frame, camera_on_hand, hand, known or (), places or {}, distances or {})
    options = FileOptions(**file_options)
    if recording is None and (setup != Setup() or options != FileOptions()):
        raise SureReachError("The options for a marker, spots or files need a recording; give one.")
    checked_seed(seed)
    compile_ahead()
    if not isinstance(arm, Arm):
        arm = read_arm(bundled.URDF, bundled.TIP) if arm is None else read_arm(arm)
    sources = [recording] if isinstance(recording, Source) else recording or []
    file_options |= {"tracker_frame": tracker_frame, "camera_on_hand": camera_on_hand}
    recordings = [
        read_recording(one, arm, **file_options)
        if isinstance(one, str | Path)
        else in_si_units(one, options, arm)
        for one in sources
    ]
    if camera_on_hand and not tracker_frame:
        setup = replace(setup, tracker_frame=options.marker_frame.lstrip("/"))
    with tqdm(total=1.0, desc="Learning", disable=not progress, bar_format=_BAR) as bar:

        def show(share: float) -> None:
            bar.update(min(_BODY_SHARE + (1 - _BODY_SHARE) * share, 1.0) - bar.n)

        if trust_urdf:
            body = Body.as_described(arm)
        elif recording is None:
            body = fit_body(
                arm,
                _simulated_babbling(arm, seed),
                Setup(known=["scale", "marker-place", "last-zero"]),
                seed,
            )
        else:
            body = _fitted(arm, recordings, setup, seed)
        show(0.0)
        model = model_for(body, planner, seed, show)
        show(1.0)
    return model


def _fitted(arm: Arm, recordings: list[Recording | Touches], setup: Setup, seed: int) -> Body:
    """A refusal that asks for the tracker's frame proposes the name that a bag gives it."""
    from sure_reach.calibration.base_frames import base_frames
    from sure_reach.calibration.fit import fit_body
    from sure_reach.calibration.verdict import UNNAMED_FRAME

    try:
        return fit_body(arm, recordings, setup, seed)
    except NeedsOptions as error:
        named = "".join(one.hand_frame for one in recordings if isinstance(one, Recording))
        is_asked = error.options.get("tracker_frame") == UNNAMED_FRAME
        if is_asked and named and named not in base_frames(arm):
            error.options["tracker_frame"] = named
        raise


def _simulated_babbling(arm: Arm, seed: int) -> Recording:
    from sure_reach.simulation.babbling import babble
    from sure_reach.simulation.imperfections import Imperfections

    tracker = Imperfections(noise=_SIMULATED_NOISE)
    return babble(Body.as_described(arm), tracker, samples=_SIMULATED_SAMPLES, seed=seed)


def bundled_model(progress: bool = True) -> Model:
    """The bundled arm's model. It is learned once, and kept in the user's cache folder."""
    files = [bundled.URDF, *sorted(bundled.CONFIG.glob("paper*.yaml"))]
    return _cached("models", files, lambda: learn(progress=progress))


def panda_model(progress: bool = True) -> Model:
    """The same for the Panda that comes with PyBullet, as its URDF has it."""
    urdf, tip = panda_description()

    def learned() -> Model:
        from sure_reach.arm.urdf import read_arm

        return learn(read_arm(urdf, tip), trust_urdf=True, progress=progress)

    return _cached("panda", [urdf], learned)


def panda_description() -> tuple[Path, str]:
    """Its URDF and its tip."""
    require_extra("pybullet_data", "sim")
    import pybullet_data

    return Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf", "panda_grasptarget"


def _cached(folder: str, files: list[Path], learned: Callable[[], Model]) -> Model:
    """It is named by a hash of all that it is made from, the code included."""
    contents = [source_hash(__name__).encode(), *(path.read_bytes() for path in files)]
    path = cache_folder() / folder / f"{hashlib.sha256(b''.join(contents)).hexdigest()[:16]}.npz"
    with suppress(SureReachError):
        return load_model(path)
    try:
        with FileLock(path.with_name("lock")):
            # Another node may have learned it while this one waited.
            with suppress(SureReachError):
                return load_model(path)
            model = learned()
            for outdated in path.parent.glob("*.npz"):
                outdated.unlink()
            save_model(model, path)
    except OSError as error:
        raise SureReachError(
            f"Cannot keep the arm's model in {path.parent}: {error.strerror}. "
            "Set SURE_REACH_CACHE to a folder that can be written."
        ) from error
    return model
