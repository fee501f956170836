"""Whether what is published reaches those who subscribe."""

from collections.abc import Iterator
from typing import Any

from rclpy.qos import QoSCompatibility, qos_check_compatible
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from sure_reach.nodes.base.visit import full_name, topics_of, type_name
from sure_reach.nodes.doctor.listening import OUR_NODES, Finding, Observations

_OUTPUTS = {JointTrajectory: "joint_trajectory", Float64MultiArray: "commands"}  # launch arguments


def check_commands(seen: Observations) -> Iterator[Finding]:
    for kind in _OUTPUTS:
        for topic in topics_of(seen.node, "hardware_bridge", kind, published=True):
            if listeners := _listeners(seen, topic, kind):
                yield Finding("ok", f"{', '.join(listeners)} listens to the commands on {topic}.")
            else:
                text = f"Nobody listens to the commands on {topic}."
                yield Finding("PROBLEM", text, _where_to_send(seen))
            for info in seen.node.get_publishers_info_by_topic(topic):
                if full_name(info) != seen.name("hardware_bridge"):
                    text = f"{full_name(info)} can also command the arm, on {topic}."
                    yield Finding("note", text, "Disable the bridge before you use it.")


def check_connections(seen: Observations) -> Iterator[Finding]:
    """Of each publisher and each subscribing node, where either is ours."""
    ours, problems = {seen.name(name) for name in OUR_NODES}, set()
    for topic, _ in seen.node.get_topic_names_and_types():
        by_node: dict[str, list[Any]] = {}
        for info in seen.node.get_subscriptions_info_by_topic(topic):
            if info.node_name != seen.node.get_name():
                by_node.setdefault(full_name(info), []).append(info)
        for publisher in seen.node.get_publishers_info_by_topic(topic):
            for name, subscriptions in by_node.items():
                misfits = [_misfit(topic, publisher, item) for item in subscriptions]
                if ours & {name, full_name(publisher)} and all(misfits):
                    problems.add(misfits[0])
    yield from sorted(filter(None, problems))
    if seen.instances and not problems:
        yield Finding("ok", "Types and QoS fit on all of the nodes' topics.")


def _listeners(seen: Observations, topic: str, kind: type) -> list[str]:
    found = seen.node.get_subscriptions_info_by_topic(topic)
    fitting = [info for info in found if info.topic_type == type_name(kind)]
    return sorted(full_name(info) for info in fitting if info.node_name not in OUR_NODES)


def _where_to_send(seen: Observations) -> str:
    choices = [
        f"{argument}:={topic}"
        for kind, argument in _OUTPUTS.items()
        for topic in seen.topics_of_type(kind)
        if _listeners(seen, topic, kind) and topic.endswith(argument)
    ]
    if choices:
        return f"Launch with the topic of this arm's position controller: {' or '.join(choices)}"
    return (
        "Start the driver and its controller (ros2 control list_controllers), and name its topic."
    )


def _misfit(topic: str, publisher: Any, subscription: Any) -> Finding | None:
    pair = f"On {topic}, {full_name(subscription)} cannot hear {full_name(publisher)}"
    if publisher.topic_type != subscription.topic_type:
        text = f"{pair}: it takes {subscription.topic_type}, not {publisher.topic_type}."
        return Finding("PROBLEM", text, "Convert the messages, or use another topic.")
    verdict, reason = qos_check_compatible(publisher.qos_profile, subscription.qos_profile)
    if verdict != QoSCompatibility.ERROR:
        return None
    cause = reason.replace("ERROR: ", "").strip(";")
    fix = "Publish reliably, and subscribe with volatile durability and no deadline."
    return Finding("PROBLEM", f"{pair}: incompatible QoS. {cause}.", fix)
