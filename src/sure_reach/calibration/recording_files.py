"""Reading a recording from whichever file it is in."""

import csv
from collections.abc import Sequence
from pathlib import Path

from sure_reach.calibration.bag_recording import read_bag
from sure_reach.calibration.csv_recording import read_csv
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.errors import SureReachError


def read_recording(
    path: str | Path, joint_names: Sequence[str], *, joint_topic: str = "", hand_topic: str = ""
) -> Recording | Touches:
    """These joints and the hand, from a CSV file, a bag's folder, or its .mcap or .db3 file."""
    path = Path(path).expanduser()
    try:
        path.stat()
        if path.name == "metadata.yaml":
            path = path.parent
        if path.is_dir() or path.suffix.lower() in (".mcap", ".db3"):
            return read_bag(path, joint_names, joint_topic, hand_topic)
        return read_csv(path, joint_names)
    except OSError as error:
        raise SureReachError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (SureReachError, csv.Error) as error:
        raise SureReachError(f"Cannot use {path}: {str(error).rstrip('.')}.") from error
