"""The user's benchmarks as the controller reaches them: by asking whichever worker has the least to answer."""

import asyncio
import json
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from cutscore.core.errors import InputError
from cutscore.core.types import Message, Response, Score
from cutscore.models.model import AttemptError
from cutscore.plugin.benchmark_code import ByExample
from cutscore.plugin.xdist.channel import WorkerAnswer, WorkerChannel
from cutscore.runs.codec import decode
from cutscore.runs.lines import encode_line
from cutscore.runs.records import CaseKey

_NOBODY = "no worker is left to answer"


class RemoteBenchmarks:
    """A `BenchmarkCode` for the controller under xdist, which collects nothing itself."""

    def __init__(self) -> None:
        self.channels: list[WorkerChannel] = []
        # Each image crosses once, and waits for its other cases on disk and not in memory.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the config
        self._spool_lock = threading.Lock()
        self._image_locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
        self._spans: dict[int, tuple[int, int]] = {}

    def close(self) -> None:
        self._spool.close()

    def image(self, number: int) -> bytes:
        with self._image_locks[number]:
            if number not in self._spans:
                content = self.ask("image", number)
                with self._spool_lock:
                    self._spans[number] = self._spool.seek(0, 2), self._spool.write(content)
                return content
        offset, length = self._spans[number]
        with self._spool_lock:
            self._spool.seek(offset)
            return self._spool.read(length)

    def inputs(self, benchmarks: Sequence[str]) -> ByExample:
        return dict(json.loads(self.ask("inputs", benchmarks)))

    def column(self, benchmarks: Sequence[str], name: str) -> ByExample:
        return dict(json.loads(self.ask("column", benchmarks, name)))

    def unplanned_ids(self, benchmarks: Sequence[str]) -> Mapping[str, Sequence[str]]:
        return dict(json.loads(self.ask("unplanned_ids", benchmarks)))

    def existing(self, benchmark: str, ids: Sequence[str]) -> Sequence[str]:
        return list(json.loads(self.ask("existing", benchmark, ids)))

    def scores(self, responses: Sequence[tuple[CaseKey, Response]]) -> Sequence[Score]:
        return decode(list[Score], json.loads(self.ask("scores", responses)), "a worker's scores")

    async def next_messages(self, key: CaseKey, following: Sequence[Message]) -> Sequence[Message]:
        for future in self._attempts("next_messages", (key, following)):
            if isinstance(answer := await asyncio.wrap_future(future), tuple):
                raise AttemptError(answer[0], details=answer[1])
            if answer is not None:
                return list(json.loads(answer))
        raise AttemptError(_NOBODY)

    def ask(self, method: str, *arguments: object) -> bytes:
        for future in self._attempts(method, arguments):
            if isinstance(answer := future.result(), tuple):
                raise InputError(answer[0])
            if answer is not None:
                return answer
        raise InputError(_NOBODY)

    def _attempts(self, method: str, arguments: Sequence[Any]) -> Iterator[Future[WorkerAnswer]]:
        while channels := [worker for worker in self.channels if not worker.gone]:
            yield min(channels, key=lambda worker: len(worker.questions)).ask(method, encode_line(arguments))
