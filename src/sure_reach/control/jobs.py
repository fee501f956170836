"""Jobs whose result, or whose error, is left in a future."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any, TypeVar

Result = TypeVar("Result")


def settle(future: Future[Result], job: Callable[..., Result], *arguments: Any) -> None:
    try:
        result = job(*arguments)
    except Exception as error:  # raised again by `result`
        future.set_exception(error)
    else:
        future.set_result(result)


def at_once(job: Callable[..., Result], *arguments: Any) -> Future[Result]:
    settle(future := Future[Result](), job, *arguments)
    return future


def aside(job: Callable[[], Result]) -> Future[Result]:
    """On a thread of its own, which does not hold up the end of the process."""
    Thread(target=settle, args=(future := Future[Result](), job), daemon=True).start()
    return future
