"""Learning a model of an arm."""

import hashlib
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

import sure_reach
from sure_reach import bundled
from sure_reach.arm.description import Arm
from sure_reach.errors import SureReachError
from sure_reach.files import cache_folder
from sure_reach.learning.body import Body
from sure_reach.learning.model import Model
from sure_reach.learning.model_file import load_model, save_model
from sure_reach.learning.recording import Recording


def learn(
    arm: Arm | str | Path | None = None,
    recording: Recording | str | Path | None = None,
    *,
    tracker_frame: str = "",
    trust_urdf: bool = False,
    planner: str | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Model:
    """Learn an arm's body, and teach a planner to move it."""
    from sure_reach.arm.urdf import read_arm
    from sure_reach.planners.choice import model_for

    if not isinstance(arm, Arm):
        arm = read_arm(bundled.URDF, bundled.TIP) if arm is None else read_arm(arm)
    if not trust_urdf:
        raise SureReachError("Only the URDF as it stands can be used so far.")
    body = Body.as_described(arm)
    with tqdm(total=100, desc="Learning", disable=not progress, bar_format=_BAR) as bar:
        model = model_for(body, planner, seed, lambda share: bar.update(100 * share - bar.n))
        bar.update(100 - bar.n)
    return model


_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"


def bundled_model(progress: bool = True) -> Model:
    """The bundled arm's model. It is learned once, and kept in the user's cache folder."""
    path = cache_folder() / "models" / f"{_bundled_digest()}.npz"
    with suppress(SureReachError):
        return load_model(path)
    try:
        with FileLock(path.with_name("lock")):
            # Another node may have learned it while this one waited.
            with suppress(SureReachError):
                return load_model(path)
            model = learn(trust_urdf=True, progress=progress)
            for outdated in path.parent.glob("*.npz"):
                outdated.unlink()
            save_model(model, path)
    except OSError as error:
        raise SureReachError(
            f"Cannot keep the bundled arm's model in {path.parent}: {error.strerror}. "
            "Set SURE_REACH_CACHE to a folder that can be written."
        ) from error
    return model


def _bundled_digest() -> str:
    """A hash of all that the bundled arm's model is made from, the code included."""
    package = Path(sure_reach.__file__).parent
    sources = [bundled.URDF, *bundled.CONFIG.glob("paper*.yaml"), Path(__file__)]
    for folder in ("arm", "learning", "planners/grid"):
        sources += (package / folder).rglob("*.py")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:16]
