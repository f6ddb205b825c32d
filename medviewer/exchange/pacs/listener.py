"""Receiving what named scanners send."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from medviewer.exchange.pacs.port import Door, opened
from medviewer.exchange.pacs.settings import Listening
from medviewer.exchange.pacs.shelf import Arrived, Shelf


class Listener:
    """The callbacks come on network threads, and the sender waits for them."""

    def __init__(
        self,
        listening: Listening,
        on_image: Callable[[Arrived], None] = lambda _: None,
        on_refusal: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.port = listening.port
        self._listening, self._on_image, self._on_refusal = listening, on_image, on_refusal
        self._open = ExitStack()

    def start(self) -> None:
        own = self._listening
        door = Door(own.admits, Shelf(own.folder, own.limits, self._on_image, self._on_refusal))
        self.port = self._open.enter_context(opened(own.address, own.port, own.tls, door))

    def stop(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()
