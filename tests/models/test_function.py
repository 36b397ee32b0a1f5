"""--eval-model python:MODULE:FUNCTION."""

import asyncio
import json

import pytest

from cutscore import InputError
from cutscore.models.function import FunctionModel
from cutscore.models.model import Prompt
from tests.models.attempts import options_with

PROMPT = Prompt([{"role": "user", "content": "Hello"}], [{"type": "function"}], {"row": [1]})
SAMPLING = {"stop": ["x"]}

APP = """
import asyncio, sys, threading

together = threading.Barrier(5, timeout=60)
arrived = []

def plain(messages):
    together.wait()
    return messages.pop()["content"]

async def awaited(messages):
    arrived.append(1)
    while len(arrived) < 5:
        await asyncio.sleep(0.01)
    return messages[-1]["content"]

def broken(messages):
    text = messages[-1]["content"]
    if text == "2":
        sys.exit("goodbye")
    if text == "3":
        threading.Event().wait()
    return {"0": lambda: 1 / 0, "1": lambda: None}.get(text, lambda: text)()

async def broken_too(messages):
    raise TimeoutError("its own")

class Chain:
    def invoke(self, messages, config=None):
        return messages[-1]["content"]

chain = Chain()

async def grouped(messages):
    async with asyncio.TaskGroup() as group:
        group.create_task(broken_too(messages))
"""


@pytest.fixture(autouse=True)
def app(project):
    project.pytester.makepyfile(app=APP)


@pytest.mark.parametrize("function", ["plain", "awaited"])
def test_a_function_is_called_concurrently(project, workers, function):
    args = ["--eval-concurrency=5", "--eval-rollouts=2", "--eval-timeout=60"]
    run = project.run(f"--eval-model=python:app:{function}", *args, *workers, model=False)
    assert (run.code, run.echo["scored"], run.echo["metrics"]["reward"]["value"]) == (0, 20, 1)


@pytest.mark.slow
def test_whatever_goes_wrong_in_it_is_that_cases_error(project):
    run = project.finish(project.start("--eval-model=python:app:broken", "--eval-timeout=3", out="run"), "run")
    causes = [line["error"].splitlines()[0] for line in run.results[:4]]
    assert causes == [
        "ZeroDivisionError: division by zero",
        "the function must return text, a Response, a chat message or completion, a dict, a list or a pydantic model, "
        "but returned None",
        "SystemExit: goodbye",
        "timed out: no response within 3 s",
    ]
    assert (run.code, run.echo["scored"]) == (1, 6)
    assert 'app.py", line' in run.text


def test_an_async_functions_exception_keeps_its_traceback(project):
    error = project.run("--eval-model=python:app:broken_too", model=False).results[0]["error"]
    assert error.startswith("TimeoutError: its own\nTraceback")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("app:plian", "Did you mean 'plain'?"),
        ("ap:plain", "cannot import ap"),
        ("app:chain.invok", "Did you mean 'invoke'?"),
        ("app:chain", "of type Chain"),
        ("app", "python:MODULE:FUNCTION"),
    ],
)
def test_a_wrong_name_is_a_usage_error(project, spec, message):
    run = project.run(f"--eval-model=python:{spec}", model=False)
    assert run.code == 4
    assert message in run.text


def test_a_dotted_attribute_is_found(project):
    run = project.run("--eval-model=python:app:chain.invoke", model=False)
    assert (run.code, run.echo["metrics"]["reward"]["value"]) == (0, 1)


def test_a_function_cannot_be_streamed(project):
    run = project.run("--eval-model=python:app:chain.invoke", "--eval-stream", model=False)
    assert (run.code, "--eval-stream needs an endpoint" in run.text) == (4, True)


def test_a_failed_task_group_is_that_cases_error(project):
    run = project.run("--eval-model=python:app:grouped", model=False)
    assert (run.echo["errors"], run.summary["complete"]) == (10, True)


@pytest.mark.slow
def test_a_function_that_never_returns_its_only_thread_stops_the_run(project):
    args = ["--eval-model=python:app:broken", "--eval-timeout=1", "--eval-concurrency=1"]
    run = project.finish(project.start(*args, out="run"), "run")
    assert run.code == 1
    assert "have still not returned" in run.summary["problems"][0]


LEAKY = """
import os

def respond(messages):
    os.environ["LATE_TOKEN"] = "hush" + "-from-dotenv"
    if messages[-1]["content"] == "0":
        return os.environ["MINE"]
    raise ValueError(" ".join(os.environ[name] for name in ("MINE", "db_password", "LATE_TOKEN", "MAX_TOKENS")))
"""


@pytest.mark.parametrize(("last_line", "code"), [("", 1), ("respond([{'content': ''}])", 4)], ids=["call", "import"])
def test_no_secret_of_the_environment_reaches_a_file_or_a_message(project, monkeypatch, last_line, code):
    variables = {"MINE": "hush-0123456789abcdef", "db_password": "hush-hush", "LATE_TOKEN": "", "MAX_TOKENS": "1024"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    project.pytester.makepyfile(leaky=LEAKY + last_line)
    run = project.run("--eval-model=python:leaky:respond", "--eval-api-key-var=MINE", "-l", model=False)
    assert run.code == code
    assert "ValueError: *** *** *** 1024" in run.text
    files = [*run.folder.glob("*.*"), *project.path.glob("*.xml")]
    assert "hush" not in run.text + "".join(file.read_text() for file in files)


SHAPES = """
import cutscore, functools

def passing_on(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

def plain(messages, sampling, inputs, tools=None): return [inputs, sampling, tools]
def by_name(messages, *, inputs, sampling): return [inputs, sampling, None]
def by_position(messages, sampling, /, inputs): return [inputs, sampling, None]
async def awaited(client, messages, inputs, sampling): return [inputs, sampling, None]
def with_client(messages, inputs, sampling, client): return [inputs, sampling, None]

class App:
    async def __call__(self, messages, inputs, sampling): return [inputs, sampling, None]

instance, method = App(), App().__call__
bound = functools.partial(awaited, "client")
decorated = passing_on(plain)
decorated_without_names = functools.wraps(plain)(lambda *args: plain(*args))
supplied = functools.wraps(with_client)(lambda *args, **kwargs: with_client(*args, client=1, **kwargs))
narrowed = functools.wraps(plain)(lambda messages: plain(messages, {}, {}))

def timed(messages): return cutscore.Response(text="", latency=7)

def greedy(messages, inputs, tools, sampling):
    seen = [len(messages[0]), len(inputs["row"]), len(tools[0]), len(sampling["stop"])]
    for each in (messages[0], inputs["row"], tools[0], sampling["stop"]):
        each.clear()
    return seen
"""


@pytest.fixture
def shape(project):
    project.pytester.makepyfile(shapes=SHAPES)
    return lambda name, *role: FunctionModel(
        f"shapes:{name}", options_with(*role, root=project.path, sampling=SAMPLING)
    )


def respond(function):
    return asyncio.run(function.respond(PROMPT))


@pytest.mark.parametrize(
    "name",
    [
        "plain",
        "by_name",
        "by_position",
        "instance",
        "method",
        "bound",
        "decorated",
        "decorated_without_names",
        "supplied",
    ],
)
def test_a_function_gets_what_it_names(shape, name):
    function = shape(name)
    assert function.takes == {"inputs", "sampling"}
    assert json.loads(respond(function).text) == [PROMPT.inputs, SAMPLING, None]


def test_a_wrapper_with_parameters_of_its_own_gets_only_those(shape):
    assert json.loads(respond(shape("narrowed")).text) == [{}, {}, None]


def test_a_function_that_cannot_be_called_is_refused_at_import(shape):
    with pytest.raises(InputError, match=r"--eval-judge=python:shapes:with_client: .*the parameter 'client'"):
        shape("with_client", "judge")


def test_each_call_gets_its_own_copies(shape):
    assert [respond(shape("greedy")).text for _ in range(2)] == ["[2, 1, 1, 1]"] * 2


def test_the_source_is_the_functions_own(shape):
    assert shape("decorated").source == shape("plain").source != shape("by_name").source
    assert shape("instance").source.startswith("class App")


def test_latency_is_filled_in_only_where_there_is_none(shape):
    assert respond(shape("plain")).latency > 0
    assert respond(shape("timed")).latency == 7


def test_sampling_that_would_not_reach_the_function_is_refused(project):
    run = project.run("--eval-model=python:app:plain", "--eval-temperature=0", model=False)
    assert run.code == 4
    assert "would not get the sampling options (temperature)" in run.text


IMPATIENT = """
import asyncio, collections, cutscore

calls = collections.Counter()

async def respond(messages):
    calls[text := messages[-1]["content"]] += 1
    if text == "3":
        await asyncio.Event().wait()
    if text == "2":
        raise cutscore.Retry("busy", after=-1)
    if text == "1" or calls[text] < 3:
        raise cutscore.Retry("busy", after=0)
    return text
"""


def test_only_a_retry_that_the_function_asks_for_is_made(project):
    project.pytester.makepyfile(impatient=IMPATIENT)
    options = ["--eval-examples=4", "--eval-retries=2", "--eval-timeout=1"]
    results = project.run("--eval-model=python:impatient:respond", *options, model=False).results
    assert [(line["reward"], line["retries"], (line["error"] or "")[:11]) for line in results] == [
        (1, 2, ""),
        (None, 2, "Retry: busy"),
        (None, 0, "ValueError:"),
        (None, 0, "timed out: "),
    ]


def test_a_functions_unknown_finish_reason_is_scored_only_on_trust(project):
    project.pytester.makepyfile(
        odd="import cutscore\ndef respond(_): return cutscore.Response(text='0', finish_reason='odd')"
    )
    options = ["--eval-model=python:odd:respond", "--eval-examples=1"]
    assert "--eval-trust-server" in project.run(*options, model=False).results[0]["error"]
    assert project.run(*options, "--eval-trust-server", model=False).results[0]["reward"] == 1


RECORDING = """
@pytest.mark.cutscore
def test_it(eval_record):
    eval_record({"choices": [{"message": {"content": "0"}, "finish_reason": ""}]})
"""


def test_a_recorded_completion_and_a_saved_response_can_be_trusted_too(project):
    (project.path / "saved.jsonl").write_text('{"id": "n0", "response": "0", "finish_reason": "odd"}')
    for test, options in ((None, ["--eval-responses=saved.jsonl", "--eval-examples=1"]), (RECORDING, ["--cutscore"])):
        if test:
            project.write(test)
        assert "--eval-trust-server" in project.run(*options, model=False).results[0]["error"]
        assert project.run(*options, "--eval-trust-server", model=False).results[0]["reward"] == 1
