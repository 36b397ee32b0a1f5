"""cutscore run, list and export."""

import json

import pytest

import cutscore
from tests.support.server import perfect_copy


@pytest.mark.parametrize(
    ("words", "args", "requests"),
    [
        ("fox -m gpt-4.1-mini -n 20 -r 1 -a", {"examples_per_subtask": 10, "source": "sample"}, 90),
        ("-s verbatim_copy -m gpt-5-mini --env-args", {"mean_fragment_length": 20}, 100),
        ("finalyser-env-market-mood -m gpt-4.1-mini -n 20 -r 3 -t 1024 -T 0.7 -a", {"source": "sample"}, 60),
        ("mnist-adversarial -m gpt-4.1-mini -n 20 -r 3 -t 1024 -T 0.7 -a", {"size": 30, "source": "sample"}, 60),
    ],
    ids=["fox", "verbatim-copy", "market-mood", "mnist-adversarial"],
)
@pytest.mark.slow
def test_the_commands_that_users_of_vf_eval_know(project, server, monkeypatch, words, args, requests):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.reply = lambda body: "no idea"
    run = project.command("run", *words.split(), json.dumps(args))
    assert (run.code, len(server.bodies)) == (0, requests), run.text


def test_long_forms_the_ini_and_pytest_arguments(project, server, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "own-key")
    server.reply = perfect_copy
    project.ini("eval_gate = verbatim_copy.reward >= 1")
    options = {
        "--model": "llama3:8b",
        "--api-base-url": server.url,
        "--api-key-var": "OWN_KEY",
        "--num-examples": 2,
        "--rollouts-per-example": 2,
        "--max-concurrent": 1,
        "--max-tokens": 50,
        "--temperature": 0.5,
        "--sampling-args": '{"extra_body": {"top_k": 2}}',
        "--header": "X-Team: a",
    }
    words = [word for pair in options.items() for word in pair]
    run = project.command("run", "verbatim-copy", *words, "--save-results", "--", "-n", "2")
    assert (run.code, len(server.bodies), server.most_in_flight, len(run.gates)) == (0, 4, 1, 1)
    assert {"model": "llama3:8b", "max_tokens": 50, "temperature": 0.5, "top_k": 2}.items() <= server.bodies[0].items()
    assert (server.headers[0]["Authorization"], server.headers[0]["X-Team"]) == ("Bearer own-key", "a")
    assert "2 workers" in run.text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "verbatim-cpy", "-m", "python:a:b"], "Did you mean 'verbatim-copy'?"),
        (["run", "verbatim-copy"], "give a model"),
        (["run", "verbatim-copy", "-a", "{seed: 1}"], "-a: not valid JSON"),
        (["run", "verbatim-copy", "--nope"], "unrecognized argument: --nope"),
        (["export", "verbatim-copy"], "would draw a new seed"),
        (["list", "fix"], "Did you mean 'fox'?"),
        (["report", "nowhere"], "not a run folder"),
    ],
)
def test_bad_usage_exits_4(project, words, message):
    run = project.command(*words)
    assert (run.code, run.text.count(message)) == (4, 1)
    assert "Traceback" not in run.text


def test_list_shows_arguments_tags_and_metrics(project):
    text = project.command("list").text
    for expected in ["fox", "market-mood", "mnist-adversarial", "num_samples=100", "content_type", "exact_match"]:
        assert expected in text


def test_exported_examples_can_be_answered_elsewhere_and_scored_as_load_scores_them(project):
    args = '{"seed": 5, "num_samples": 4}'
    lines = [json.loads(line) for line in project.command("export", "verbatim-copy", "-a", args).text.splitlines()]
    assert [list(line) for line in lines] == [["id", "messages", "target", "tags"]] * 4
    texts = [perfect_copy(line).replace("a", "a" * (1 + place % 2), 3) for place, line in enumerate(lines)]
    saved = (json.dumps({"id": line["id"], "response": text}) for line, text in zip(lines, texts, strict=True))
    (project.path / "saved.jsonl").write_text("\n".join(saved))
    run = project.command("run", "verbatim-copy", "-a", args, "--eval-responses", "saved.jsonl")
    benchmark = cutscore.load("verbatim-copy", **json.loads(args))
    rewards = [benchmark.score(example, text).reward for example, text in zip(benchmark.examples(), texts, strict=True)]
    assert [line["reward"] for line in run.results] == rewards == [1, 0, 1, 0]


@pytest.mark.slow
def test_another_package_registers_a_benchmark(project, server):
    (info := project.path / "other-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other\nVersion: 1.0")
    (info / "entry_points.txt").write_text("[cutscore.benchmarks]\necho = test_echo:Echo")
    assert "Say the number again." in project.command("list", process=True).text
    assert project.command("run", "echo", *server.options, process=True).echo["scored"] == 10


@pytest.fixture
def evals(project):
    folder = project.pytester.mkdir("evals")
    (folder / "t.csv").write_text("prompt,target\n1,1\n2,3\n")
    (folder / "pytest.ini").write_text("[pytest]\npython_functions = check_*\neval_gate = t.reward >= 0.9")
    project.pytester.makepyfile(app="def respond(messages): return messages[-1]['content']")


@pytest.mark.parametrize("own_ini", [None, "[tool.pytest.ini_options]\nminversion = '8'"])
def test_the_ini_beside_a_data_file_is_read(project, evals, own_ini):
    if own_ini:
        project.pytester.makepyprojecttoml(own_ini)
    run = project.command("run", "evals/t.csv", "-m", "python:app:respond")
    assert (run.code, run.gates["t.reward >= 0.9"]["value"]) == (1, 0.5)


def test_two_ini_files_with_our_keys_are_both_named(project, evals):
    project.ini("eval_gate = t.reward >= 0.1")
    run = project.command("run", "evals/t.csv", "-m", "python:app:respond")
    assert run.code == 4
    assert f"{project.path / 'pytest.ini'} and {project.path / 'evals/pytest.ini'}" in run.text
    assert project.command("run", "evals/t.csv", "-m", "python:app:respond", "--", "-c", "pytest.ini").code == 0


def test_a_registered_benchmark_keeps_a_name_that_a_built_in_one_has_too(project, monkeypatch):
    project.write("\nclass Own(Echo):\n    'Not the built-in one.'\n    name: ClassVar[str] = 'gsm8k'")
    (info := project.path / "other-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other\nVersion: 1.0")
    (info / "entry_points.txt").write_text("[cutscore.benchmarks]\ngsm8k = test_echo:Own")
    monkeypatch.syspath_prepend(project.path)
    assert "Not the built-in one." in project.command("list", "gsm8k").text
