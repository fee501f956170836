"""Whether the joint states, the tracker and the frames are fit to use."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from sensor_msgs.msg import JointState

from sure_reach.nodes.base.frame_prefix import controllers_prefixes
from sure_reach.nodes.base.visit import full_name, topics_of
from sure_reach.nodes.doctor.listening import OUR_NODES, Finding, Observations
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of
from sure_reach.nodes.messages.joints import positions_of

_SLOWEST = 15.0  # Hz

Heard = list[tuple[JointState, dict[str, Any]]]


def check_joint_states(seen: Observations) -> Iterator[Finding]:
    topic = seen.joint_topic
    senders = [full_name(info) for info in seen.node.get_publishers_info_by_topic(topic)]
    if (read := topics_of(seen.node, "motor_controller", JointState)) and topic not in read:
        text = f"hardware_bridge reads {topic}, but motor_controller reads {read[0]}."
        yield Finding("PROBLEM", text, "Give both launches the same joint_states:=.")
    if not seen.joint_states:
        yield _silence(seen, senders)
        return
    found = sorted({name for message, _ in seen.joint_states for name in positions_of(message)})
    if missing := [name for name in seen.joints or () if name not in found]:
        yield Finding(
            "PROBLEM",
            f"The names on {topic} don't match the model: it lacks {', '.join(missing)}, "
            f"and has positions of {', '.join(found) or 'no joint'}.",
            "Learn the model from the URDF that the driver runs with, with the same prefix.",
        )
        return
    rates = []
    for joint in seen.joints or found:
        heard = [item for item in seen.joint_states if joint in positions_of(item[0])]
        if problem := _two_sources(topic, joint, heard, senders) or _unusable(topic, joint, heard):
            yield problem
            return
        rates.append(_rate([info["received_timestamp"] / BILLION for _, info in heard]))
    if (rate := min(rates, default=0.0)) < _SLOWEST:
        fix = "Raise the rate of the driver's joint_state_broadcaster to 20 Hz or more."
        yield Finding("PROBLEM", f"{topic} comes at only {rate:.0f} Hz.", fix)
    else:
        yield Finding("ok", f"{topic} has {', '.join(seen.joints or found)} at {rate:.0f} Hz.")


def check_tracker(seen: Observations) -> Iterator[Finding]:
    if not (samples := seen.tracker_samples):
        fix = (
            "Only sure-reach record needs one. If yours sees its marker, name it at launch with "
            "marker_frame:=, marker_pose:= or hand_position:=."
        )
        yield Finding("note", seen.tracker_silence, fix)
        return
    kind = "points" if samples[-1].orientation is None else "poses"
    rate = _rate([sample.received for sample in samples])
    text = (
        f"The tracker ({seen.tracker}) gives {kind} in the frame of "
        f"{samples[-1].frame or 'the root'} at {rate:.0f} Hz."
    )
    yield Finding("ok", text)
    if seen.tracker_ignored:
        yield Finding("note", "motor_controller ignores the tracker.", seen.tracker_ignored)


def check_frame_prefix(seen: Observations) -> Iterator[Finding]:
    if "motor_controller" not in seen.instances:
        return
    given, found = controllers_prefixes(seen.node)
    if found and not given:
        text = f"The driver's frame_prefix {found} is understood, but was not known at the launch."
        yield Finding("note", text, f"For RViz, launch with frame_prefix:={found}")
    elif found and found != given:
        text = f"The frame_prefix is {given}, but that of this arm's driver is {found}."
        yield Finding("PROBLEM", text, f"Launch with frame_prefix:={found}")
    elif given:
        yield Finding("ok", f"Frames that begin with {given} are this arm's.")


def _silence(seen: Observations, senders: list[str]) -> Finding:
    text = f"No joint states are coming on {seen.joint_topic}."
    if senders:
        fix = f"{senders[0]} is silent. See that it is active, and that no simulation is paused."
        return Finding("PROBLEM", text, fix)
    for topic in seen.topics_of_type(JointState):
        others = seen.node.get_publishers_info_by_topic(topic)
        if "joint_state" in topic and any(info.node_name not in OUR_NODES for info in others):
            return Finding(
                "PROBLEM", text, f"If {topic} is this arm's, launch with joint_states:={topic}."
            )
    return Finding("PROBLEM", text, "Start the arm's driver, with its joint_state_broadcaster.")


def _two_sources(topic: str, joint: str, heard: Heard, senders: list[str]) -> Finding | None:
    """A gripper may share the topic. Two that report one joint show as a count that goes back."""
    counts = [
        info.get("publication_sequence_number") or nanoseconds_of(message.header.stamp)
        for message, info in heard
    ]
    layouts = {frozenset(message.name) for message, _ in heard}
    if len(senders) < 2 or (len(layouts) == 1 and all(a < b for a, b in pairwise(counts))):
        return None
    return Finding(
        "PROBLEM",
        f"Two sources report {joint} on {topic}, which {' and '.join(sorted(senders))} publish.",
        "End the one that is not the driver, such as a joint_state_publisher or a simulator.",
    )


def _unusable(topic: str, joint: str, heard: Heard) -> Finding | None:
    if not all(math.isfinite(positions_of(message)[joint]) for message, _ in heard):
        fix = "The driver does not read that joint. Check its power and its cable."
        return Finding("PROBLEM", f"The position of {joint} on {topic} is not a number.", fix)
    if len(heard) > 1 and len({nanoseconds_of(message.header.stamp) for message, _ in heard}) == 1:
        fix = "Have the driver stamp each message; under use_sim_time, see that /clock runs."
        return Finding("PROBLEM", f"The stamps on {topic} never change.", fix)
    return None


def _rate(receipts: list[float]) -> float:
    span = receipts[-1] - receipts[0]
    return (len(receipts) - 1) / span if span > 0 else 0.0
