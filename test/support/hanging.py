"""`hanging.py MODULE WORD...` is `python -m MODULE WORD...`, with a ROS whose teardown hangs."""

import ctypes
import runpy
import sys


def hang(*_, **__):
    """A deadlock in C that holds the GIL, and that no signal interrupts."""
    mutex = ctypes.create_string_buffer(64)
    for _ in range(2):
        ctypes.PyDLL(None).pthread_mutex_lock(mutex)


def with_hanging_teardown(command):
    """For a command that begins with `python -m`."""
    return [sys.executable, "-P", __file__, *map(str, command[2:])]


if __name__ == "__main__":
    import rclpy.node

    rclpy.node.Node.destroy_node = rclpy.try_shutdown = hang
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
