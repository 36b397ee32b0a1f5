"""Seeded stories of runs on one folder, each struck by a mishap, against two invariants.

Exit 0 means that the gate was judged and holds for this model, or that the verdict's line says what was reused or
allowed. And no response that arrived is lost. CUTSCORE_STORIES asks for more stories.
"""

import asyncio
import json
import os
import random
import signal
from collections import Counter

import pytest
from aiohttp import web

from tests.support.project import marked, wait_until
from tests.support.server import completion, last_text, refusal, tool_call

CASES, CONCURRENCY = 24, 3
SEEDS = range(int(os.environ.get("CUTSCORE_STORIES", 8)))  # the first four are one of each kind of story
BENCHMARK = """
import dataclasses, os


class Story(Echo):
    def examples(self):
        return [dataclasses.replace(example, criteria=CRITERIA) for example in super().examples()]

    def score_response(self, example, response):
        if os.environ.get("BREAKS") == example.id:
            raise RuntimeError("the scorer broke")
        if os.environ.get("CRASHES") == example.id:
            os._exit(1)
        judged = all(judgement.passed for judgement in response.judgements.values())
        return cutscore.Score(reward=float(judged and response.text == example.target), answer=response.text)
"""
TURNS = """
    def next_messages(self, example, messages, rollout):
        if messages[-1].get("tool_calls"):
            return [{"role": "tool", "tool_call_id": "call", "content": example.target}]
"""
FAULTS = [
    lambda: None,
    lambda: refusal(500, "down"),
    lambda: refusal(429, "slow down", headers={"Retry-After": "0"}),
    lambda: refusal(400, "no"),
    lambda: web.Response(text="<html>"),
]


class Story:
    def __init__(self, project, server, monkeypatch, seed):
        self.project, self.server, self.monkeypatch, self.random = project, server, monkeypatch, random.Random(seed)
        self.judged, self.turns = seed % 2, seed // 2 % 2
        self.wrong = set(self.random.sample(range(CASES), self.random.choice([2, 6, 7, 7, 12])))
        self.answered, self.excused = Counter(), 0
        self.fault_rate, self.stalls_at = 0, None
        criteria = {"kind": "Is it kind?"} if self.judged else {}
        project.write(f"CRITERIA = {criteria}\n{BENCHMARK}{TURNS * self.turns}" + marked("cutscore(Story)"))
        server.reply = self.reply
        self.args = [f"--eval-arg=count={CASES}", f"--eval-concurrency={CONCURRENCY}", "--eval-retries=0"]
        self.args += ["--eval-gate=echo.reward >= 0.75", "--eval-price=200,0", "--eval-timeout=20"]
        self.args += ["--eval-judge=j", "--eval-judge-price=200,0"] * self.judged

    async def reply(self, body):
        if self.stalls_at is not None and self.answered.total() >= self.stalls_at:
            await asyncio.Event().wait()
        if self.random.random() < self.fault_rate:
            return self.random.choice(FAULTS)()
        self.answered[json.dumps(body)] += 1
        if body["model"] == "j":
            return '{"reason": "It is.", "verdict": "yes"}'
        if self.turns and body["messages"][-1]["role"] == "user":
            return completion(None, finish_reason="tool_calls", tool_calls=[tool_call("look", {})])
        return "no" if int(last_text(body)) in self.wrong else last_text(body)

    def run(self, *args):
        run = self.project.run(*self.args, "--eval-resume", *args, out="run")
        assert run.code in (0, 1, 2, 4), run.text
        assert "Traceback" not in run.text or "the scorer broke" in run.text
        if run.code == 0:
            assert len(self.wrong) <= CASES / 4, run.text
            assert (run.summary["passed"], run.summary["gates"][0]["passed"]) == (True, True)
            assert run.echo["scored"] + run.summary["tolerated"] == CASES or run.summary["stopped_early"]
            assert ("reused" in run.verdict) == bool(run.summary["reused"])
            assert ("failed request" in run.verdict) == bool(run.summary["tolerated"])
        return run

    def meet_faults(self):
        self.fault_rate = 0.15
        self.run(f"--eval-max-errors={self.random.choice([0, 3, CASES])}", *self.random.choice([(), (), ["-n2"]]))
        self.fault_rate = 0

    def stop_at_a_failure(self):
        self.run("-x", "--eval-case-min=1")

    def deselect(self):
        assert self.run("-k", "not n1").code != 0

    def reach_the_cap(self):
        self.run(f"--eval-max-cost={self.random.randint(1, CASES)}")

    def stop_early(self):
        self.run("--eval-stop-early", "--eval-stop-risk=0.0001", "--eval-stop-seed=1")

    def break_the_scorer(self):
        self._with_variable("BREAKS")

    def lose_a_worker(self):
        self._with_variable("CRASHES", "-n2", f"--max-worker-restart={self.random.choice([0, 2])}")

    def be_killed(self):
        self.stalls_at = self.answered.total() + self.random.randint(0, CASES)
        process = self.project.start(*self.args, "--eval-resume", out="run")
        wait_until(lambda: process.poll() is not None or (self.server.in_flight and self._is_stalled()))
        if process.poll() is None:
            os.killpg(process.pid, self.random.choice([signal.SIGKILL, signal.SIGTERM]))
            self.excused += CONCURRENCY * (1 + self.judged)  # answers that were on their way
        self.project.finish(process, "run")
        wait_until(lambda: not self.server.in_flight)
        self.stalls_at = None

    def tear_a_last_line(self):
        for file in sorted(self.project.path.glob("run/*.jsonl")):
            if self.random.random() < 0.5 and (content := file.read_bytes()).endswith(b"\n"):
                file.write_bytes(self.random.choice([content[:-1], content + b'{"benchmark": "ec']))

    def _is_stalled(self):
        return self.answered.total() >= self.stalls_at

    def _with_variable(self, name, *args):
        with self.monkeypatch.context() as patch:
            patch.setenv(name, f"n{self.random.randrange(CASES)}")
            assert self.run(*args).code != 0


MISHAPS = [
    Story.meet_faults,
    Story.meet_faults,
    Story.stop_at_a_failure,
    Story.deselect,
    Story.reach_the_cap,
    Story.stop_early,
    Story.break_the_scorer,
    Story.lose_a_worker,
    Story.be_killed,
    Story.tear_a_last_line,
]


@pytest.mark.parametrize("seed", [seed if seed < 4 else pytest.param(seed, marks=pytest.mark.slow) for seed in SEEDS])
@pytest.mark.slow
def test_no_story_is_green_by_accident_or_loses_a_response(project, server, monkeypatch, seed):
    story = Story(project, server, monkeypatch, seed)
    mishaps = story.random.sample(MISHAPS, 4)
    for mishap in mishaps:
        print(mishap.__name__)
        mishap(story)
    # A resumed run keeps its minimum for each case, which would hide what the gate says.
    last = story.run(*["--eval-case-min=0"] * (Story.stop_at_a_failure in mishaps))
    assert (last.code, last.summary["complete"]) == (int(len(story.wrong) > CASES / 4), True), last.text
    assert [line["reward"] for line in last.results] == [float(n not in story.wrong) for n in range(CASES)]
    assert len(story.answered) == CASES * (1 + story.turns + story.judged)
    assert story.answered.total() - len(story.answered) <= story.excused
