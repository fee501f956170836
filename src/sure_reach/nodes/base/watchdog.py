"""A process that kills its parent, if that has not ended some seconds after a signal.

Run as `watchdog.py NAME SECONDS PID SIGNAL...`. Its input has a byte for each signal that the
parent gets, and closes when the parent ends.
"""

import os
import select
import signal
import sys
import time


def outlives(seconds: float, endings: set[int]) -> bool:
    """Whether the input is still open that long after the first of these signals."""
    deadline = None
    while True:
        left = None if deadline is None else max(deadline - time.monotonic(), 0)
        if not select.select([0], [], [], left)[0]:
            return True
        if not (received := os.read(0, 256)):
            return False
        if deadline is None and endings.intersection(received):
            deadline = time.monotonic() + seconds


def main(name: str, seconds: str, parent: str, *endings: str) -> None:
    if outlives(float(seconds), set(map(int, endings))) and os.getppid() == int(parent):
        os.kill(int(parent), signal.SIGKILL)
        print(f"{name}: Killed, as it still ran {seconds} s after a signal.", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
