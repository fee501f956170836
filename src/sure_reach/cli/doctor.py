"""`sure-reach doctor`: find what is wrong with a running system."""

import argparse
from pathlib import Path

from sure_reach.errors import require_ros
from sure_reach.nodes.base.ending import run_to_exit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--namespace", default="", metavar="N", help="the nodes' namespace")
    add("--model", type=Path, metavar="M", help="for its joints (default: the controller's)")
    add("--marker-frame", default="", metavar="NAME", help="on tf (default: as at the launch)")
    parser.epilog = "It only listens. The exit code is 1 if it finds a problem."


def run(arguments: argparse.Namespace) -> int:
    return run_to_exit("sure-reach", lambda: _report(arguments))


def _report(arguments: argparse.Namespace) -> int:
    require_ros()
    from sure_reach.nodes.doctor import examine

    joints = None
    if arguments.model:
        from sure_reach.body.model_file import load_model

        joints = load_model(arguments.model.expanduser()).arm.joint_names
    findings = examine(arguments.namespace, joints, arguments.marker_frame)
    for finding in findings:
        print(f"{finding.kind:8}{finding.text}")
        if finding.fix:
            print(f"{'':8}{finding.fix}")
    problems = sum(finding.kind == "PROBLEM" for finding in findings)
    print(f"\nProblems found: {problems}." if problems else "\nNo problem found.")
    return int(problems > 0)
