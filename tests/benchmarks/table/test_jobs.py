"""Everyday evaluations, each as one run of a file as it is."""

import csv
import json
from statistics import fmean

import pytest

import cutscore
from tests.support.project import GRADING
from tests.support.server import last_text

TEAMS = ["billing", "technical"]
TICKETS = [
    {"Ticket no": f"0{n}", "Subject": "Help", "Ticket text": f"{{{{ {n} }}}} {TEAMS[n % 2]}", "Team": TEAMS[n % 2]}
    for n in range(30)
]
CLASSIFY = {"id_column": "Ticket no", "target_column": "Team", "reward": "label"}
SHORT, FULL = "Route: {{ subject }}", 'Route: {{ subject }}\n{{ row["Ticket text"] }}'


@pytest.fixture
def run(project):
    """Scores a table in a test file of the user's. With no model it asks the server."""

    def run(table, *options, model=None, out=None, **args):
        project.pytester.makepyfile(
            test_echo=f"import pytest\n@pytest.mark.cutscore({table!r})" + GRADING.format(name="test_row")
        )
        given = [f"--eval-arg={key}={value}" for key, value in args.items()]
        chosen = [f"--eval-model={model}"] if model else []
        asks = not model and not any(option.startswith("--eval-responses") for option in options)
        return project.run(*chosen, *given, *options, model=asks, out=out)

    return run


def write(project, name, rows):
    with (project.path / name).open("w", newline="", encoding="utf-8") as file:
        if name.endswith(".csv"):
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)


def values(outcome):
    (benchmark,) = outcome.summary["benchmarks"].values()
    return {name: metric["value"] for name, metric in benchmark["metrics"].items()}


def said(outcome):
    return " ".join(outcome.text.split())


def logged_scores(path, column, **args):
    benchmark = cutscore.load(path, **args)
    texts = benchmark.logged_responses(column)
    return [(texts[example.id], benchmark.score(example, texts[example.id])) for example in benchmark.examples()]


@pytest.mark.parametrize(("model", "right"), [("6b_finetuning", 286), ("175b_verification", 742)])
def test_gsm8k_gives_each_published_verdict(reference_data, model, right):
    path = reference_data / "gsm8k/solutions.jsonl"
    args = {"target_column": "ground_truth", "target_pattern": "A: (.*)", "pattern": "A: (.*)", "decimal_mark": "."}
    scores = logged_scores(path, f"{model}.solution", **args)
    published = [json.loads(line)[model] for line in path.read_text().splitlines()]
    assert sorted((text, score.reward) for text, score in scores) == sorted(
        (each["solution"], each["is_correct"]) for each in published
    )
    assert (sum(score.reward for _, score in scores), len(scores)) == (right, 1319)


def test_nq_gives_the_published_figures(reference_data):
    scores = [score for _, score in logged_scores(reference_data / "nq/dpr.jsonl", "prediction", reward="qa")]
    assert (sum(score.reward for score in scores), len(scores)) == (1477, 3610)
    assert fmean(score.metrics["answer_f1"] for score in scores) == pytest.approx(0.477848, abs=5e-7)


def test_worked_solutions_lead_to_the_arguments_that_they_need(project, server, run):
    write(project, "sums.jsonl", [{"question": "Twice 1,000?", "answer": "2 * 1,000 = 2,000\n#### 2,000"}])
    server.reply = lambda body: "2 times 1,000 is 2,000."
    assert "target_pattern, such as '#### (.*)'" in said(run("sums.jsonl", parser="last_number"))
    args = {"parser": "last_number", "target_pattern": "#### (.*)"}
    assert "set the argument decimal_mark" in said(run("sums.jsonl", **args))
    assert server.bodies == []
    assert values(run("sums.jsonl", **args, decimal_mark="."))["reward"] == 1


def route(body):
    return "technical" if "technical" in last_text(body) else "Billing."


@pytest.mark.slow
def test_a_paired_gate_chooses_between_two_templates(project, server, run):
    write(project, "tickets.csv", TICKETS)
    server.reply = route
    assert values(run("tickets.csv", out="short", template=SHORT, **CLASSIFY))["accuracy"] == 0.5
    full = run(
        "tickets.csv",
        "--eval-baseline=short",
        "--eval-gate=tickets.reward.delta.low > 0",
        out="full",
        template=FULL,
        **CLASSIFY,
    )
    assert full.code == 0, full.text
    assert full.summary["benchmarks"]["tickets"]["flips"] == {"worse": 0, "better": 15, "same": 15}
    assert "Route: Help\n{{ 7 }} technical" in map(last_text, server.bodies)
    back = run("tickets.csv", "--eval-baseline=full", template=SHORT, **CLASSIFY)
    assert (back.code, back.gates["tickets.reward.no_drop"]["passed"]) == (1, False)


@pytest.mark.slow
def test_an_edited_cell_is_neither_paired_nor_scored_on_its_old_response(project, server, run):
    rows = [{"prompt": f"Ticket {n}", "plan": "free", "note": "", "target": "billing"} for n in range(10)]
    write(project, "t.csv", rows)
    server.reply = route
    run("t.csv", out="plain")
    first = run("t.csv", "--eval-baseline=plain", out="first", template="{{ prompt }} {{ plan }}")
    assert first.summary["benchmarks"]["t"]["pairing"]["paired"] == 10
    write(project, "t.csv", [rows[0] | {"plan": "paid"}, rows[1] | {"note": "seen"}, *rows[2:]])
    second = run("t.csv", "--eval-baseline=first", template="{{ plan }}: {{ prompt }}", tag_columns="plan")
    assert second.summary["benchmarks"]["t"]["pairing"] == {
        "paired": 9,
        "new": 0,
        "changed": 1,
        "removed": 0,
        "edited": 0,
    }
    again = run("t.csv", "--eval-responses=first", template="{{ prompt }} {{ plan }}")
    assert (again.code, values(again)["error_rate"]) == (1, 0.1)


@pytest.mark.parametrize(
    ("name", "row", "args"),
    [
        ("quiz.csv", {"A": "red", "B": "green", "C": "blue", "Answer": "B"}, {"choice_columns": "A,B,C"}),
        (
            "quiz.jsonl",
            {"choices": ["red", "green", "blue"], "answer": 1},
            {"choices_column": "choices", "first_index": 0},
        ),
    ],
)
def test_multiple_choice(project, server, run, name, row, args):
    replies = ["The answer is (B).", "**B**", "B. green", "green", "The answer is C", "A or B"]
    write(project, name, [{"question": f"{n}: the colour of grass?"} | row for n in range(len(replies))])
    server.reply = lambda body: replies[int(last_text(body)[0])]
    scores = values(run(name, **args))
    assert (scores["reward"], scores["unparsed_rate"]) == pytest.approx((4 / 6, 1 / 6))
    assert "0: the colour of grass?\nA. red\nB. green\nC. blue" in map(last_text, server.bodies)
    assert "the model would not see; add {}={}".format(*next(iter(args.items()))) in said(run(name))


def test_fields_are_scored_and_gated_one_by_one(project, server, run):
    write(project, "bills.csv", [{"prompt": n, "total": "12.50", "zip": "08010", "Due date": ""} for n in range(4)])
    schema = {"type": "object", "properties": {"zip": {"type": "string"}}, "required": ["total"]}
    (project.path / "bill.json").write_text(json.dumps(schema))

    def extract(body):
        answer = {"Due date": None, "zip": "08010" if last_text(body) == "0" else 8010, "total": 12.5}
        return "I cannot." if last_text(body) == "3" else f"Here it is:\n```json\n{json.dumps(answer)}\n```"

    server.reply = extract
    gates = {"bills.field_total >= 0.75": True, "bills.field_zip >= 0.75": False, "bills.valid_schema >= 0.5": False}
    options = [f"--eval-gate={gate}" for gate in gates]
    outcome = run("bills.csv", *options, target_columns="total,zip,Due date", schema="bill.json")
    assert (outcome.code, {gate: each["passed"] for gate, each in outcome.gates.items()}) == (1, gates)
    expected = {"reward": 7 / 12, "all_fields": 0.25, "valid_json": 0.75, "field_zip": 0.25, "field_Due-date": 0.75}
    assert {name: values(outcome)[name] for name in expected} == pytest.approx(expected)


APP = """
import json

from pydantic import BaseModel


class Quote(BaseModel):
    price: int


def quote(messages, inputs):
    assert "target" not in inputs
    return Quote(price=10 * inputs["order"]["seats"])


def near(answer, target, inputs):
    return abs(json.loads(answer)["price"] - int(target)) <= inputs["slack"]
"""


def test_an_app_takes_the_row_and_its_object_meets_a_reward_function(project, run, workers):
    project.pytester.makepyfile(shop=APP)
    write(
        project,
        "t.jsonl",
        [{"id": n, "prompt": "Price?", "order": {"seats": n}, "slack": 10, "target": 10} for n in range(4)],
    )
    outcome = run(
        "t.jsonl", "--eval-gate=t.reward >= 0.75", *workers, model="python:shop:quote", reward="python:shop:near"
    )
    assert outcome.code == 0, outcome.text
    assert {each["id"]: (json.loads(each["response"]), each["reward"]) for each in outcome.results} == {
        str(n): ({"price": 10 * n}, n < 3) for n in range(4)
    }


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["helper", "cell"])
def test_a_baseline_that_todays_reward_function_scores_otherwise_must_be_scored_again(project, server, run, edited):
    def grade(slack, cell, *options, out=None):
        project.pytester.makepyfile(
            helper=f"SLACK = {slack}",
            rule="from helper import SLACK\ndef near(a, t, i): return int(a) <= SLACK + i['more']",
        )
        write(project, "t.jsonl", [{"prompt": str(n), "more": cell} for n in range(20)])
        return run("t.jsonl", *options, out=out, reward="python:rule:near")

    assert values(grade(19, 0, out="lenient"))["reward"] == 1
    edit = {"helper": (4, 0), "cell": (19, -15)}[edited]
    refused = grade(*edit, "--eval-baseline=lenient")
    assert (refused.code, len(server.bodies)) == (4, 20)
    assert "it scores otherwise today" in refused.text

    grade(*edit, "--eval-responses=lenient", out="rescored")
    strict = grade(*edit, "--eval-baseline=rescored")
    assert (strict.code, values(strict)["reward"]) == (0, 0.25), strict.text
    assert strict.summary["benchmarks"]["t"]["flips"] == {"worse": 0, "better": 0, "same": 20}


def test_logged_outputs_are_scored_afresh_in_every_run(project, server, run):
    def log(*outputs):
        write(
            project,
            "log.jsonl",
            [{"prompt": n, "answer": "a", "out": {"text": text}} for n, text in enumerate(outputs)],
        )
        return run("log.jsonl", model="column:out.text")

    first = log("a", "a", "b", "")
    assert (first.code, values(first)["reward"], values(first)["unparsed_rate"]) == (0, 0.5, 0.25)
    second = log("a", "a", "a", None)
    assert (second.code, values(second)["reward"], values(second)["error_rate"]) == (1, 1, 0.25)
    assert "target's own column" in said(run("log.jsonl", model="column:answer"))
    assert server.bodies == []


def test_a_fine_tuning_file_needs_no_argument(project, server, run):
    chats = [[{"role": "system", "content": "Echo."}, {"role": "user", "content": word}] for word in "abcd"]
    write(project, "tune.jsonl", [{"messages": [*chat, {"role": "assistant", "content": "a"}]} for chat in chats])
    assert values(run("tune.jsonl"))["reward"] == 0.25
    assert sorted((body["messages"] for body in server.bodies), key=str) == chats
