"""How a process that uses ROS ends: first its work, then ROS, and each by a deadline.

A call into DDS can hang while it holds the GIL. No Python runs after that, not even a signal
handler, so neither deadline is kept by this process's Python.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from sure_reach.errors import SureReachError
from sure_reach.nodes.base import watchdog

WIND_DOWN_LIMIT = 5.0  # seconds that a node may take to come to rest
TEARDOWN_LIMIT = 2.0  # seconds from the end of the work to the exit
EXIT_LIMIT = 8.0  # seconds from the first signal; `ros2 launch` itself kills after 10

_SIGEV_THREAD = 2
_teardown = ExitStack()
_watchdogs: list[subprocess.Popen[bytes]] = []  # they are meant to outlive us, so none is awaited

Handler = Callable[[int, Any], Any]


class Signal(NamedTuple):
    number: int
    time: float  # on the steady clock


def run_to_exit(
    name: str,
    work: Callable[[], int],
    on_signal: Handler = signal.default_int_handler,
    limit: float = EXIT_LIMIT,
) -> int:
    """Do all the work of this process and return its exit code, with which it must exit at once.

    `on_signal` holds until the work calls `note_signals`. Work that has not ended `limit` seconds
    after a signal is killed. A teardown that hangs is cut short in silence, with the same code.
    """
    code = 1
    try:
        _handle_signals(on_signal)
        _start_watchdog(name, limit)
        code = work()
    except SureReachError as error:
        print(f"{name}: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    except SystemExit as request:
        code = int(request.code or 0)
    except Exception:
        traceback.print_exc()  # now, since the teardown may never return
    finally:
        _handle_signals(signal.SIG_IGN)
        with suppress(OSError):  # whoever read it may have gone
            sys.stdout.flush()
        _exit_in(TEARDOWN_LIMIT, code)
        _teardown.close()
    return code


def at_teardown(callback: Callable[[], Any]) -> None:
    """Call it after the work, the last given first. It may be cut short, so save nothing."""
    _teardown.callback(callback)


def note_signals() -> list[Signal]:
    """From now on a signal only joins this list, so that the work can choose where to end."""
    signals: list[Signal] = []
    _handle_signals(lambda number, _: signals.append(Signal(number, time.monotonic())))
    return signals


def _ending_signals() -> list[signal.Signals]:
    is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if is_under_nohup else [signal.SIGHUP])]


def _handle_signals(handler: Handler | signal.Handlers) -> None:
    for number in _ending_signals():
        signal.signal(number, handler)


def _start_watchdog(name: str, limit: float) -> None:
    """Python's handler in C writes each signal to the wake-up pipe, and needs no GIL for that."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    words = [name, f"{limit:g}", os.getpid(), *map(int, _ending_signals())]
    _watchdogs.append(
        subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__, *map(str, words)],
            stdin=reading,
            stdout=subprocess.DEVNULL,
            start_new_session=True,  # out of the reach of the terminal's Ctrl-C
        )
    )
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)


class _Sigevent(ctypes.Structure):
    _fields_ = (
        ("value", ctypes.c_long),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("rest", ctypes.c_byte * 64),
    )


def _exit_in(seconds: float, code: int) -> None:
    """A POSIX timer calls C's `_exit(code)`, on a thread of the C library's own."""
    libc, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    leave = ctypes.cast(ctypes.CDLL(None)._exit, ctypes.c_void_p)
    event = _Sigevent(value=code, notify=_SIGEV_THREAD, function=leave)
    once = (ctypes.c_long * 4)(0, 0, *divmod(round(seconds * 1e9), 10**9))
    if libc.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(timer)) == 0:
        libc.timer_settime(timer, 0, once, None)
