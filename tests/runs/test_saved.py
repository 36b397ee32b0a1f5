"""--eval-responses."""

import json

import pytest

from tests.support.project import marked, wrong_below
from tests.support.server import perfect_copy

LINES = [{"id": f"n{number}", "response": str(number) if number else "wrong é"} for number in range(10)]
CLEAN = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in LINES)


def score(project, content, *args):
    (project.path / "saved.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
    return project.run("--eval-responses=saved.jsonl", *args, model=False)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n \n").rstrip(),
        CLEAN.replace('"id"', '"ID"').replace('"response"', '" Response"'),
        CLEAN.replace("{", '{"error": "", "rollout": null, "benchmark": "echo", "extra": 1, '),
        CLEAN.replace("{", '{"error": false, '),
        CLEAN.replace("{", '{"error": NaN, '),
        CLEAN.replace("{", '{"call": "c-17", '),
        CLEAN.replace("{", '{"outcome": "resolved", '),
        CLEAN.replace("{", '{"context": "A passage.", '),
        "".join(reversed(CLEAN.splitlines(keepends=True))),
    ],
    ids=["clean", "Windows", "blanks", "key case", "empty", "false", "pandas", "call", "outcome", "text", "reversed"],
)
def test_a_file_as_people_save_it(project, content):
    run = score(project, content)
    assert (run.code, [line["response"] for line in run.results]) == (0, [line["response"] for line in LINES])


def test_optional_fields_and_missing_responses(project, workers):
    lines = [
        {"id": "n0", "response": None, "finish_reason": "length", "usage": {"completion_tokens": 9}},
        {"id": "n1", "error": "it broke"},
        {"id": "n2", "response": None},
        {"id": "n4", "response": "4", "finish_reason": "abort"},
        {"id": "n9", "response": "past --eval-examples, but an id of the benchmark"},
    ]
    run = score(project, "\n".join(map(json.dumps, lines)), "--eval-examples=5", *workers)
    assert [line["error"] for line in run.results] == [
        None,
        "it broke",
        "the saved response is null",
        "there is no saved response for this case",
        "the saved response cannot be scored: the finish reason is abort, so the server broke off",
    ]
    assert (run.code, run.echo["truncated"], run.summary["usage"]["completion_tokens"]) == (1, 1, 9)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + '{"id": "n33", "response": ""}', "line 11: echo has no example 'n33'. Did you mean 'n3'?"),
        (CLEAN + '{"id": "n3", "response": ""}', "line 11: the id 'n3' repeats line 4"),
        (CLEAN + '{"id": "n3", "resp', "line 11 is not one JSON object"),
        ('{"id": "n3", "output": "3"}', 'line 1 needs an "id", and a "response"'),
        ('{"id": "n3", "response": ["3"]}', "line 1: response: Input should be a valid string"),
        ('{"id": "n3", "response": "3", "same_texts": 3}', "line 1: same_texts must be"),
        (json.dumps(LINES), "must be JSON Lines"),
        (CLEAN.encode("cp1252"), "line 1 is not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1 is not UTF-8"),
        ("", "holds no responses for echo"),
        (b"x" * (17 << 20), "past the limit of 16 MiB"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_file_is_a_usage_error(project, content, message):
    run = score(project, content)
    assert run.code == 4
    assert message in run.text


def test_a_file_past_the_limit_is_refused_unread(project):
    with (project.path / "huge.jsonl").open("wb") as file:
        file.truncate(2**30 + 1)
    assert "limit of 1 GiB" in project.run("--eval-responses=huge.jsonl", model=False).text


def test_an_id_of_two_benchmarks_needs_its_benchmark(project):
    project.write(marked("cutscore(Echo)", "cutscore(Echo, name='other')"))
    assert "both have an example 'n0'" in score(project, CLEAN).text


def test_a_file_needs_its_seed_given(project):
    project.write(marked("cutscore('verbatim-copy')"))
    assert "would draw a new seed" in score(project, CLEAN).text


def test_a_run_folder_is_scored_again_with_its_seed_and_no_request(project, server):
    project.write(marked("cutscore('verbatim-copy', num_samples=5)"))
    server.reply = perfect_copy
    first = project.run(out="first")
    assert project.run("--eval-responses=first", model=False).summary == first.summary | {"reused": 5}
    assert len(server.bodies) == 5


def test_a_run_folder_of_other_examples_is_refused_and_unused_rollouts_are_named(project, server):
    server.reply = wrong_below(2)
    project.run("--eval-rollouts=2", out="first")
    assert "answer other examples" in project.run("--eval-responses=first", "--eval-arg=offset=1", model=False).text
    assert "--eval-rollouts=2" in project.run("--eval-responses=first", model=False).summary["warnings"][0]
