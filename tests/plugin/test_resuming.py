"""Interruptions, kills, full disks and rival runs lose nothing."""

import asyncio
import os
import resource
import shlex
import shutil
import signal
from itertools import count
from pathlib import Path

import pytest

from tests.support.project import call_main, heed_interrupts, marked, number, wait_until, wrong_below
from tests.support.server import ModelServer, last_text, perfect_copy, refusal

ARGS = ("--eval-arg=count=40", "--eval-concurrency=4", "--eval-gate=echo.reward >= 0.5")


def start_stalled(project, server, *args):
    """A run with 12 responses in its journal and 4 requests in flight that are never answered."""

    arrivals = count()

    async def stall(body):
        if next(arrivals) >= 12:
            await asyncio.Event().wait()
        return wrong_below(3)(body)

    server.reply = stall
    process = project.start(*ARGS, *args, out="run", preexec_fn=heed_interrupts)
    wait_until(lambda: len(server.bodies) == 16 or process.poll() is not None)
    return process


def test_a_killed_run_repeats_only_what_was_in_flight(project, server, workers):
    process = start_stalled(project, server, *workers)
    os.killpg(process.pid, signal.SIGKILL)
    project.finish(process, "run")
    with (project.path / "run/responses.jsonl").open("a") as journal:
        journal.write('{"benchmark": "echo", "id": "n39", "rollo')
    report = project.command("report", "run")
    assert (report.code, report.summary["complete"]) == (1, False)

    server.reply = wrong_below(3)
    resumed = project.run(*ARGS, "--eval-resume", *workers, out="run")
    assert (resumed.code, len(server.bodies)) == (0, 44)
    assert resumed.summary == project.run(*ARGS).summary | {"reused": 12}


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
@pytest.mark.slow
def test_a_signal_stops_the_spending_and_prints_the_command_that_resumes(project, server, workers, send, number):
    process = start_stalled(project, server, *workers, "--junitxml=junit.xml")
    send(process.pid, number)
    run = project.finish(process, "run")
    assert run.code == 2, run.text
    assert (run.summary["complete"], run.summary["passed"], len(server.bodies)) == (False, False, 16)
    assert "the run was interrupted" in (project.path / "junit.xml").read_text()

    server.reply = wrong_below(3)
    command = shlex.split(run.text.partition("what is missing: ")[2].splitlines()[0])
    assert (command[0], call_main(pytest.main, command[1:])[0]) == ("pytest", 0)
    assert (run.summary["complete"], len(server.bodies)) == (True, 44)


@pytest.mark.slow
def test_no_request_starts_after_a_signal_in_the_first_moments(project, server):
    server.latency = 0.2
    process = project.start("--eval-arg=count=2000", "--eval-concurrency=8", out="run", preexec_fn=heed_interrupts)
    wait_until(lambda: len(server.bodies) > 8 or process.poll() is not None)
    process.send_signal(signal.SIGTERM)
    started = len(server.bodies)
    assert project.finish(process, "run").code == 2
    assert len(server.bodies) <= started + 16  # those on their way, and one round on a busy machine


@pytest.mark.slow
def test_a_second_run_on_one_folder_is_refused(project, server):
    process = start_stalled(project, server)
    journal = (project.path / "run/responses.jsonl").read_bytes()
    rival = project.run(*ARGS, "--eval-resume", out="run")
    process.kill()
    project.finish(process, "run")
    assert (rival.code, len(server.bodies)) == (4, 16)
    assert "another run is writing" in rival.text
    assert (project.path / "run/responses.jsonl").read_bytes() == journal


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_damages_nothing(project, server):
    server.reply = lambda body: "x" * 5000
    limit = (60_000, 60_000)  # writes past it fail as they do on a full disk
    process = project.start(*ARGS, out="run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    run = project.finish(process, "run")
    assert run.code == 1
    assert "cannot write to the run folder" in run.text
    assert "Traceback" not in run.text
    kept, asked = len((run.folder / "responses.jsonl").read_text().splitlines()), len(server.bodies)
    assert project.run(*ARGS, "--eval-resume", out="run").echo["scored"] == 40
    assert 0 < kept == 40 - (len(server.bodies) - asked)


def test_resume_starts_a_run_then_asks_only_for_what_failed_or_is_new(project, server):
    server.reply = lambda body: refusal(400, "no") if number(body) == 2 else last_text(body)
    assert project.run("--eval-resume", "--eval-examples=8", out="run").code == 1
    server.reply = last_text
    run = project.run("--eval-resume", out="run")
    assert (run.code, run.echo["scored"], sorted(map(number, server.bodies[8:]))) == (0, 10, [2, 8, 9])


def test_resume_takes_the_recorded_seed(project, server):
    project.write(marked("cutscore('verbatim-copy', num_samples=5)"))
    server.reply = perfect_copy
    first = project.run(out="run").summary
    assert (project.run("--eval-resume", out="run").summary, len(server.bodies)) == (first | {"reused": 5}, 5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--eval-model=other", "the model is 'other' here and 'm' there"),
        ("--eval-temperature=1", "the sampling setting temperature"),
        ("--eval-arg=offset=1", "echo's argument offset"),
        ("--eval-examples=5", "would leave out 5"),
        ("-kn3", "would leave out 9"),
    ],
)
def test_resume_refuses_other_settings(project, server, change, message):
    before = project.run(out="run").summary
    run = project.run("--eval-resume", change, out="run")
    assert (run.code, run.summary, len(server.bodies)) == (4, before, 10)
    assert message in run.text


def test_resume_refuses_another_prompt(project):
    project.run(out="run")
    file = project.path / "test_echo.py"
    file.write_text(file.read_text().replace('"system"', '"developer"'))
    run = project.run("--eval-resume", out="run")
    assert run.code == 4
    assert "the prompt of 10 examples" in run.text


@pytest.fixture
def moved():
    with ModelServer() as other:
        other.reply = wrong_below(10)
        yield other


@pytest.mark.parametrize("examples", [5, 10])
def test_a_finished_run_is_not_resumed_at_another_address(project, moved, examples):
    before = project.run("--eval-examples=5", out="run").summary
    run = project.run("--eval-resume", f"--eval-examples={examples}", *moved.options, out="run")
    assert (run.code, run.summary, moved.bodies) == (4, before, [])
    assert "--eval-responses" in run.text


def test_nor_is_an_unfinished_one(project, server, moved):
    server.reply = lambda body: refusal(400, "no") if number(body) == 2 else last_text(body)
    project.run(out="run")
    assert (project.run("--eval-resume", *moved.options, out="run").code, moved.bodies) == (4, [])


def test_one_that_has_no_response_yet_may_move(project, server, moved):
    server.reply = lambda body: refusal(404, "no such route")
    project.run(out="run")
    assert project.run("--eval-resume", *moved.options, out="run").echo["scored"] == 10


@pytest.mark.parametrize("option", ["--eval-gate=echo.reward >= 0.5", "--eval-baseline=base", "--eval-case-min=1"])
def test_a_run_that_failed_fails_again_when_it_is_resumed_without_the_flag(project, server, option):
    project.run(out="base")
    server.reply = wrong_below(10)
    assert project.run(option, out="run").code == 1
    shutil.rmtree(project.path / "base")
    assert [project.run("--eval-resume", out="run").code for _ in range(2)] == [1, 1]


def test_flags_replace_only_the_flags_gates_and_an_ini_only_the_inis(project):
    def gates(*args):
        return [text.removeprefix("echo.reward >= ") for text in project.run("--eval-resume", *args, out="run").gates]

    project.ini("eval_gate = echo.reward >= 0.1")
    assert gates("--eval-gate=echo.reward >= 0.2") == ["0.1", "0.2"]
    project.ini()
    assert gates("--eval-gate=echo.reward >= 0.3") == ["0.1", "0.3"]
    project.ini("eval_gate = echo.reward >= 0.4")
    assert gates() == ["0.4", "0.3"]


def test_shards_from_two_addresses_merge(project, moved):
    shards = [project.run("--eval-shard=1/2"), project.run("--eval-shard=2/2", *moved.options)]
    assert project.command("merge", *(shard.folder for shard in shards)).code == 0


def keep_as_baseline(folder):
    for file in folder.iterdir():
        if file.name not in ("run.json", "results.jsonl"):
            file.unlink()


def test_resuming_a_folder_without_its_journal_keeps_its_responses(project, server, workers):
    server.reply = wrong_below(3)
    before = project.run("--eval-examples=8", out="base").results
    keep_as_baseline(project.path / "base")
    server.reply = last_text
    run = project.run("--eval-resume", *workers, out="base")
    assert (run.results[:8], run.summary["reused"], len(server.bodies)) == (before, 8, 10)


def test_a_resumed_run_that_ends_early_keeps_the_earlier_results_and_is_not_judged_on_them(project, server):
    server.reply = wrong_below(1)
    project.run(out="run")
    run = project.run("--eval-resume", "-x", "--eval-case-min=1", "--eval-gate=echo.reward >= 0.5", out="run")
    assert (len(run.results), run.echo["scored"], run.summary["gates"][0]["passed"]) == (10, 1, False)
    assert project.command("report", "run").code == 1


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_folder_without_its_last_line_ends_loses_nothing(project, server, ending):
    before = project.run(out="base").results
    for file in (project.path / "base").glob("*.json*"):
        file.write_bytes(file.read_bytes().rstrip().replace(b"\n", ending))
    assert project.run("--eval-baseline=base").echo["delta"]["metrics"]["reward"]["n"] == 10
    run = project.run("--eval-resume", "--eval-rollouts=2", out="base")
    assert ([line["response"] for line in run.results[::2]], len(server.bodies)) == ([str(n) for n in range(10)], 30)
    assert project.run("--eval-responses=base", model=False).results == before


def test_no_file_is_replaced_or_removed_while_it_is_open(project, monkeypatch):
    """Windows refuses both."""

    def refusing(operation):
        def call(*paths, **options):
            held = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
            assert not held & {os.path.realpath(path) for path in paths if not str(path).endswith(".lock")}
            return operation(*paths, **options)

        return call

    monkeypatch.setattr(os, "replace", refusing(os.replace))
    monkeypatch.setattr(os, "unlink", refusing(os.unlink))
    project.run(out="base")
    assert [project.run("--eval-resume", "--eval-baseline=base", out="run").code for _ in range(2)] == [0, 0]
