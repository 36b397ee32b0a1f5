"""A test with the marker and nothing else is scored over its parameters."""

import pytest

from tests.ordinary.conftest import numbers, outcomes, reward

RAG = """
DOCUMENTS = {"vat": "VAT is 20%", "refund": "Refunds take 5 days"}
CASES = [("tax", "vat", "20%"), ("help", "refund", "5 days"), ("help", "refund", "a week")]
SETTINGS = {"live": True}

@pytest.fixture
def db(monkeypatch):
    monkeypatch.setitem(SETTINGS, "live", False)
    return dict(DOCUMENTS)

def ask(db, question):
    assert not SETTINGS["live"]
    return db.pop(question)

@pytest.mark.cutscore(gate=["reward >= 0.6", "[topic=tax].reward >= 1"], tags=["topic"])
@pytest.mark.parametrize("topic, question, expected", CASES)
def test_rag(db, topic, question, expected):
    print("asking", question)
    answer = ask(db, question)
    assert answer, "it said nothing"
    assert expected in answer

@pytest.mark.anyio
@pytest.mark.cutscore(gate="reward >= 0.6")
@pytest.mark.parametrize("topic, question, expected", CASES)
async def test_async_rag(db, topic, question, expected):
    await asyncio.sleep(0)
    assert expected in ask(db, question)

@pytest.fixture
def anyio_backend():
    return "asyncio"
"""


def test_a_sync_and_an_async_test_keep_their_fixtures_and_are_gated(suite, workers):
    suite.write(RAG)
    run = suite.run("-p", "anyio", *workers)
    assert (run.code, reward(run, "rag"), reward(run, "async_rag")) == (0, 2 / 3, 2 / 3)
    assert list(run.gates) == ["rag.reward >= 0.6", "rag[topic=tax].reward >= 1", "async_rag.reward >= 0.6"]
    assert "2 xfailed" in run.text
    (failed,) = (line for line in run.results if line["benchmark"] == "rag" and not line["reward"])
    assert "assert 'a week' in 'Refunds take 5 days'" in failed["reason"]
    assert "assert expected in answer" in failed["reason"]
    assert ("question = refund" in failed["prompt"], failed["output"]) == (True, "asking refund\n")


def test_without_the_flag_the_marker_changes_nothing_but_for_one_line(suite, project, monkeypatch, workers):
    suite.write(numbers(body="eval_record('x', metrics={'any': 5}); assert not is_wrong(n)", more=", eval_record"))
    assert "--cutscore" not in project.run(*workers, model=False).text
    monkeypatch.setenv("WRONG", "3 4")
    run = project.run(*workers, model=False)
    assert (run.code, outcomes(run).count("failure"), run.folder.exists()) == (1, 2, False)
    assert run.text.count("add --cutscore") == 1


@pytest.mark.parametrize(("wrong", "code"), [((), 0), ((1, 2), 0), ((1, 2, 3), 1)])
def test_the_gate_decides(suite, wrong, code):
    suite.write(numbers())
    run = suite.run(wrong=wrong)
    assert (run.code, outcomes(run).count("skipped"), outcomes(run).count("failure")) == (code, len(wrong), 0)


@pytest.mark.parametrize(
    ("marker", "args"),
    [
        ("", []),
        ("gate='error_rate <= 0'", []),
        ("gate='reward <= 1'", []),
        ("gate='[n=1].reward >= 0', tags='n'", []),
        ("gate='reward >= 0.5'", ["--eval-case-min=1"]),
    ],
)
def test_a_failed_assert_that_no_gate_covers_fails_its_test(suite, marker, args):
    suite.write(numbers(marker))
    run = suite.run(*args, wrong=[1])
    assert (run.code, outcomes(run).count("failure"), reward(run)) == (1, 1, 0.9)


def test_a_baseline_covers_only_the_examples_that_pair(suite):
    suite.write(numbers("", 20))
    suite.run(out="base")
    suite.write(numbers("", 21))
    assert suite.run("--eval-baseline=base", "--eval-gate=echo.broken <= 1", wrong=[3]).code == 0
    assert suite.run("--eval-baseline=base", wrong=range(6)).gates["echo.reward.no_drop"]["passed"] is False
    run = suite.run("--eval-baseline=base", wrong=[20])
    assert (run.code, run.junit["test_echo[20]"][0]) == (1, "failure")


def test_report_fails_the_asserts_once_their_gate_is_replaced(suite, project):
    suite.write(numbers(""))
    run = suite.run("--eval-gate=echo.reward >= 0.5", wrong=[1])
    again = project.command("report", run.folder)
    assert (again.code, again.junit) == (0, run.junit)
    assert project.command("report", run.folder, "--eval-gate=echo.error_rate <= 0").code == 1


BROKEN = """
@pytest.fixture
def resource(n):
    assert os.environ.get("WHERE") != "setup" or n != 1
    yield
    assert os.environ.get("WHERE") != "teardown" or n != 1
"""


@pytest.mark.parametrize("where", ["setup", "body", "teardown"])
def test_any_other_exception_is_an_error_that_may_be_tolerated(suite, monkeypatch, where):
    monkeypatch.setenv("WHERE", where)
    suite.write(BROKEN + numbers(body="1 / (os.environ['WHERE'] != 'body' or n != 1)", more=", resource"))
    run = suite.run()
    assert (run.code, run.echo["errors"], run.gates["echo.reward >= 0.8"]["value"]) == (1, 1, None)
    run = suite.run("--eval-max-errors=1")
    assert (run.code, run.gates["echo.reward >= 0.8"]["value"]) == (0, 0.9)


def test_many_skips_in_the_body_fail_closed_and_a_skip_mark_is_not_planned(suite):
    suite.write(numbers(body="n < 3 and pytest.skip()"))
    assert suite.run().gates["echo.reward >= 0.8"]["passed"] is False
    suite.write(numbers().replace("range(10)", "[0, 1, pytest.param(2, marks=pytest.mark.skip)]"))
    run = suite.run()
    assert (run.code, run.echo["cases"]) == (0, 2)


def test_a_gated_test_that_is_skipped_whole_stops_the_run(suite):
    suite.write("@pytest.mark.skipif(True, reason='no key')" + numbers() + "\ndef test_unit(): pass")
    assert [suite.run(*args).code for args in ([], ["--eval-partial"])] == [4, 0]


@pytest.mark.parametrize("selection", [("-k", "not 3"), ("test_echo.py::test_echo[4]",)], ids=str)
def test_no_gate_passes_on_some_of_the_sets(suite, selection):
    suite.write(numbers())
    run = suite.run(*selection, wrong=[3])
    assert (run.code, run.gates["echo.reward >= 0.8"]["value"]) == (1, None)


def test_deselecting_the_whole_test_leaves_its_gate_out(suite):
    suite.write(numbers() + "\ndef test_unit(): pass")
    run = suite.run("-k", "unit", "--eval-partial")
    assert (run.code, "not applied" in run.text, suite.ran) == (0, True, [])


@pytest.mark.parametrize("selection", [("-k", "other"), ("test_echo.py::test_other",)], ids=str)
def test_so_does_deselecting_one_that_would_be_skipped(suite, selection, workers):
    suite.write("@pytest.mark.skip" + numbers() + numbers().replace("test_echo", "test_other"))
    run = suite.run(*selection, *workers)
    assert (run.code, "not applied" in run.text) == (0, True)


AGENT = """
@pytest.fixture
def shop():
    return {"refunded": []}

@pytest.mark.cutscore(gate="pass^4 >= 0.5")
@pytest.mark.parametrize("order", ["A1", "B2"])
def test_agent(shop, order, eval_record, request):
    call = {"id": "c", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": "done"}]
    shop["refunded"] += [order] * (1 + (request.node.name == "test_agent[B2-r3]"))
    eval_record(cutscore.Response(text="Refunded.", messages=messages), prompt=f"Refund {order}")
    assert shop["refunded"] == [order]
"""


def test_an_agent_has_a_fresh_state_for_each_rollout(suite, workers):
    suite.write(AGENT)
    run = suite.run("--eval-rollouts=4", *workers)
    assert (run.code, run.gates["agent.pass^4 >= 0.5"]["value"], reward(run, "agent")) == (0, 0.5, 7 / 8)
    assert "tool_call_id" in str(run.results[-1]["messages"])
    assert "Refund B2" in (run.folder / "report.html").read_text()


MEASURED = """
from rapidfuzz import fuzz

@pytest.mark.cutscore(
    gate=["closeness >= 0.7", "polite >= 0.5", "reward >= 0.5"],
    metrics={"closeness": cutscore.Metric(), "reward": cutscore.Metric()},
    criteria={"polite": "Is it polite?"},
)
@pytest.mark.parametrize("said", ["Yes, please", "Yes, you oaf"])
def test_reply(said, eval_record):
    ran(len(said))
    closeness = fuzz.ratio(said, "Yes, please") / 100
    eval_record(said, target="Yes", context="A passage", reward=0.75, metrics={"closeness": closeness}, reason="Fine.")
"""


def judge_by_the_word(body):
    return '{"reason": "r", "verdict": "%s"}' % ("no" if "oaf" in body["messages"][-1]["content"] else "yes")


def test_recorded_metrics_and_judged_criteria_are_gated(suite, server, workers):
    suite.write(MEASURED)
    server.reply = judge_by_the_word
    run = suite.run("--eval-judge=j", f"--eval-base-url={server.url}", *workers)
    assert (run.code, len(server.bodies)) == (0, 2)
    assert [gate["value"] for gate in run.gates.values()] == pytest.approx([(1 + 12 / 23) / 2, 0.5, 0.75], abs=0.05)
    assert {(line["reason"], line["target"], *line["context"]) for line in run.results} == {
        ("Fine.", "Yes", "A passage")
    }


def test_a_failed_judge_costs_no_second_run_of_the_body(suite, server):
    suite.write(MEASURED)
    server.reply = lambda body: "no verdict"
    options = ("--eval-judge=j", f"--eval-base-url={server.url}", "--eval-resume")
    assert suite.run(*options, out="run").code == 1
    server.reply = judge_by_the_word
    assert (suite.run(*options, out="run").code, len(suite.ran)) == (0, 2)


SHAPES = """
import unittest

@pytest.fixture
def doubled(request):
    return 2 * request.param

@pytest.mark.cutscore(gate="reward >= 0.5")
class TestShapes:
    @pytest.mark.parametrize("a", [1, 2])
    @pytest.mark.parametrize("b", [{"x": 1}, pytest.param(len, id="length")])
    def test_stacked(self, a, b):
        assert a == 1

    @pytest.mark.parametrize("doubled", [1, pytest.param(2, marks=pytest.mark.xfail)], indirect=True)
    def test_indirect(self, doubled):
        assert doubled == 2

    def test_plain(self):
        pass

class Old(unittest.TestCase):
    @pytest.mark.cutscore(gate="reward >= 0")
    def test_old(self):
        self.assertEqual(1, 2)
"""


def test_tests_of_every_shape(suite, workers):
    suite.write(SHAPES)
    run = suite.run(*workers)
    assert run.code == 0
    assert {name: reward(run, name) for name in run.summary["benchmarks"]} == {
        "stacked": 0.5,
        "indirect": 0.5,
        "plain": 1,
        "old": 0,
    }


MISTAKES = {
    "gates='reward >= 0.9'": "no argument 'gates'. Did you mean 'gate'?",
    "gate=0.9": 'cannot take gate=0.9. Write gate="reward >= 0.9"',
    "gate='echo.reward >= 0.9'": "write gate='reward >= 0.9'",
    "gate='rewrad >= 0.9'": "Did you mean 'reward'?",
    "tags=['m']": "'m', which is not a parameter",
    "metrics=['f1']": "cutscore.Metric()",
    "criteria={'kind': 'Is it kind?'}": "give a judge with --eval-judge",
    "name='a b'": "only letters, digits",
    "'reward >= 0.9'": "gate=",
    "'reward.no_drop'": "gate=",
    "'rag'": "there is no benchmark 'rag'",
}


@pytest.mark.parametrize("marker", MISTAKES)
def test_a_wrong_argument_gets_one_message(suite, marker):
    suite.write(numbers(marker))
    run = suite.run()
    assert (run.code, run.text.count("ERROR"), suite.ran) == (4, 1, [])
    assert MISTAKES[marker] in run.text


@pytest.mark.parametrize(
    ("recorded", "advice"),
    [("metrics={'f1': 1}", "metrics={'f1': cutscore.Metric()}"), ("reward=0.5", "metrics={'reward': cutscore.Metric(")],
)
def test_a_recording_that_was_not_declared_stops_the_run_and_names_the_fix(suite, recorded, advice):
    suite.write(numbers(body=f"eval_record('x', {recorded})", more=", eval_record"))
    run = suite.run("--eval-max-errors=100")
    assert (run.code, suite.ran) == (1, ["0"])
    assert advice in run.text


def test_a_test_gives_way_to_another_that_is_given_its_name(suite):
    suite.write(numbers() + numbers("name='echo'").replace("test_echo", "test_other"))
    assert list(suite.run().gates) == ["echo-echo.reward >= 0.8"]


@pytest.mark.parametrize("option", ["--eval-max-cost=1", "--eval-rpm=10", "--eval-responses=base"])
def test_options_that_limit_our_own_calls_are_refused(suite, option):
    suite.write(numbers())
    suite.run(out="base")
    run = suite.run(option)
    assert (run.code, "makes its own calls" in run.text) == (4, True)


BESIDE = """
@pytest.mark.cutscore("verbatim-copy", num_samples=3)
def test_copy(eval_example, eval_response, eval_grade):
    eval_grade(eval_example, eval_response)
"""


def test_a_benchmark_beside_it_needs_a_model_only_where_it_is_gated(suite, project, server):
    suite.write(numbers() + BESIDE)
    assert list(suite.run().summary["benchmarks"]) == ["echo"]
    project.ini("eval_gate = verbatim-copy.reward >= 0")
    refused = suite.run()
    assert (refused.code, "needs a model" in refused.text) == (4, True)
    assert suite.run("--eval-partial").code == 0
    run = project.run()
    assert (run.code, len(run.gates), len(server.bodies)) == (0, 2, 3)


def test_the_flag_with_nothing_to_score_is_refused(suite):
    suite.write("def test_unit(): pass")
    assert suite.run().code == 4


def test_a_tolerated_error_does_not_erase_an_uncovered_assert(suite, project, server):
    suite.write(
        numbers("criteria={'polite': 'Is it polite?'}", 2, "eval_record(f'said {n}'); assert n", ", eval_record")
    )
    server.reply = lambda body: "" if "said 0" in str(body) else judge_by_the_word(body)
    run = suite.run("--eval-judge=j", f"--eval-base-url={server.url}", "--eval-max-errors=1")
    again = project.command("report", run.folder, "--eval-max-errors=1")
    assert (run.code, run.echo["errors"], run.summary["passed"], again.code) == (1, 1, False, 1)


def test_the_case_that_ends_a_run_under_exitfirst_is_kept_without_its_judgement(suite, server):
    suite.write(numbers("criteria={'polite': 'Is it polite?'}", 2, "eval_record('said'); assert n", ", eval_record"))
    server.reply, server.latency = lambda body: "no verdict", 0.2
    run = suite.run("--eval-judge=j", f"--eval-base-url={server.url}", "-x")
    assert (run.code, [(line["response"], line["failed"]) for line in run.results]) == (1, [("said", True)])


def test_a_secret_in_an_id_is_refused_before_pytest_shows_it(suite, monkeypatch, workers):
    monkeypatch.setenv("SHOP_API_KEY", secret := "shop-0123456789abcdefghij")
    suite.write(numbers().replace("range(10)", "[os.environ['SHOP_API_KEY']]"))
    run = suite.run("-v", *workers)
    assert (run.code, "holds a secret" in run.text, secret in run.text, suite.ran) == (4, True, False, [])


def test_a_gate_says_when_its_metric_was_recorded_for_only_some(suite):
    marker = "gate=['length >= 1', 'reward >= 0'], metrics={'length': cutscore.Metric()}"
    suite.write(numbers(marker, body="if n < 3: eval_record(metrics={'length': 1})", more=", eval_record"))
    assert suite.run().gates["echo.length >= 1"]["reason"] == "length is 1.0000 on 3 of 10 examples"


def test_an_error_in_a_body_is_not_called_a_request(suite, project):
    suite.write(numbers(count=1, body="1 / n"))
    run = suite.run()
    assert "request" not in (run.verdict + str(run.summary["problems"]) + str(run.gates)).lower()
    assert "the test has no score: ZeroDivisionError" in project.command("report", run.folder).text
