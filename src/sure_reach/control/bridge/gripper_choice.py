"""Which of the gripper actions in the graph is this arm's."""

from collections.abc import Sequence
from typing import NamedTuple


class Server(NamedTuple):
    action: str  # its full name
    kind: str  # GripperCommand or ParallelGripperCommand
    node: str  # its full name
    joint: str | None  # the node's parameter; empty if it has none, and None until that is known


def chosen_server(
    servers: Sequence[Server], joints: Sequence[str], named: str, namespace: str
) -> Server | str:
    """The one that is `named`, or else the one for our joint in the arm controller's `namespace`.

    A second arm of the same make has the same joints, but another namespace. Or it says why none.
    """
    if named:
        found = [server for server in servers if server.action == named]
    else:
        found = [
            server
            for server in servers
            if server.node.rpartition("/")[0] == namespace.rstrip("/")
            and (server.joint is None or [server.joint] == list(joints))
        ]
    if unsure := [server for server in found if server.joint is None]:
        return f"{unsure[0].node} has not told its parameter joint yet."
    if len(found) > 1:
        first, second = (f"{server.action} of {server.node}" for server in found[:2])
        return f"Both {first} and {second} could move the gripper. Set gripper_action to just one."
    if found and found[0].joint and [found[0].joint] != list(joints):
        return f"{named} moves {found[0].joint}, but this arm's gripper is {' and '.join(joints)}."
    if found:
        return found[0]
    others = " or ".join(sorted({server.action for server in servers})[:4])
    advice = f" If {others} is this arm's, set gripper_action to it." if others else ""
    if named:
        return f"No server offers {named} as GripperCommand or ParallelGripperCommand.{advice}"
    return (
        f"The arm's controller does not have {' and '.join(joints)}, and no gripper action beside "
        f"it does.{advice}"
    )
