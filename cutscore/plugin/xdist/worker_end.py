"""An xdist worker's end of its channel to the controller. It needs no shared disk, no ini file and no key.

The worker sends ("ready", digest of its collection). Each of ("ask", a `Question`, position), ("stage", number, whether
it must wait) and ("leaving",) is met with ("deliver", a `ReplyBatch` as JSON). The controller may send ("question",
number, method, its arguments as JSON), which is met with ("answer", number, bytes or an error). The method is one of
`BenchmarkCode`, or "collection" or "body".

("variables", role, their values), ("stop", cause) and ("idle", how many reports it has made) are `Asker`'s methods, and
are met with "deliver" too.
"""

import asyncio
import hashlib
import json
import time
import zlib
from collections.abc import Generator, Mapping
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

import execnet
import pytest

from cutscore.core.escaping import printable
from cutscore.core.redaction import note_names, redacted_error, without_known_secrets
from cutscore.core.types import Response
from cutscore.fetching.fetcher import SESSION_ENDED, ReplyBatch
from cutscore.plugin.background_loop import background_loop
from cutscore.plugin.cases.parameters import parameter_of
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.messages import REPORT_ATTRIBUTE, Question
from cutscore.plugin.redacting import ReportRedactor
from cutscore.plugin.runner import TestRunner
from cutscore.runs.codec import decode
from cutscore.runs.lines import encode_line
from cutscore.runs.records import CaseKey

_POLL_SECONDS = 0.05


class Worker:
    """The plugin of an xdist worker: it collects and scores, and gets each reply from the controller."""

    def __init__(self, config: pytest.Config, channel: execnet.Channel, settings_json: str) -> None:
        settings = decode(CaseSettings, json.loads(settings_json), "the controller's settings")
        note_names(*settings.model_names)
        self._channel = channel
        self._runner = TestRunner(config, settings, self._ask, self, in_worker=True)
        self._collector = self._runner.collector
        self._collection = b""
        self._reports = 0
        self._stage: tuple[int, bool] | None = None
        self._inbox: SimpleQueue[bytes | None] = SimpleQueue()
        config.pluginmanager.register(ReportRedactor(config))
        channel.setcallback(self._receive, endmarker=("closed",))

    # Before xdist's own message, so that the controller knows the plan when it hears that collection is over.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        collected = self._runner.finish_collecting(session.items)
        content = encode_line(collected)
        self._collection = zlib.compress(content, 1)
        if collected.bodies:  # workers need agree only on their ids: a parameter may be a uuid4()
            tests = {name for name, each in collected.benchmarks.items() if each.is_ordinary_test}
            others = {name: each for name, each in collected.benchmarks.items() if name not in tests}
            code = [collected.benchmarks[name].fingerprint for name in sorted(tests)]
            content = encode_line([replace(collected, benchmarks=others), code])
        self._channel.send(("ready", hashlib.sha256(content).hexdigest()))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        if not self._collector.stages:
            return
        stage = self._collector.stages[item], parameter_of(item) is not None
        if stage != self._stage:
            self._stage = stage
            self._request("stage", *stage)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        outcome = yield
        self._request("leaving")  # it may be running a tool for another worker's case, which must not run twice
        return outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Only this process may know the secrets that its fixtures set."""
        self._reports += 1
        if end := getattr(report, REPORT_ATTRIBUTE, None):
            setattr(report, REPORT_ATTRIBUTE, without_known_secrets(encode_line(end)))

    def set_variables(self, role: str, variables: Mapping[str, str]) -> None:
        self._request("variables", role, variables)

    def stop(self, cause: str) -> None:
        self._request("stop", cause)

    def wait_for_requests(self) -> None:
        while self._request("idle", self._reports).is_busy:
            time.sleep(_POLL_SECONDS)

    def _ask(self, question: Question, position: int) -> ReplyBatch:
        return self._request("ask", question.value, position)

    def _request(self, *message: object) -> ReplyBatch:
        try:
            self._channel.send(message)
        except OSError:
            return SESSION_ENDED
        answer = self._inbox.get()
        return decode(ReplyBatch, json.loads(answer), "the controller's answer") if answer else SESSION_ENDED

    def _receive(self, message: tuple[Any, ...]) -> None:
        """It runs in the thread that reads the controller, and an exception here would close the channel."""
        match message:
            case ("deliver", answer):
                self._inbox.put(answer)
            case ("closed",):
                self._inbox.put(None)
            case ("question", number, method, arguments):
                asyncio.run_coroutine_threadsafe(self._reply(number, method, json.loads(arguments)), background_loop())

    async def _reply(self, number: int, method: str, arguments: list[Any]) -> None:
        try:
            answer: object = await self._answer(method, arguments)
        except BaseException as error:  # sys.exit() and pytest.fail() too, or the controller would wait for ever
            answer = tuple(printable(redacted_error(text)) for text in (str(error), getattr(error, "details", "")))
        self._channel.send(("answer", number, answer))

    async def _answer(self, method: str, arguments: list[Any]) -> bytes:
        code = self._collector.code
        if method == "collection":
            return self._collection
        if method == "body":
            return without_known_secrets(encode_line(await asyncio.wrap_future(self._runner.start_body(*arguments))))
        if method == "image":
            return await asyncio.to_thread(code.image, *arguments)
        if method == "next_messages":
            return encode_line(await code.next_messages(CaseKey(*arguments[0]), arguments[1]))
        if method == "scores":
            arguments = [decode(list[tuple[CaseKey, Response]], arguments[0], "the baseline's responses")]
        # In a thread, since the user's code may run a loop of its own.
        return encode_line(await asyncio.to_thread(getattr(code, method), *arguments))
