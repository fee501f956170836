"""Reading a recording from whichever file it is in."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sure_reach.arm.description import Arm
from sure_reach.calibration.bag_recording import read_bag
from sure_reach.calibration.csv_recording import read_csv
from sure_reach.calibration.file_options import FileOptions
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.calibration.units import in_si_units, judge_units, slides_of
from sure_reach.errors import Advice, NeedsOptions, SureReachError


def read_recording(
    path: str | Path, arm: Arm | Sequence[str], **file_options: Any
) -> Recording | Touches:
    """A recording in SI units, from a CSV file, a bag's folder, or its .mcap or .db3 file.

    docs/recordings.md has the options. With joints' names in place of the arm, all are taken to
    turn, units are not checked, and tf cannot be read.
    """
    path, options, advice = Path(path).expanduser(), FileOptions(**file_options), Advice()
    names, known = (arm.joint_names, arm) if isinstance(arm, Arm) else (arm, None)
    try:
        path.stat()
        if path.name == "metadata.yaml":
            path = path.parent
        recording: Recording | Touches
        if path.is_dir() or path.suffix.lower() in (".mcap", ".db3"):
            options = replace(options, time_unit="")  # a bag's stamps have their own
            recording = read_bag(path, names, known, options, advice)
        else:
            recording = read_csv(path, names, slides_of(known), options, advice)
        if known:
            judge_units(known, recording, options, advice)
    except OSError as error:
        raise SureReachError(f"Cannot read {path}: {error.strerror or error}.") from error
    except NeedsOptions as error:
        advice.add(error.cause, **error.options)
    except (SureReachError, csv.Error) as error:
        raise SureReachError(f"Cannot use {path}: {str(error).rstrip('.')}.") from error
    if "columns" in advice.options:
        advice.options["columns"] = {**options.columns, **advice.options["columns"]}
    advice.refuse(f"Cannot use {path}: ")
    return in_si_units(recording, options, known)
