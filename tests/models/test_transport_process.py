"""The child process that makes the requests."""

import asyncio
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.models import transport_process
from cutscore.models.address import Address
from cutscore.models.endpoint import Endpoint
from cutscore.models.model import DroppedError, FatalError, Prompt, RateLimitError, UnreachableError
from cutscore.models.transport_frames import Inbox, Outbox
from tests.support.project import wait_until
from tests.support.server import ModelServer, last_text, refusal

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")


@pytest.fixture
def children(monkeypatch):
    """Takes the child's route though openai is imported here, and lists the processes that were started."""
    started, popen = [], transport_process._popen

    def noting(*args):
        started.append(popen(*args))
        return started[-1]

    monkeypatch.setattr(transport_process, "is_wanted", lambda: True)
    monkeypatch.setattr(transport_process, "_popen", noting)
    return started


def endpoint_at(server, **address):
    server.reply = last_text
    return Endpoint("m", Address(url=server.url, **address), {}, 50)


async def say(endpoint, text):
    return (await endpoint.respond(Prompt([{"role": "user", "content": text}]))).text


def run(scenario, *endpoints):
    async def closing():
        try:
            async with asyncio.timeout(60):
                return await scenario()
        finally:
            for endpoint in endpoints:
                await endpoint.close()

    return asyncio.run(closing())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


async def silence(body):
    await asyncio.Event().wait()


@given(st.lists(st.lists(st.binary(max_size=30), min_size=1, max_size=3), max_size=3), st.integers(1, 99))
def test_notes_arrive_whole_and_in_order_however_the_pipe_cuts_them(turns, size):
    frames = []

    async def send():
        outbox = Outbox(frames.append)
        for turn in turns:
            for body in turn:
                outbox.send(0, body)
            await asyncio.sleep(0)

    asyncio.run(send())
    stream, inbox = b"".join(frames), Inbox()
    notes = [note for at in range(0, len(stream), size) for note in inbox.notes_completed_by(stream[at : at + size])]
    assert (notes, len(frames)) == ([(0, body) for turn in turns for body in turn], len(turns))


def test_one_child_serves_two_endpoints_and_each_answer_finds_its_request(children, server):
    transport_process.prestart("m")
    transport_process.prestart("m")
    texts = ["é" * 500_000, *map(str, range(99))]
    with ModelServer() as second:
        model, judge = endpoint_at(server, key="hush-one"), endpoint_at(second, key="hush-two")

        async def scenario():
            assert await asyncio.gather(*(say(model, text) for text in texts)) == texts
            await model.close()
            assert await say(judge, "still here") == "still here"

        run(scenario, model, judge)
    keys = [{headers["Authorization"] for headers in each.headers} for each in (server, second)]
    assert keys == [{"Bearer hush-one"}, {"Bearer hush-two"}]
    assert not [name for name in server.headers[0] if "stainless" in name.lower()]
    (child,) = children
    assert child.returncode is not None
    assert "hush" not in str(child.args)


def test_failures_keep_their_kind_and_a_time_out_closes_its_connection(children, server):
    with ModelServer() as gone:
        endpoint, unreachable = endpoint_at(server), endpoint_at(gone)

    async def scenario():
        with pytest.raises(UnreachableError):
            await say(unreachable, "")
        server.reply = lambda body: None
        with pytest.raises(DroppedError, match="dropped"):
            await say(endpoint, "")
        server.reply = lambda body: refusal(429, "slow down", headers={"Retry-After": "7"})
        with pytest.raises(RateLimitError) as limited:
            await say(endpoint, "")
        assert limited.value.retry_after == 7
        server.reply = silence
        request = asyncio.create_task(say(endpoint, ""))
        await until(lambda: server.in_flight)
        request.cancel()
        await until(lambda: not server.in_flight)
        server.reply = last_text
        assert await say(endpoint, "next") == "next"

    run(scenario, endpoint, unreachable)


def test_the_environment_is_that_of_the_first_request(children, server, monkeypatch):
    with ModelServer() as behind:
        # Without is_local's pattern, this loopback address counts as another machine's.
        endpoint = Endpoint("m", Address(url=behind.url.replace("http:", "HTTP:")), {}, 1)
        server.reply = last_text
        monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert run(lambda: say(endpoint, "4"), endpoint) == "4"
        assert (len(server.bodies), behind.bodies) == (1, [])


def test_its_death_is_fatal_to_requests_in_flight_and_after(children, server):
    endpoint = endpoint_at(server)
    server.reply = silence

    async def scenario():
        request = asyncio.create_task(say(endpoint, ""))
        await until(lambda: server.in_flight)
        children[0].kill()
        for attempt in (request, say(endpoint, "")):
            with pytest.raises(FatalError, match="the process that makes the requests ended with status"):
                await attempt

    run(scenario, endpoint)


def test_it_finds_its_parents_packages_and_says_why_it_did_not_start(children, server, tmp_path, monkeypatch):
    (tmp_path / "aiohttp.py").write_text("raise ImportError('the one on the path')")
    (tmp_path / "queue.py").write_text("raise ImportError('not the standard one')")
    monkeypatch.syspath_prepend(tmp_path)
    endpoint = endpoint_at(server)
    with pytest.raises(FatalError, match="did not start: ImportError: the one on the path"):
        run(lambda: say(endpoint, ""), endpoint)


def test_a_run_imports_no_http_library(project, workers):
    project.pytester.makeconftest("""
        import sys

        def pytest_terminal_summary():
            print("loaded:", sorted({"openai", "aiohttp", "httpx", "httpx2"}.intersection(sys.modules)))
    """)
    run = project.finish(project.start("-Werror", *workers, out="run"), "run")
    assert (run.code, run.echo["metrics"]["reward"]["value"]) == (0, 1)
    assert "loaded: []" in run.text
    assert "Warning" not in run.text


def test_a_fixture_that_patches_openai_is_obeyed(project, server):
    project.pytester.makeconftest("""
        import pytest

        @pytest.fixture(scope="session", autouse=True)
        def patched():
            import openai
            openai.AsyncOpenAI.user_agent = "patched"
    """)
    assert project.finish(project.start(out="run"), "run").code == 0
    assert {headers["User-Agent"] for headers in server.headers} == {"patched"}


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


@on_linux
def test_it_ignores_ctrl_c_and_ends_with_a_run_that_is_killed(project, server):
    async def after_the_signal(body):
        await until(lambda: signalled)
        return last_text(body) if len(server.bodies) == 1 else await silence(body)

    signalled, server.reply = False, after_the_signal
    process = project.start("--eval-concurrency=1", out="run")
    try:
        wait_until(lambda: server.in_flight)
        (child,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        os.kill(int(child), signal.SIGINT)
        signalled = True
        wait_until(lambda: len(server.bodies) == 2)
        assert is_running(child)
    finally:
        process.kill()
        process.communicate()
    wait_until(lambda: not is_running(child))


def test_an_unused_child_ends_with_its_parent(pytester):
    program = """
import atexit
atexit.register(lambda: print("ended:", child.process.returncode is not None))
from cutscore.models import transport_process
transport_process.prestart("m")
(child,) = transport_process._spare
"""
    result = pytester.run(sys.executable, "-Werror", "-c", program)
    assert (result.outlines, result.errlines) == (["ended: True"], [])
