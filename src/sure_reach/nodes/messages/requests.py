"""The topics whose text is JSON: `motion_request`, `plan_request` and `plan_reply`."""

import json
from typing import Any

from std_msgs.msg import String

from sure_reach.task.failure import RejectedError
from sure_reach.task.request import KeptPlan, Request, request_of

# The controller reads a request between two of its cycles.
MOST_TERMS, MOST_CHARACTERS = 1_000, 500_000


def request_message(id_: str, request: Request | KeptPlan, **beside: Any) -> String:
    fields = {"plan": request.id} if isinstance(request, KeptPlan) else request.fields()
    if len(text := json.dumps({"id": id_} | beside | fields)) > MOST_CHARACTERS:
        raise RejectedError(
            f"A request may have {MOST_CHARACTERS:,} characters in JSON, not {len(text):,}."
        )
    return String(data=text)


def sent_request_of(given: Any, *beside: str) -> Request:
    if len((request := request_of(given, *beside)).terms) > MOST_TERMS:
        raise RejectedError(f"A request may bring {MOST_TERMS} terms. Send more on obstacles.")
    return request


def names_a_file(text: str) -> bool:
    """Then reading it may take seconds."""
    return '"file"' in text.lower()
