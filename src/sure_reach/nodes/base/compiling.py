"""Tells the user why a first start is slow."""

from collections.abc import Callable
from typing import Any

from numba.core import event

from sure_reach.files import cache_folder


class _Announcer(event.Listener):
    """numba sends this event only for what it has not found in the cache."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self._say, self._has_spoken = say, False

    def on_start(self, _: Any) -> None:
        if not self._has_spoken:
            self._has_spoken = True
            self._say(
                "Compiling, which takes a while on a first start. "
                f"Later ones load the code from {cache_folder()}."
            )

    def on_end(self, _: Any) -> None:
        pass


def announcing_compilation(say: Callable[[str], object]) -> Any:
    """A context, in which `say` gets one sentence if anything is compiled."""
    return event.install_listener("numba:compile", _Announcer(say))
