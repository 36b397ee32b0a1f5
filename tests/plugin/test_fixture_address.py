"""A session fixture starts a server on a free port, and sets `OPENAI_BASE_URL` and a key."""

import json

import pytest

from tests.support.project import marked
from tests.support.server import ModelServer

SERVING = """
import http.server, json, os, pathlib, threading, time
import pytest

HERE = pathlib.Path(__file__).parent

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key, status, text = self.headers["Authorization"], 200, body["messages"][-1]["content"]
        with open(HERE / "asked", "a") as file:
            print(body["model"], file=file)
        topic = "j" if body["model"] == "j" else text
        time.sleep(0.15 if topic in ("9", "j") else 0)  # so that other tests end first
        if topic == "j":
            text = '{"reason": "It is.", "verdict": "yes"}'
        answer = {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}
        if key != f"Bearer {self.server.key}" or self.server.is_gone or (HERE / f"refuse-{topic}").exists():
            status, answer = 400, {"error": {"message": f"not for {key}"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_): ...

class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 64
    is_gone = False

@pytest.fixture(scope="session", autouse=True)
def serving():
    assert not (HERE / "no-start").exists()
    with Server(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        server.key = f"hush-0123456789abcdef-{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        patch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        patch.setenv("OPENAI_API_KEY", server.key)
        yield
        server.is_gone = True
        server.shutdown()
    (HERE / "ended").touch()
    assert not (HERE / "no-end").exists(), "it would not end"
"""
ORDINARY = """
import openai, pytest

@pytest.mark.cutscore(criteria={"fine": "Is it fine?"}, gate="reward >= 1")
@pytest.mark.parametrize("n", "012")
def test_echo(n, eval_record):
    with openai.OpenAI() as client:
        answer = client.chat.completions.create(model="app", messages=[{"role": "user", "content": n}])
    eval_record(answer.choices[0].message.content)
"""
JUDGING = ("--cutscore", "--eval-judge=j")


@pytest.fixture
def served(project, server, monkeypatch):
    """The project with that fixture. The address at start-up is `server`, which must get no request."""
    project.pytester.makeconftest(SERVING)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    yield project
    assert server.bodies == []


def asked(project):
    """The model of each request that the fixture's servers got, since this was last read."""
    file = project.path / "asked"
    models = file.read_text().split() if file.exists() else []
    file.unlink(missing_ok=True)
    return sorted(models)


def written(run):
    return run.text + json.dumps(run.junit) + "".join(file.read_text() for file in run.folder.glob("*.*"))


def test_a_benchmark_is_resumed_and_gated_though_the_port_changes(served, workers):
    (served.path / "refuse-3").touch()
    first = served.run("--eval-model=m", *workers, model=False, out="run")
    assert (first.code, first.echo["scored"], asked(served)) == (1, 9, ["m"] * 10)
    assert "not for Bearer ***" in first.text
    assert "hush" not in written(first)
    assert (served.path / "ended").exists()

    (served.path / "refuse-3").unlink()
    resumed = served.run("--eval-model=m", "--eval-resume", *workers, model=False, out="run")
    assert (resumed.code, asked(served)) == (0, ["m"])
    assert served.run("--eval-model=m", "--eval-baseline=run", model=False).verdict.startswith("PASSED")


def test_the_app_and_its_judge_are_served_to_the_last_case_and_on_resuming(served, workers):
    served.pytester.makepyfile(test_echo=ORDINARY)
    (served.path / "refuse-j").touch()
    first = served.run(*JUDGING, *workers, model=False, out="run")
    assert (first.code, asked(served)) == (1, ["app"] * 3 + ["j"] * 3)
    assert "hush" not in written(first)

    (served.path / "refuse-j").unlink()
    resumed = served.run(*JUDGING, "--eval-resume", *workers, model=False, out="run")
    assert (resumed.code, asked(served)) == (0, ["j"] * 3)


@pytest.mark.slow
def test_a_fixture_that_fails_on_resuming_costs_no_body_its_score(served):
    served.pytester.makepyfile(test_echo=ORDINARY)
    (served.path / "refuse-j").touch()
    served.run(*JUDGING, model=False, out="run")
    (served.path / "refuse-j").rename(served.path / "no-start")
    asked(served)
    assert served.run(*JUDGING, "--eval-resume", model=False, out="run").code == 1
    (served.path / "no-start").unlink()
    assert (served.run(*JUDGING, "--eval-resume", model=False, out="run").code, asked(served)) == (0, ["j"] * 3)


@pytest.mark.slow
def test_shards_with_a_port_each_merge(served):
    for shard in "12":
        served.run("--eval-model=m", f"--eval-shard={shard}/2", model=False, out=f"shard{shard}")
    merged = served.command("merge", "shard1", "shard2", "--eval-gate=echo.reward >= 1")
    assert (merged.code, merged.echo["scored"]) == (0, 10)


def test_nothing_need_be_set_at_start_up(served, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert (served.run("--eval-model=m", model=False).code, asked(served)) == (0, ["m"] * 10)


def test_a_missing_key_is_named_where_no_fixture_sets_one_after_all(project):
    project.pytester.makeconftest("import pytest\n@pytest.fixture(autouse=True)\ndef other(): ...")
    run = project.run("--eval-model=m", model=False)
    assert run.code == 1
    assert "OPENAI_API_KEY is not set" in run.summary["problems"][0]


def test_the_option_wins(served):
    with ModelServer() as given:
        served.run("--eval-model=m", f"--eval-base-url={given.url}", model=False)
    assert (len(given.bodies), asked(served)) == (10, [])


def test_an_address_that_the_user_changed_is_not_resumed(served, server, monkeypatch):
    served.run("--eval-model=m", "--eval-examples=2", model=False, out="run")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/other")
    run = served.run("--eval-model=m", "--eval-resume", model=False, out="run")
    assert (run.code, "the server's address has changed" in run.text) == (4, True)


@pytest.mark.slow
def test_the_judge_outlives_the_worker_whose_server_it_asked(served):
    """The second worker is the last to start its server, and then crashes."""
    crashing = """
    if os.environ["PYTEST_XDIST_WORKER"] == "gw1":
        open("crashed", "w").close()
        os._exit(1)
    open("first", "w").close()
    wait_for("crashed")

def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.01)

@pytest.fixture(autouse=True)
def in_turn():
    if os.environ["PYTEST_XDIST_WORKER"] == "gw1":
        wait_for("first")
"""
    served.pytester.makepyfile(test_echo="import os, time" + ORDINARY + crashing)
    run = served.run(*JUDGING, "-n2", "--max-worker-restart=0", model=False)
    assert (run.code, "j" in asked(served), "cannot connect" in run.text) == (1, True, False)


def test_an_error_in_the_fixtures_teardown_fails_the_run(served, workers):
    (served.path / "no-end").touch()
    run = served.run("--eval-model=m", *workers, model=False)
    assert (run.code, run.echo["scored"], "it would not end" in run.text) == (1, 10, True)


@pytest.mark.parametrize("kind", ["benchmark", "ordinary"])
def test_a_narrower_fixture_stops_the_run_before_any_request(served, workers, kind):
    served.pytester.makeconftest(SERVING.replace('scope="session", ', ""))
    if kind == "ordinary":
        served.pytester.makepyfile(test_echo=ORDINARY)
    run = served.run("--eval-model=m", *JUDGING, *workers, model=False)
    assert (run.code, set(asked(served)) - {"app"}) == (1, set())
    assert 'Set it in a fixture with scope="session"' in run.summary["problems"][0]


def test_a_narrower_fixture_may_serve_the_app_alone(served, workers):
    served.pytester.makeconftest(SERVING.replace('scope="session", ', ""))
    served.pytester.makepyfile(test_echo=ORDINARY)
    with ModelServer() as judge:
        judge.reply = lambda body: '{"reason": "It is.", "verdict": "yes"}'
        run = served.run(*JUDGING, f"--eval-judge-base-url={judge.url}", *workers, model=False)
    assert (run.code, asked(served), len(judge.bodies)) == (0, ["app"] * 3, 3)


def test_a_later_benchmark_may_have_a_server_of_its_own(project, server, monkeypatch, workers):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    project.pytester.makeconftest(SERVING.replace(", autouse=True", ""))
    second = marked("cutscore(Echo, name='second')", "usefixtures('serving')", name="test_second")
    project.write(marked("cutscore(Echo, count=4)") + second)
    run = project.run("--eval-model=m", *workers, model=False)
    assert (run.code, len(server.bodies), asked(project)) == (0, 4, ["m"] * 10)
