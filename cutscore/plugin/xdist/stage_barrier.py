"""Keeps workers whose tests have different fixtures from running side by side."""

import threading
from collections.abc import Callable, Hashable


class StageBarrier:
    """Lets workers into one stage at a time, the earliest first, since they share the server that fixtures set up."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stages: dict[Hashable, int] = {}
        self._inside: set[Hashable] = set()
        self._waiting: dict[Hashable, Callable[[], None]] = {}

    def move(self, worker: Hashable, stage: int | None, admit: Callable[[], None] | None = None) -> None:
        """The worker has come to a stage, or with None has ended. `admit` is called once it may set a case up."""
        with self._lock:
            self._inside.discard(worker)
            self._waiting.pop(worker, None)
            self._stages.pop(worker, None)
            if stage is not None:
                self._stages[worker] = stage
            if admit:
                self._waiting[worker] = admit
            earliest = min(self._stages.values(), default=0)
            free = all(self._stages[other] == earliest for other in self._inside)
            admitted = [other for other in self._waiting if free and self._stages[other] == earliest]
            self._inside.update(admitted)
            callbacks = [self._waiting.pop(other) for other in admitted]
        for callback in callbacks:
            callback()
