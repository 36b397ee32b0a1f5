"""The fetcher alone, with readers on other threads."""

import asyncio
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue

import pytest

from cutscore.core.types import Response
from cutscore.fetching.caller import Caller, FailureBreaker
from cutscore.fetching.chains import ChainResources
from cutscore.fetching.fetcher import SESSION_ENDED, Fetcher, ReplyBatch
from cutscore.fetching.requests import Request
from cutscore.fetching.retrying import Retrier
from cutscore.models.model import AttemptError, FatalError
from cutscore.runs.journal import Journal
from cutscore.runs.records import CaseKey
from tests.support.project import wait_until


class Bench:
    """A model whose answers wait for `open`, behind a fetcher of numbered cases."""

    retries_timeouts, url = True, ""

    def __init__(self, path, cases, *, concurrency=4, window=100, on_demand=(), **options):
        self.asked, self.in_flight, self.most, self.open = Counter(), 0, 0, threading.Event()
        self.failures = {}
        self.journal = Journal(path / "responses.jsonl", writable=True)
        retrier = Retrier(self, concurrency=concurrency, timeout=60, retries=0)
        caller = Caller("model", retrier, FailureBreaker(99, resumed=False), self.journal.add)
        sources = ChainResources(journal=self.journal, model=caller, max_turns=1, read_image=None, next_messages=None)
        requests = [
            Request(key=CaseKey("b", str(n), 0), messages=[{"content": str(n)}], ahead=n not in on_demand)
            for n in range(cases)
        ]
        self.fetcher = Fetcher(requests, sources, concurrency=concurrency, window=window, **options)

    async def respond(self, prompt):
        case = int(prompt.messages[0]["content"])
        self.asked[case] += 1
        self.in_flight += 1
        self.most = max(self.most, self.in_flight)
        while not self.open.is_set():
            await asyncio.sleep(0.002)
        await asyncio.sleep(random.Random(case).random() / 1000)
        self.in_flight -= 1
        if case in self.failures:
            raise self.failures[case]
        return Response(text=str(case))

    async def close(self): ...

    def want(self, position, reader="one"):
        inbox = SimpleQueue()
        self.fetcher.want(reader, position, inbox.put)
        return inbox

    def get(self, position, reader="one"):
        return self.want(position, reader).get(timeout=30)

    def settled(self):
        wait_until(lambda: self.fetcher.counts()[1] == 0)
        return sorted(self.asked)


@pytest.fixture
def bench(tmp_path):
    made = []
    yield lambda *args, **options: made.append(Bench(tmp_path, *args, **options)) or made[-1]
    for each in made:
        each.fetcher.close()
        each.journal.close()


def texts(delivery):
    return [reply.response.text for reply in delivery.replies]


def test_readers_on_many_threads_each_get_their_own_reply_and_none_is_asked_twice(bench):
    run = bench(600, concurrency=8, window=32)
    run.open.set()

    def read(reader):
        for position in range(reader, 600, 5):
            got = texts(run.get(position, reader))
            assert got == [str(position + offset) for offset in range(len(got))]
            assert run.journal.answered(CaseKey("b", str(position), 0))

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(read, range(5)))
    assert (run.asked, run.most) == (Counter(range(600)), 8)


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ({"window": 6}, range(2, 8)),
        ({"stage_starts": [2, 5]}, range(2, 5)),
        ({"window": 4, "on_demand": [2, 3]}, [2, 4, 5]),
        ({"window": 4, "held": [3, 4]}, [2, 5]),
    ],
)
def test_it_asks_only_so_far_ahead(bench, options, asked):
    run = bench(50, **options)
    run.open.set()
    assert texts(run.get(2))[0] == "2"
    assert run.settled() == list(asked)


def test_what_the_journal_holds_is_not_asked_again(bench):
    first = bench(10, window=5)
    first.failures[3] = AttemptError("no")
    first.open.set()
    first.get(0)
    first.settled()
    second = bench(10)
    second.open.set()
    second.get(0)
    wait_until(lambda: len(second.asked) == 6)
    assert second.settled() == [3, 5, 6, 7, 8, 9]


def test_after_a_stop_what_is_in_flight_lands_and_is_delivered(bench):
    run = bench(50)
    first = run.want(0)
    wait_until(lambda: run.in_flight == 4)
    run.fetcher.stop_asking("enough")
    assert run.get(4, "other") == ReplyBatch(skip="enough")
    with pytest.raises(Empty):
        first.get_nowait()
    run.open.set()
    assert (texts(first.get(timeout=30))[0], texts(run.get(3))) == ("0", ["3"])
    assert (run.settled(), run.fetcher.unasked) == ([0, 1, 2, 3], "enough")


def test_a_halt_releases_the_readers_and_draining_keeps_what_was_paid_for(bench):
    run = bench(50)
    first = run.want(0)
    wait_until(lambda: run.in_flight == 4)
    run.fetcher.halt()
    assert first.get(timeout=30) == SESSION_ENDED
    run.open.set()
    run.fetcher.wait_for_calls_in_flight()
    assert (len(list(run.journal)), len(run.asked), run.fetcher.unasked) == (4, 4, None)


def test_dropped_cases_are_not_asked_for_and_the_others_go_on(bench):
    run = bench(10, held=range(8))
    run.fetcher.drop(range(1, 8))
    run.open.set()
    assert [texts(run.get(position))[0] for position in (0, 8, 9)] == ["0", "8", "9"]
    assert (run.settled(), run.fetcher.unasked) == ([0, 8, 9], None)


@pytest.mark.parametrize("failure", [FatalError("the cause"), RuntimeError("the cause")])
def test_a_fatal_cause_releases_every_reader(bench, failure):
    run = bench(500, concurrency=1)
    run.failures[0] = failure
    inboxes = [run.want(0), run.want(400, "other")]
    run.open.set()
    assert inboxes[0].get(timeout=30) == run.get(401, "other") == SESSION_ENDED
    assert "the cause" in run.fetcher.fatal
