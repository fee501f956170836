"""Node processes that end with their parent, however that ends."""

import ctypes
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import IO, Any

from sure_reach.nodes.base.ending import EXIT_LIMIT

LOOPBACK = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
_PR_SET_PDEATHSIG = 1
_PATIENCE = EXIT_LIMIT + 1  # seconds until SIGKILL


def keep_to_loopback() -> None:
    """Confine this process and its children. Call it before rclpy is imported."""
    os.environ.update(LOOPBACK)
    os.environ.pop("ROS_DISCOVERY_SERVER", None)
    # Zenoh ignores the discovery range, and its router listens on every interface.
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        os.environ["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
        print(
            "Zenoh would open the demo to the network, so it uses Fast DDS. "
            "To talk to it, set RMW_IMPLEMENTATION=rmw_fastrtps_cpp.",
            flush=True,
        )


def node_command(
    name: str, parameters: Mapping[str, Any] | None = None, ros_arguments: Sequence[str] = ()
) -> list[str]:
    """The command line of one of our nodes. Paths may stand as parameter values."""
    command = [sys.executable, "-m", "sure_reach.nodes", name, "--ros-args", *ros_arguments]
    for key, value in (parameters or {}).items():
        command += ["-p", f"{key}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    return command


class ProcessGroup:
    """A context manager that ends its processes one by one, the last started first.

    Start the simulator first, so that it is still there while the controller brakes. Linux ties a
    child to the thread that started it, so call `start` from one that outlives the group.
    """

    def __init__(
        self, environment: Mapping[str, str] | None = None, ending: int = signal.SIGTERM
    ) -> None:
        self._ending = ending  # SIGINT would make a Python that is still starting print a traceback
        self._environment = {**os.environ, **(environment or {})}
        self._started: list[tuple[str, subprocess.Popen[bytes]]] = []

    def start(
        self, name: str, command: Sequence[str], output: IO[bytes] | None = None
    ) -> subprocess.Popen[bytes]:
        prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

        def end_with_parent() -> None:
            # This survives exec, and so also the ROS wheels' second start of Python.
            prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
            if os.getppid() != parent:
                os._exit(0)

        process = subprocess.Popen(
            command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C reaches only the parent, which keeps the order
            preexec_fn=end_with_parent,
        )
        self._started.append((name, process))
        return process

    def ended(self) -> list[str]:
        """The names of the processes that are no longer running."""
        return [name for name, process in self._started if process.poll() is not None]

    def close(self) -> None:
        while self._started:
            _, process = self._started.pop()
            process.send_signal(self._ending)
            process.send_signal(signal.SIGCONT)
            try:
                process.wait(_PATIENCE)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                process.kill()
                process.wait()

    def __enter__(self) -> "ProcessGroup":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
