"""Work that goes on in a thread of its own for as long as a `with` block lasts."""

import threading
from abc import ABC, abstractmethod
from typing import Self


class Background(ABC):
    """A thread that runs for a `with` block.

    Entering starts `_work`. Leaving sets `_over`, and waits for `_work` to return.
    """

    def __init__(self, name: str) -> None:
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    @abstractmethod
    def _work(self) -> None: ...
