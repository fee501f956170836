"""The agent's reports in words, for RViz and the browser."""

from diagnostic_msgs.msg import DiagnosticStatus

from sure_reach.nodes.messages.statuses import values_of

NO_AGENT = "No ideomotor_agent is heard."


def progress_of(agent_status: DiagnosticStatus) -> str:
    values = values_of(agent_status)
    return values.get("reason") or f"{values.get('episodes', 0)} episodes so far."


def answer_of(goal_status: DiagnosticStatus) -> str:
    values = values_of(goal_status)
    return f"Goal {values.get('goal', '')}: {goal_status.message}. {values.get('reason', '')}"
