"""A secret that is planted wherever a server or the user's code can put text reaches no file and no output."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.server import completion, refusal, tool_call

# The files of the project read the secret from another, so that no traceback's source holds it.
PROJECT = """
import dataclasses, json, logging, pathlib, warnings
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

@dataclasses.dataclass
class Settings:
    before: str
    key: str
    after: str

def ask(settings):
    return "plain"

@pytest.mark.cutscore(name="ahead", concurrent=True)
@pytest.mark.parametrize("number", [1, 2])
def test_ahead(number, eval_record):
    body(eval_record)

@pytest.mark.cutscore(gate="reward >= 0", criteria={"fine": text("body's criterion") + "?"})
@pytest.mark.parametrize("value", [{"said": text("body's parameter")}, text("body's id")])
def test_in_turn(value, eval_record):
    print(text("body prints"))
    logging.warning(text("body logs"))
    body(eval_record)

@pytest.mark.cutscore
@pytest.mark.parametrize("padding", [0, 85, 200])
def test_with_settings(padding):
    settings = Settings("x" * padding, SECRET if "settings" in PLACES else "", "y" * (200 - padding))
    assert ("5 days" if settings.key else "plain") in ask(settings)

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
    *(
        f"body's {part}"
        for part in ("parameter", "id", "criterion", "response", "prompt", "target", "context", "reason")
    ),
    *("body prints", "body logs", "body raises", "body asserts", "settings"),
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
# What stops a run before it starts. A known secret in an id does so too.
REFUSED = {"import", "examples raises"}
IDS = {"id", "body's id"}
RESPONSES = {"body's response", "judge's reason"}  # where a known secret is an error
LASTING = [place for place in IN_THE_PROJECT if place not in REFUSED | IDS and not place.endswith(("raises", "skips"))]


def everything_in(*folders):
    return "".join(file.read_text() for folder in folders for file in folder.glob("*.*"))


def assert_kept(project, server, places, *args, secret=SECRET, given_as="key"):
    """Runs the project and accepts the run. Returns all that was written or shown, which must not hold the secret."""
    planted = {"shape": f"sk-{secret}", "URL": f"amqps://app:{secret}@host"}.get(given_as, secret)
    (project.path / "planted").write_text(json.dumps([planted, list(places)]))
    project.pytester.makepyfile(test_echo=PROJECT)
    server.reply = lambda body: next((IN_A_SERVER[each](planted) for each in places if each in IN_A_SERVER), "plain")
    options = ["--eval-judge=python:test_echo:judge", "--eval-retries=1", "-rA", "-l", "-o", "junit_logging=all", *args]
    if set(places) & set(IN_A_FUNCTION):
        options.append("--eval-model=python:test_echo:respond")
    with pytest.MonkeyPatch.context() as patch:
        if given_as == "header":
            options.append(f"--eval-header=X-Auth: Bearer {secret}")
        elif planted == secret:
            patch.setenv("OPENAI_API_KEY" if given_as == "key" else "OTHER_SERVICE_TOKEN", secret)
        run = project.run(*options, "-W", "default", "--eval-max-errors=9")
    everything = run.text + everything_in(run.folder) + "".join(map(Path.read_text, project.path.glob("*.xml")))
    assert "INTERNALERROR" not in run.text
    if set(places) & (REFUSED | IDS if planted == secret else REFUSED):
        assert run.code in (2, 4), run.text
    elif not {"fatal refusal", "judge raises"} & set(places):
        assert run.code in (0, 1), run.text
        assert {"ahead", "in_turn", "with_settings"} <= {result["benchmark"] for result in run.results}
        accepted = project.command("accept", run.folder)
        assert accepted.code == 0 or not set(places) <= set(LASTING) - RESPONSES, accepted.text
        everything += accepted.text + everything_in(accepted.folder)
    assert not [line for line in everything.splitlines() if secret[5:17] in line or secret[-12:] in line]
    return everything


@pytest.mark.parametrize("given_as", ["variable", "shape", "URL"])
def test_a_secret_is_hidden_in_all_places_at_once(project, server, given_as):
    places = [place for place in LASTING if given_as != "variable" or place not in RESPONSES]
    assert "***" in assert_kept(project, server, [*places, "reasoning"], given_as=given_as)
    assert len(list(project.path.glob("*/scores.txt"))) == 1


@pytest.mark.slow
@pytest.mark.parametrize("given_as", ["key", "shape"])
@pytest.mark.parametrize("place", [*IN_THE_PROJECT, *IN_A_FUNCTION, *IN_A_SERVER])
def test_a_secret_is_hidden_in_each_place(project, server, place, given_as):
    if (place, given_as) == ("id", "shape"):
        pytest.skip("a benchmark's ids are names, which are never masked")
    everything = assert_kept(project, server, [place], given_as=given_as)
    is_captured = place != "function prints"  # pytest captures only while a test runs
    assert "***" in everything or "the response holds" in everything or not is_captured


@pytest.mark.slow
@settings(max_examples=15)
@given(
    places=st.lists(
        st.sampled_from([place for place in (*IN_THE_PROJECT, *IN_A_SERVER) if place != "id"]),
        min_size=1,
        max_size=5,
        unique=True,
    ),
    secret=st.from_regex(r"hush-q7Xk[A-Za-z0-9]{8}[A-Za-z0-9_-]{0,30}[A-Za-z0-9]{7}9Pw4R", fullmatch=True),
    given_as=st.sampled_from(["key", "header", "variable", "shape", "URL"]),
)
def test_any_secret_is_hidden_in_any_places(project, server, places, secret, given_as):
    assert_kept(project, server, places, secret=secret, given_as=given_as)


@pytest.mark.slow
@pytest.mark.parametrize("given_as", ["header", "variable", "shape"])
def test_and_on_its_way_from_a_worker(project, server, given_as):
    assert "***" in assert_kept(project, server, LASTING, "-n2", given_as=given_as)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--tb=no", "--tb=line", "--tb=native", "-vv", "--color=yes"])
def test_and_however_pytest_shows_a_failure(project, server, option):
    assert "***" in assert_kept(project, server, [*LASTING, "body raises"], option, given_as="shape")
