"""A secret that is planted wherever a server or the user's code can put text reaches no file and no output."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.server import completion, refusal, tool_call

# The files of the project read the secret from another, so that no traceback's source holds it.
PROJECT = """
import json, logging, pathlib, warnings
import pytest
from cutscore import Benchmark, Example, InputError, Response, Score

SECRET, PLACES = json.loads(pathlib.Path("planted").read_text())

def text(place, otherwise="plain"):
    return f"a {SECRET} b" if place in PLACES else otherwise

def fail(place, kind=RuntimeError):
    if place in PLACES:
        raise kind("x" * 280 + text(place))

fail("import")

def respond(messages):
    fail("function raises")
    print(text("function prints"))
    return Response(text=text("function returns"), reasoning=text("function thinks"))

def judge(messages):
    fail("judge raises")
    return {"reason": text("judge's reason"), "verdict": "yes"}

class Leaky(Benchmark):
    name = "leaky"

    def examples(self):
        fail("examples raises", InputError)
        for id_ in "ab":
            messages = [{"role": "user", "content": text("prompt")}]
            tags, criteria = {"kind": text("tag")}, {"fine": text("criterion") + "?"}
            id_ += text("id", "")
            yield Example(id=id_, messages=messages, target=text("target"), tags=tags, criteria=criteria)

    def next_messages(self, example, messages, rollout):
        fail("tool raises")
        return [{"role": "user", "content": text("tool's result")}] if len(messages) == 2 else None

    def score(self, example, answer):
        fail("reward raises")
        return Score(reward=0.5, answer={"read": text("answer")})

    def report_notes(self, examples):
        return [text("note")]

@pytest.fixture(scope="module")
def resource():
    fail("fixture raises")
    yield
    fail("teardown raises")

@pytest.mark.cutscore(Leaky)
def test_leaky(resource, eval_example, eval_response, eval_grade, request):
    print(text("test prints"))
    logging.warning(text("test logs"))
    warnings.warn(text("test warns"))
    request.node.user_properties.append(("seen", text("property")))
    if "test skips" in PLACES:
        pytest.skip(text("test skips"))
    eval_grade(eval_example, eval_response)
    assert text("test asserts") * 9 == "plain" * 9

@pytest.mark.parametrize("concurrent", [pytest.param(True, marks=pytest.mark.cutscore(name="ahead", concurrent=True))])
def test_ahead(concurrent, eval_record):
    body(eval_record)

@pytest.mark.cutscore(gate="reward >= 0", criteria={"fine": "Is it fine?"})
@pytest.mark.parametrize("value", [{"said": text("body's parameter")}])
def test_in_turn(value, eval_record):
    print(text("body prints"))
    body(eval_record)

def body(record):
    parts = {part: text(f"body's {part}", None) for part in ("prompt", "target", "context", "reason")}
    record(text("body's response"), **parts)
    fail("body raises")
    assert text("body asserts") * 9 == "plain" * 9
"""
IN_THE_PROJECT = [
    *("import", "examples raises", "id", "prompt", "tag", "criterion", "target", "note", "answer", "property"),
    *("tool raises", "tool's result", "reward raises", "judge raises", "judge's reason"),
    *("fixture raises", "teardown raises", "test prints", "test logs", "test warns", "test skips", "test asserts"),
    *(f"body's {part}" for part in ("parameter", "response", "prompt", "target", "context", "reason")),
    *("body prints", "body raises", "body asserts"),
]
IN_A_FUNCTION = ["function raises", "function prints", "function returns", "function thinks"]
IN_A_SERVER = {
    "text": lambda secret: completion(f"a {secret}"),
    "reasoning": lambda secret: completion("plain", reasoning_content=secret),
    "finish reason": lambda secret: completion("plain", finish_reason=secret),
    "tool call": lambda secret: completion(None, tool_calls=[tool_call(secret, {secret: [secret]}, id=secret)]),
    "unknown field": lambda secret: completion("plain", extra={"said": secret}),
    "refusal": lambda secret: refusal(400, "x" * 470 + f" {secret}"),
    "fatal refusal": lambda secret: refusal(401, f"bad key {secret}"),
    "temporary failure": lambda secret: refusal(500, secret, headers={"retry-after-ms": "1"}),
}
SECRET = "hush-Zq7Xk2Lm9Pw4Rt6Yv8Bn3Hs5Jd1"


def assert_kept(project, server, places, *args, secret=SECRET, given_as="key"):
    (project.path / "planted").write_text(json.dumps([secret, list(places)]))
    project.pytester.makepyfile(test_echo=PROJECT)
    server.reply = lambda body: next((IN_A_SERVER[each](secret) for each in places if each in IN_A_SERVER), "plain")
    options = ["--eval-judge=python:test_echo:judge", "--eval-retries=1", "-rA", "-l", "-o", "junit_logging=all", *args]
    if set(places) & set(IN_A_FUNCTION):
        options.append("--eval-model=python:test_echo:respond")
    with pytest.MonkeyPatch.context() as patch:
        if given_as == "header":
            options.append(f"--eval-header=X-Auth: Bearer {secret}")
        else:
            patch.setenv("OPENAI_API_KEY" if given_as == "key" else "OTHER_SERVICE_TOKEN", secret)
        run = project.run(*options, "-W", "default")
    assert run.code in (0, 1, 2, 4)
    assert "INTERNALERROR" not in run.text
    files = [*run.folder.glob("*.*"), *project.path.glob("*.xml")]
    everything = run.text + "".join(file.read_text() for file in files)
    assert not [part for part in (secret[:12], secret[-12:]) if part in everything]
    return everything


@pytest.mark.parametrize("place", [*IN_THE_PROJECT, *IN_A_FUNCTION, *IN_A_SERVER])
def test_the_key_is_hidden_in_each_place(project, server, place):
    everything = assert_kept(project, server, [place])
    assert "***" in everything or place == "function prints"  # which pytest captures only while a test runs


@settings(max_examples=15)
@given(
    places=st.lists(st.sampled_from([*IN_THE_PROJECT, *IN_A_SERVER]), min_size=1, max_size=5, unique=True),
    secret=st.from_regex(r"hush-[A-Za-z0-9]{8}[A-Za-z0-9_+/=-]{0,30}[A-Za-z0-9]{12}", fullmatch=True),
    given_as=st.sampled_from(["key", "header", "variable"]),
)
def test_any_secret_is_hidden_in_any_places(project, server, places, secret, given_as):
    assert_kept(project, server, places, secret=secret, given_as=given_as)


@pytest.mark.parametrize("given_as", ["header", "variable"])
def test_and_on_its_way_from_a_worker(project, server, given_as):
    places = ["tool's result", "answer", "test prints", "test warns", "test asserts", "prompt", "property"]
    places += ["body's response", "body prints", "body asserts"]
    assert "***" in assert_kept(project, server, places, "-n2", given_as=given_as)


def test_a_response_that_leaks_another_secret_is_not_scored_as_if_it_did_not(project, server):
    everything = assert_kept(project, server, ["text"], given_as="variable")
    assert "the response holds the secret in OTHER_SERVICE_TOKEN" in everything
