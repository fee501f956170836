"""A mesh file's triangles, read in this process or in another."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from sure_reach.arm.shapes import read_mesh
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError

_REFUSED = 3  # an exit code; the reason is then in place of the triangles


def read_triangles(path: Path) -> Floats:
    """(count, 3, 3)."""
    parts = read_mesh(path, merged=False)
    return np.concatenate([at.vertices.take(at.faces, axis=0) for at in parts], dtype=np.float64)


def read_apart(path: Path) -> Floats:
    """The same. The parsers keep the GIL for up to seconds, which would stop all other threads."""
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode == _REFUSED:
        raise SureReachError(done.stdout.decode(errors="replace"))
    if done.returncode:
        raise SureReachError(f"the reader of the mesh {path} ended with code {done.returncode}")
    return np.frombuffer(done.stdout).reshape(-1, 3, 3)


if __name__ == "__main__":
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        output.write(read_triangles(Path(sys.argv[1])).tobytes())
    except SureReachError as error:
        output.write(str(error).encode(errors="replace"))
        sys.exit(_REFUSED)
