"""Run folders written by released versions. They are never regenerated: a new format adds a folder."""

import json
from pathlib import Path

import pytest

from cutscore.runs.records import result_line
from cutscore.runs.run import Run

FORMATS = Path(__file__).parent / "formats"
FOLDERS = [folder for folder in sorted(FORMATS.iterdir()) if folder.name.isdigit()]


def assert_holds(now, then, where="summary"):
    """Keys may be added, and nothing that was there may move."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key], f"{where}.{key}")
    else:
        assert now == (pytest.approx(then, abs=1e-12) if isinstance(then, float) else then), where


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_opens_whole(project, folder):
    own = json.loads((folder / "summary.json").read_text())
    gates = [f"--eval-gate={gate['gate']}" for gate in own["gates"]]
    again = project.command("report", folder, "--eval-max-errors=1", *gates)
    assert again.code == 0
    verdicts = [{key: gate[key] for key in ("gate", "value", "passed")} for gate in own.pop("gates")]
    assert_holds(dict(enumerate(again.summary["gates"])), dict(enumerate(verdicts)))
    assert_holds(again.summary, own)
    assert "data:image/jpeg" in (again.folder / "report.html").read_text()


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_serves_as_a_baseline_and_as_saved_responses(project, folder):
    options = [
        f"--eval-responses={folder}",
        f"--eval-baseline={folder}",
        "--eval-max-errors=1",
        "-n3",
        "-r2",
        "--eval-partial",
    ]
    run = project.command("run", "verbatim-copy", "-a", '{"content_type": "words", "target_length": 30}', *options)
    assert run.code == 0
    assert run.summary["benchmarks"]["verbatim-copy"]["delta"]["metrics"]["reward"]["value"] == 0


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_every_field_of_its_results_is_read(folder):
    run = Run.open(folder)
    lines = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
    assert len(run.results) == len(lines)
    for line, (key, result) in zip(lines, run.results.items(), strict=True):
        assert_holds(json.loads(result_line(result, run.transcript(key))), line, str(key))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_as_a_baseline_it_catches_a_worse_model(project, server, folder):
    server.reply = lambda body: "<answer>no</answer>"
    gate = "verbatim-copy.reward.delta >= -0.1"
    options = [*server.options, f"--eval-baseline={folder}", "--eval-max-errors=1", f"--eval-gate={gate}", "-n3"]
    options.append("--eval-partial")
    run = project.command("run", "verbatim-copy", "-a", '{"content_type": "words", "target_length": 30}', *options)
    assert (run.code, run.gates[gate]["value"]) == (1, pytest.approx(-5 / 6))


def test_a_later_format_is_refused_by_name(project):
    (project.path / "later").mkdir()
    (project.path / "later/run.json").write_text('{"format": 99}')
    run = project.command("report", "later")
    assert run.code == 4
    assert "has format 99" in run.text
