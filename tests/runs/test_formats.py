"""Run folders written by released versions. They are never regenerated: a new format adds a folder."""

import json
from pathlib import Path

import pytest

FOLDERS = sorted((Path(__file__).parent / "formats").iterdir())


def values(summary):
    return {
        (name, where, metric): (estimate["value"], estimate["n"])
        for name, benchmark in summary["benchmarks"].items()
        for where, metrics in {"all": benchmark["metrics"], **benchmark["slices"]}.items()
        for metric, estimate in metrics.items()
    }


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_opens_whole(project, folder):
    own = json.loads((folder / "summary.json").read_text())
    gates = [f"--eval-gate={gate['gate']}" for gate in own["gates"]]
    again = project.command("report", folder, "--eval-max-errors=1", *gates)
    assert again.code == 0
    assert values(again.summary).items() >= values(own).items()  # figures may be added, and none may move
    assert again.summary["usage"].items() >= own["usage"].items()
    assert [gate["value"] for gate in again.summary["gates"]] == [gate["value"] for gate in own["gates"]]
    assert "data:image/jpeg" in (again.folder / "report.html").read_text()


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_serves_as_a_baseline_and_as_saved_responses(project, folder):
    options = [f"--eval-responses={folder}", f"--eval-baseline={folder}", "--eval-max-errors=1", "-n3", "-r2"]
    run = project.command("run", "verbatim-copy", "-a", '{"content_type": "words", "target_length": 30}', *options)
    assert run.code == 0
    assert run.summary["benchmarks"]["verbatim-copy"]["delta"]["metrics"]["reward"]["value"] == 0


def test_a_later_format_is_refused_by_name(project):
    (project.path / "later").mkdir()
    (project.path / "later/run.json").write_text('{"format": 99}')
    run = project.command("report", "later")
    assert run.code == 4
    assert "has format 99" in run.text
