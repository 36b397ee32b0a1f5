"""Whole runs on a real model. CUTSCORE_TEST_MODEL names it, as the SPEC of `local:SPEC`."""

import json
import os
import signal
import subprocess
import sys

import openai
import pytest

from cutscore.models.embedded.server import serve
from tests.models.test_embedded_server import ask, model_processes, wait_for
from tests.support.project import heed_interrupts

SPEC = os.environ.get("CUTSCORE_TEST_MODEL")
pytestmark = pytest.mark.skipif(not SPEC, reason="CUTSCORE_TEST_MODEL names no model, such as SmolLM2-135M-Instruct")


@pytest.fixture
def start_run(tmp_path):
    """Starts pytest on short texts, and gives its process and the id of its one model process."""
    runs = []

    def start(*options):
        command = [sys.executable, "-m", "pytest", "--pyargs", "cutscore.benchmarks.verbatim_copy", "-n", "2"]
        arguments = [f"--eval-arg={pair}" for pair in ("content_type=words", "target_length=60", "seed=0")]
        run = subprocess.Popen(
            [*command, f"--eval-model=local:{SPEC}", "--eval-out=run", *arguments, *options],
            cwd=tmp_path,
            preexec_fn=heed_interrupts,
        )
        runs.append(run)
        wait_for(lambda: model_processes(run.pid) or run.poll() is not None)
        (model,) = model_processes(run.pid)
        return run, model

    yield start
    for run in runs:
        run.kill()
        run.wait()


def test_a_run_scores_real_copies_and_stops_the_model(start_run, tmp_path):
    run, model = start_run("--eval-examples=6", "--eval-gate=verbatim-copy.reward >= 0.5")
    assert run.wait() == 0
    assert model not in model_processes()
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["complete"], summary["passed"]) == (True, True)
    assert summary["benchmarks"]["verbatim-copy"]["scored"] == 6
    served = json.loads((tmp_path / "run/results.jsonl").read_text().splitlines()[0])["served_model"]
    assert not served.startswith("/")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_the_model_ends_with_a_run_that_is_stopped(start_run, tmp_path, ending):
    run, model = start_run()
    wait_for(lambda: any(b"<answer>" in path.read_bytes() for path in tmp_path.glob("run/*.jsonl")))
    run.send_signal(ending)
    assert run.wait() == (-ending if ending == signal.SIGKILL else pytest.ExitCode.INTERRUPTED)
    wait_for(lambda: model not in model_processes())


def test_the_model_answers_only_with_the_key():
    with serve(SPEC) as local:
        assert "Paris" in ask(local, "What is the capital of France?", max_tokens=20).choices[0].message.content
        with pytest.raises(openai.AuthenticationError):
            ask(local, key="wrong")
