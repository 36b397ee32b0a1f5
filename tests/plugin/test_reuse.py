"""Responses that need no request: a column, an earlier run after edits, and the refresh of a baseline."""

import pytest

from tests.support.project import marked
from tests.support.server import ModelServer, last_text

REFRESH = "--eval-responses=base"


def write_table(project, rows, **arguments):
    (project.path / "echo.csv").write_text(
        "\n".join(["id,prompt,target,note", *(",".join(map(str, row)) for row in rows)])
    )
    project.write(marked(f"cutscore('echo.csv', **{arguments!r})"))


def rows(count=50):
    return [[f"r{n}", n, n, "plain"] for n in range(count)]


def edited():
    """Ten new rows, a new label, and two rows gone."""
    table = rows(60)[2:]
    table[0][2] = "fixed"
    return table


@pytest.fixture
def base(project, server):
    write_table(project, rows())
    folder = project.run(out="base").folder
    (folder / "responses.jsonl").unlink()
    server.bodies.clear()
    return folder


def by_id(run):
    return {line["id"]: line for line in run.results}


def test_an_edited_table_still_gates_and_its_baseline_is_refreshed_for_ten_requests(project, server, base):
    write_table(project, edited())
    gated = project.run("--eval-baseline=base")
    assert (gated.code, gated.echo["pairing"]) == (
        0,
        {"paired": 47, "new": 10, "changed": 1, "removed": 2, "edited": 0},
    )
    part = project.run("--eval-baseline=base", "--eval-examples=30", "--eval-min-paired=0.5")
    assert part.echo["pairing"]["removed"] == 2
    server.bodies.clear()
    project.ini("eval_baseline = base", "eval_gate = echo.reward.no_drop")
    fresh = project.run(REFRESH)
    assert (fresh.code, fresh.summary["reused"], sorted(map(last_text, server.bodies))) == (
        0,
        48,
        [*map(str, range(50, 60))],
    )
    assert (by_id(fresh)["r2"]["reward"], fresh.summary["baseline"]) == (0, None)
    assert "48 responses reused" in fresh.verdict
    assert project.run(f"--eval-baseline={fresh.folder}").echo["pairing"]["paired"] == 58


def test_saved_responses_meet_todays_targets_and_never_another_input(project, server, base, workers):
    table = edited()
    table[1][1] = "reworded"
    write_table(project, table)
    run = project.run(REFRESH, *workers, model=False)
    lines = by_id(run)
    assert (run.code, run.echo["scored"], lines["r2"]["reward"], server.bodies) == (1, 47, 0, [])
    assert "input has changed" in lines["r3"]["error"]
    assert "no saved response" in lines["r55"]["error"]
    project.run(REFRESH)
    assert "reworded" in map(last_text, server.bodies)


@pytest.mark.parametrize(
    "option", ["--eval-model=other", "--eval-temperature=1", "--eval-baseline=base", "--eval-arg=system_prompt=Hi"]
)
def test_a_refresh_is_no_cache_for_another_model(project, server, base, option):
    assert (project.run(REFRESH, option).code, server.bodies) == (4, [])


def test_nor_for_another_address(project, base):
    write_table(project, edited())
    with ModelServer() as moved:
        assert (project.run(REFRESH, *moved.options).code, moved.bodies) == (4, [])


def test_a_function_gets_the_row_and_is_asked_again_where_it_changed(project, workers):
    answer = "inputs['prompt'] * (inputs['note'] == 'plain' and 'target' not in inputs)"
    project.pytester.makepyfile(app=f"def respond(messages, inputs):\n    return {answer}")
    write_table(project, table := rows(5))
    options = ("--eval-model=python:app:respond", *workers)
    assert project.run(*options, out="base", model=False).echo["metrics"]["reward"]["value"] == 1
    table[0][3] = "other"
    write_table(project, table)
    fresh = project.run(REFRESH, *options, model=False)
    assert (fresh.summary["reused"], by_id(fresh)["r0"]["reward"]) == (4, 0)
    assert project.run(REFRESH, model=False).echo["errors"] == 1
    assert project.run(*options, "--eval-resume", out="base", model=False).code == 4


def test_a_column_is_read_afresh_in_every_run(project, workers):
    lines = ['{"prompt": "a", "target": "1", "logged": "1"}', '{"prompt": "b", "target": "2", "logged": ""}']
    (file := project.path / "echo.jsonl").write_text(
        "\n".join([*lines, '{"prompt": "c", "target": "3", "logged": null}'])
    )
    project.write(marked("cutscore('echo.jsonl')"))
    options = ("--eval-model=column:logged", "--eval-resume", *workers)
    run = project.run(*options, out="run", model=False)
    assert {line["target"]: line["reward"] for line in run.results} == {"1": 1, "2": 0, "3": None}
    file.write_text(file.read_text().replace('"logged": "1"', '"logged": "9"').replace("null", '"3"'))
    run = project.run(*options, out="run", model=False)
    assert ({line["target"]: line["reward"] for line in run.results}, run.summary["reused"]) == (
        {"1": 0, "2": 0, "3": 1},
        0,
    )


@pytest.mark.parametrize(
    "options",
    [["--eval-model=column:target"], ["--eval-model=column:none"], ["--eval-model=column:note", "--eval-rollouts=2"]],
)
def test_a_column_that_cannot_be_the_model_is_refused(project, options):
    write_table(project, rows(3))
    assert project.run(*options, model=False).code == 4


def test_only_one_example_runs_and_is_printed_with_no_verdict(project, server, workers):
    project.write(marked("cutscore(Echo)") + "\ndef test_unit(): assert False")
    project.ini("eval_gate = echo.reward >= 0.9", "eval_examples = 2")
    server.reply = lambda body: "a poor answer"
    run = project.run("--eval-only=n7", "--eval-only=n3", *workers)
    assert (run.code, run.summary["passed"], run.gates, sorted(map(last_text, server.bodies))) == (
        0,
        None,
        {},
        ["3", "7"],
    )
    assert run.text.count("a poor answer") >= 2


@pytest.mark.parametrize("option", ["--eval-only=n77", "--eval-gate=echo.reward >= 1", "--eval-baseline=base"])
def test_only_refuses_an_unknown_id_and_a_verdict(project, server, option):
    run = project.run("--eval-only=n7", option)
    assert (run.code, server.bodies) == (4, [])
    assert "--eval-only" in run.text


@pytest.mark.parametrize("arguments", [{"system_prompt": "Be wrong."}, {"template": "Say {{ prompt }}"}], ids=str)
def test_no_response_is_scored_for_a_prompt_that_it_did_not_answer(project, base, arguments):
    write_table(project, rows(), **arguments)
    run = project.run(REFRESH, model=False)
    assert (run.code, "the prompt of 50 examples" in run.text) == (4, True)


@pytest.mark.parametrize("file", ["responses.jsonl", "results.jsonl"])
def test_nor_by_naming_a_file_of_the_run_folder(project, file):
    project.run(out="first")
    run = project.run(f"--eval-responses=first/{file}", "--eval-arg=wording=Count.", model=False)
    assert (run.code, f"--eval-responses={project.path / 'first'}" in run.text) == (4, True)
