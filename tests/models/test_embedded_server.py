"""The server's defaults and its life, with llama.cpp serving a tiny made-up model."""

import json
import os
import subprocess
import sys
import time

import openai
import pytest

from cutscore import InputError
from cutscore.models.embedded.server import serve
from tests.models.test_embedded_weights import checkpoint_files, made_up_weights
from tests.plugin.test_episodes import write_agent


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    from cutscore.models.embedded.conversion import convert

    folder = tmp_path_factory.mktemp("tiny model")
    for name, content in checkpoint_files(made_up_weights()).items():
        (folder / name).write_bytes(content)
    convert(folder, folder / "model.gguf", folder / "projector.gguf")
    return folder / "model.gguf"


@pytest.fixture(scope="module")
def local(model_file):
    with serve(str(model_file)) as running:
        yield running


def ask(local, prompt="abc", *, key=None, **sampling):
    with openai.OpenAI(base_url=local.base_url, api_key=key or local.key, max_retries=0) as client:
        return client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}], **sampling)


def model_processes(parent=None):
    """The command line of each live model process by its id, or only of those that `parent` started."""
    table = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,args="], text=True)
    rows = [line.split(maxsplit=2) for line in table.splitlines() if line.endswith("embedded/child.py")]
    return {int(pid): command for pid, ppid, command in rows if parent in (None, int(ppid))}


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_it_listens_on_loopback_behind_a_key_that_nothing_shows(local):
    assert local.base_url.startswith("http://127.0.0.1:")
    with pytest.raises(openai.AuthenticationError):
        ask(local, key="wrong")
    (command,) = model_processes(os.getpid()).values()
    assert local.key not in command + repr(local)


def test_answers_are_greedy_unless_a_temperature_is_set(local):
    def texts(**sampling):
        return [ask(local, max_tokens=40, **sampling).choices[0].message.content for _ in range(3)]

    assert texts() == texts(temperature=0) == texts()[:1] * 3
    assert len(set(texts(temperature=1))) == 3


@pytest.mark.parametrize(("sampling", "tokens"), [({}, 1024), ({"max_tokens": 5}, 5), ({"max_tokens": 1100}, 1100)])
def test_a_model_that_never_stops_is_cut_off(local, sampling, tokens):
    answer = ask(local, **sampling)
    assert (answer.choices[0].finish_reason, answer.usage.completion_tokens) == ("length", tokens)


def test_a_prompt_past_the_context_is_refused(local):
    with pytest.raises(openai.BadRequestError, match=r"8200 tokens\) exceeds .*8192"):
        ask(local, "a" * 8200)


def test_a_schema_holds_even_a_made_up_model_to_its_form(local):
    form = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": {"enum": ["yes", "no"]}}}
    assert json.loads(ask(local, response_format=form).choices[0].message.content) in ("yes", "no")


def test_a_run_with_tools_stops_where_the_template_would_drop_them(project, server, model_file):
    write_agent(project, server)
    run = project.run(f"--eval-model=local:{model_file}", "--eval-max-tokens=2", model=False)
    assert (run.code, run.echo["scored"]) == (1, 0)
    assert "no place for tools" in run.summary["problems"][0]


TOOL_TEMPLATE = (
    "{% for tool in tools or [] %}{{ tool.function.name }}{% endfor %}"
    "{% for message in messages %}{{ message.content }}{% endfor %}"
)


def test_a_template_with_a_place_for_tools_shows_them_to_the_model(tmp_path):
    from cutscore.models.embedded.conversion import convert

    for name, content in checkpoint_files(made_up_weights()).items():
        (tmp_path / name).write_bytes(content)
    config = tmp_path / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"chat_template": TOOL_TEMPLATE}))
    convert(tmp_path, tmp_path / "model.gguf", tmp_path / "projector.gguf")
    tools = [{"type": "function", "function": {"name": "abba", "parameters": {"type": "object"}}}]
    with serve(str(tmp_path / "model.gguf")) as local:
        assert local.reads_tools
        assert ask(local, max_tokens=1, tools=tools).usage.prompt_tokens > ask(local, max_tokens=1).usage.prompt_tokens


def test_it_prints_nothing_and_stops_when_the_block_raises(model_file, local, capfd):
    before = model_processes(os.getpid())

    def interrupted():
        with serve(str(model_file)) as second:
            assert second.key != local.key
            with pytest.raises(openai.BadRequestError):
                ask(second, "a" * 8200)
            assert len(model_processes(os.getpid())) == len(before) + 1
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert model_processes(os.getpid()) == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_it_ends_when_its_parent_is_killed(model_file):
    script = f"from {serve.__module__} import serve\nwith serve({str(model_file)!r}): input('ready\\n')"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"ready\n"
        (child,) = model_processes(parent.pid)
        parent.kill()
    wait_for(lambda: child not in model_processes())


def test_a_damaged_file_gives_the_cause_in_one_line(model_file, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(model_file.read_bytes()[:-2000])
    with pytest.raises(InputError, match=r"\A.*cut\.gguf: .*corrupted or incomplete\Z"):
        serve(str(tmp_path / "cut.gguf")).__enter__()


@pytest.mark.parametrize(
    ("on_import", "cause"),
    [
        ("raise ImportError('libgomp.so.1: cannot open shared object file')", "libgomp1 on Debian"),
        ("raise MemoryError('no room')", "gguf: MemoryError: no room$"),
        ("import os; os.kill(os.getpid(), 9)", "ended by signal 9"),
        ("raise SystemExit(3)", "exited with status 3"),
    ],
)
@pytest.mark.slow
def test_an_engine_that_cannot_load_gives_the_cause(model_file, tmp_path, monkeypatch, on_import, cause):
    (tmp_path / "xllamacpp.py").write_text(on_import)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match=cause):
        serve(str(model_file)).__enter__()
