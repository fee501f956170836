"""A PyBullet world that prints nothing."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sure_reach.errors import require_extra


class Client:
    """PyBullet's functions and constants, bound to a world of its own."""

    def __init__(self) -> None:
        require_extra("pybullet", "sim")
        with _no_banner():
            import pybullet
        self._module = pybullet
        self._id = pybullet.connect(pybullet.DIRECT)
        # For a link with no visual shape it would draw the collision shape, from its file again.
        self.plain_look = self.createVisualShape(pybullet.GEOM_BOX, halfExtents=[1, 1, 1])

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._module, name)
        if callable(found):
            found = partial(found, physicsClientId=self._id)
        setattr(self, name, found)
        return found


@contextmanager
def _no_banner() -> Iterator[None]:
    """PyBullet prints its build time from C, past `sys.stderr`."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
