"""Every process that starts ROS ends, even if a call into C hangs while it holds the GIL."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from std_msgs.msg import Int32MultiArray

from support.hanging import with_hanging_teardown
from support.ros import PATIENCE, START_PATIENCE, Ros, wait_until
from sure_reach.ideomotor.weights_file import load_weights
from sure_reach.nodes.demo.processes import node_command

SURE_REACH = [sys.executable, "-m", "sure_reach"]
PROGRAM = """
import signal, sys, time
from support.hanging import hang
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.ending import at_teardown, note_signals, run_to_exit

def work():
{work}

sys.exit(run_to_exit("program", work, limit={limit}))
"""


@pytest.fixture
def program():
    """Starts a program without ROS that does this work, and returns it after its first line."""
    started = []

    def start(work, limit=PATIENCE, prefix=()):
        code = PROGRAM.format(work=textwrap.indent(textwrap.dedent(work), "    "), limit=limit)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command, tests = [*prefix, sys.executable, "-c", code], Path(__file__).parents[1]
        started.append(subprocess.Popen(command, cwd=tests, text=True, process_group=0, **pipes))
        assert started[-1].stdout.readline() == "ready\n"
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_work_that_already_hangs_is_killed_after_the_signal(program, number):
    hung = "note_signals(); print('ready', flush=True); hang()"
    process = program(hung, limit=0.3, prefix=["env", "--default-signal"])
    os.killpg(process.pid, number)  # as a terminal does
    _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == -signal.SIGKILL
    assert errors == "program: Killed, as it still ran 0.3 s after a signal.\n"


def test_other_signals_and_a_hang_up_under_nohup_start_no_deadline(program):
    work = """
        signal.signal(signal.SIGWINCH, lambda *_: None)
        print("ready", flush=True)
        input()
        time.sleep(0.5)
        return 3
    """
    process = program(work, limit=0.1, prefix=["nohup"])
    process.send_signal(signal.SIGWINCH)
    process.send_signal(signal.SIGHUP)
    assert process.communicate("\n", PATIENCE) == ("", "")
    assert process.returncode == 3


def test_an_error_is_told_before_a_teardown_that_hangs(program):
    work = "at_teardown(hang); print('ready', flush=True); raise SureReachError('It broke.')"
    process = program(work)
    assert process.communicate(timeout=PATIENCE) == ("", "program: It broke.\n")
    assert process.returncode == 1


def test_a_node_saves_its_file_and_exits_in_silence_though_its_teardown_hangs(tmp_path):
    with Ros() as ros:
        ros.start("ball_task", case=5, throw_seconds=0.5)
        parameters = {"weights": tmp_path / "weights.npz"}
        command = with_hanging_teardown(node_command("ideomotor_agent", parameters))
        agent = ros.start_command("agent", command)
        actions = ros.probe.listen(Int32MultiArray, "ball/action")
        wait_until(lambda: len(actions) > 1, "the agent to learn", START_PATIENCE)
        assert not parameters["weights"].exists(), "It should still be practising."
        agent.send_signal(signal.SIGINT)
        assert agent.wait(PATIENCE) == 0
        assert all(line.startswith("[INFO]") for line in ros.output(agent).splitlines())
    assert load_weights(parameters["weights"]).tries.any()


@pytest.mark.parametrize(
    ("words", "code", "last_words"),
    [
        ("doctor", 1, "Problems found"),
        ("demo --ball 1 --headless --targets 1", 0, "Reached 1 of 1 goals."),
    ],
)
def test_a_command_reports_and_exits_though_its_teardown_hangs(words, code, last_words):
    with Ros() as ros:
        process = ros.start_command("command", with_hanging_teardown(SURE_REACH + words.split()))
        assert process.wait(START_PATIENCE) == code
        assert ros.output(process).splitlines()[-1].startswith(last_words)
