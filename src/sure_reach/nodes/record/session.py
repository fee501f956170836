"""`sure-reach record` from start to end, with the file that it leaves."""

import shlex
import tempfile
from pathlib import Path

from sure_reach.body.body import Body
from sure_reach.calibration.csv_recording import write_csv
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.visit import visiting
from sure_reach.nodes.record.live_arm import LiveArm
from sure_reach.nodes.record.recorder import Recorder, Wishes
from sure_reach.nodes.record.take import Take

_SELDOM = 0.5
_SAVE_GROWTH = 1.15  # between two saves, so that all of them together take linear time


class Output:
    """Claims a new file, and saves now and then so that even a crash loses little."""

    def __init__(self, path: Path) -> None:
        self.path, self._saved = path, 0
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(exist_ok=False)
        except OSError as error:
            raise SureReachError(f"Cannot begin {path}: {error.strerror}.") from error

    def save_if_due(self, take: Take) -> None:
        if take.tracker_samples > max(_SAVE_GROWTH * self._saved, 1):
            write_csv(take.recording(), self.path)
            self._saved = take.tracker_samples

    def close(self, take: Take | None) -> bool:
        """Whether there is a recording. If its folder has failed, `path` is now another."""
        if take is None or take.tracker_samples < 2:
            self.path.unlink(missing_ok=True)
            return False
        self.save(take.recording())
        return True

    def save(self, recording: Recording | Touches) -> None:
        try:
            write_csv(recording, self.path)
        except SureReachError:
            self.path = Path(tempfile.mkdtemp(prefix="sure_reach_")) / self.path.name
            write_csv(recording, self.path)


def record(body: Body, path: Path, namespace: str, wishes: Wishes) -> None:
    output, take = Output(path), None
    try:
        with visiting("record", namespace) as node:
            arm = LiveArm(node, body.arm, wishes.marker_frame, wishes.camera_on_hand)
            take = arm.take

            def after_each(seconds: float) -> None:
                output.save_if_due(arm.take)
                progress = f"{min(seconds, wishes.seconds):.0f} of {wishes.seconds:g} s"
                print(f"{progress}, {arm.take.tracker_samples} hand positions", flush=True)

            arm.wait_until_ready()
            recorder = Recorder(arm, body, wishes)
            recorder.prepare()
            print("\nBabbling. Ctrl-C stops the arm and keeps what is recorded.", flush=True)
            recorder.babble(after_each)
    finally:
        if is_kept := output.close(take):
            assert take is not None
            print(f"Wrote {take.tracker_samples} hand positions to {output.path}.")
            print(advice(take, output.path, body.arm.tip))
    if not is_kept:
        raise SureReachError("The tracker never saw the moving hand, so nothing was written.")


def advice(take: Take, path: Path, tip: str) -> str:
    if take.camera_on_hand:
        setup = {"--camera-on-hand": take.tracker_frame, "--tracker-frame": take.marker_frame}
    else:
        setup = {"--tracker-frame": take.tracker_frame, "--hand": "tip" * take.has_poses}
    given = [word for option in setup.items() if option[1] for word in option]
    options = shlex.join(["--recording", str(path), *given, "--tip", tip])
    lines = [f"Learn from them with: sure-reach learn {options} --urdf ... --out ..."]
    if not take.has_poses:
        lines.append(f"Targets then say where the marker goes. For {tip} itself, add --hand tip.")
    if (views := take.views()) is not None and (share := views[1].mean()) < _SELDOM:
        lines.append(
            f"The marker was in view for only {share:.0%} of the time. For a better model, begin "
            "with it facing the camera in mid-picture, or record for longer."
        )
    return "\n".join(lines)
