"""Calls that cannot be interrupted, such as those that wait for a network."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from medviewer.base.progress import Cancel, stop_if

_Made = TypeVar("_Made")
_POLL_S = 0.05


def abandonable(work: Callable[[], _Made], cancel: Cancel, grace_s: float = 0) -> _Made:
    """Once cancelled, it has `grace_s` to end, and is then left behind. So it must save no work."""
    outcome: Future[_Made] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    stop_if(cancel)
    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], _POLL_S).done:
        if cancel():
            wait([outcome], grace_s)
            stop_if(cancel)
    return outcome.result()
