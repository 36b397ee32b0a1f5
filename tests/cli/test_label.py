"""From a judged run, through a sheet that people fill in, to a report."""

import csv
import json

import pytest

from cutscore.cli.main import main
from tests.support.project import Outcome, marked

CRITERIA = {"right": "Is it right?", "kind": "Is it kind?"}
APP = """
import re

def respond(messages):
    number = messages[-1]["content"]
    if number == "fail":
        raise RuntimeError("down")
    return f"Réponse {number}"

def other(messages):
    return "Autre " + messages[-1]["content"]

def judge(messages):
    number = int(re.search(r"<response-\\w+>\\n\\w+ (\\d+)", messages[-1]["content"])[1])
    return {"reason": "Why not.", "verdict": "yes" if number < 16 or "kind?" in messages[-1]["content"] else "no"}
"""
OPTIONS = ("--eval-model=python:app:respond", "--eval-judge=python:app:judge")


def people(row):
    """They accept 12 of 20, where the judge accepts 16."""
    return "yes" if row["criterion"] == "kind" or int(row["response"].split()[1]) < 12 else "no"


class Desk:
    def __init__(self, project, capsys):
        self.project, self._capsys, self.sheet = project, capsys, project.path / "labels.csv"
        project.pytester.makepyfile(app=APP)
        project.write(
            marked(f"cutscore('t.csv', name='echo', reward='judge', criteria={CRITERIA}, tag_columns=['low'])")
        )
        self.table(range(20))

    def table(self, prompts):
        rows = (f"{prompt},{'ny'[place < 10]}" for place, prompt in enumerate(prompts))
        (self.project.path / "t.csv").write_text("\n".join(["prompt,low", *rows]))

    def run(self, *args, out="run"):
        names_model = any(word.startswith("--eval-model") for word in args)
        return self.project.run(*OPTIONS[names_model:], *args, out=out, model=False)

    def command(self, *words):
        self._capsys.readouterr()
        code = main(list(map(str, words)))
        return Outcome(code, " ".join("".join(self._capsys.readouterr()).split()), self.project.path / "again", None)

    def draw(self, *args):
        assert self.command("label", "run", *args).code == 0
        with self.sheet.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def report(self, rows, label, *args, run="run"):
        self.sheet.write_text("key,label\n" + "".join(f"{row['key']},{label(row)}\n" for row in rows))
        return self.project.command("report", run, "--eval-labels=labels.csv", *args)


@pytest.fixture
def desk(project, capsys):
    return Desk(project, capsys)


def value(run, metric):
    return pytest.approx(run.echo["metrics"][metric]["value"])


def test_the_sheet_has_one_rollout_of_each_drawn_example_and_no_verdict(desk):
    desk.run("--eval-rollouts=3")
    rows = desk.draw("-n", 8)
    assert " ".join(rows[0]) == "key benchmark id criterion question prompt context response target label"
    assert [(row["criterion"], row["question"]) for row in rows] == list(CRITERIA.items()) * 8
    assert (len({row["id"] for row in rows}), {row["label"] for row in rows}) == (8, {""})
    assert rows[0]["response"].startswith("Réponse")
    assert "Why not" not in str(rows)
    whole = desk.draw("-n", 99)
    assert (len(whole), whole[:16]) == (40, rows)
    assert desk.draw("-n", 8, "--seed", 1) != rows
    report = desk.report(whole, lambda _: "no")
    assert {each["rollout"] for each in report.summary["disagreements"]} == {0, 1, 2}


def test_labels_correct_the_rate_without_the_judge_or_the_code(desk):
    desk.project.ini("eval_gate =", " echo.right_corrected >= 0.7", " echo.right_agreement >= 0.8")
    run = desk.run()
    assert (run.code, len(run.summary["not_applied"]), "right_corrected" in run.echo["metrics"]) == (0, 2, False)
    for file in ("app.py", "test_echo.py", "t.csv"):
        (desk.project.path / file).unlink()
    report = desk.report(desk.draw(), people)
    assert [value(report, name) for name in ("right", "right_corrected", "right_agreement")] == [0.8, 0.6, 0.8]
    assert report.echo["metrics"]["kind_corrected"]["low"] < 0.85 < 1 == value(report, "kind_corrected")
    assert report.echo["slices"]["low=n"]["right_corrected"]["value"] == pytest.approx(0.2)
    assert (report.code, [gate["passed"] for gate in report.gates.values()]) == (1, [False, True])
    found = [(each["criterion"], each["judge"], each["people"]) for each in report.summary["disagreements"]]
    assert (found, report.summary["warnings"]) == ([("right", True, False)] * 4, [])


def test_people_may_stop_but_what_they_skip_counts_at_its_worst(desk):
    desk.table(range(40))
    desk.run()
    rows = desk.draw()
    stopped = desk.report(rows, lambda row: people(row) if row in rows[:10] else "")
    assert (stopped.echo["metrics"]["right_corrected"]["n"], stopped.summary["warnings"]) == (5, [])
    skipped = [row for row in rows if row["criterion"] == "kind"][:10]
    gates = ["echo.kind_corrected >= 0.9", "echo.kind_agreement >= 0.9", "echo.kind_corrected <= 0.9"]
    report = desk.report(rows, lambda row: "" if row in skipped else people(row), *(f"--eval-gate={g}" for g in gates))
    assert (value(report, "kind_corrected"), value(report, "kind_agreement")) == (1, 1)
    assert report.echo["metrics"]["kind_corrected"]["low"] < 0.75
    assert [gate["value"] for gate in report.gates.values()] == pytest.approx([0.75, 0.75, 1])
    assert "skipped labels (10)" in report.gates[gates[0]]["reason"]
    assert "skips 10 of its 80 rows in use, first row 3" in report.summary["warnings"][0]


def without_seed(rows):
    """As the first releases wrote the keys."""
    return [row | {"key": row["key"].partition("s")[0]} for row in rows]


@pytest.mark.parametrize(("seed", "keys", "kept"), [(0, list, 150), (7, list, 30), (7, without_seed, 150)])
@pytest.mark.slow
def test_sorting_or_deleting_rows_does_not_hide_what_was_skipped(desk, seed, keys, kept):
    desk.table(range(150))
    desk.run()
    rows = [row for row in keys(desk.draw("-n", 150, "--seed", seed)) if row["criterion"] == "kind"]
    rows.sort(key=lambda row: int(row["response"].split()[1]))
    # People would accept these 30 alone, which is a fifth.
    gate = "echo.kind_corrected >= 0.5"
    report = desk.report(rows[:kept], lambda row: "yes" if row in rows[:30] else "", f"--eval-gate={gate}")
    assert (report.code, report.gates[gate]["value"]) == (1, pytest.approx(0.2, abs=0.03))
    assert report.echo["metrics"]["kind_corrected"]["low"] < 0.2


@pytest.mark.parametrize(("keys", "labels", "passed"), [(list, 29, False), (list, 30, True), (without_seed, 30, True)])
def test_a_gate_needs_thirty_labels(desk, keys, labels, passed):
    desk.table(range(60))
    desk.run()
    rows, gate = keys(desk.draw("-n", 50, "--seed", 42)), "echo.kind_corrected >= 0.9"
    report = desk.report(rows, lambda row: "yes" if row in rows[: 2 * labels] else "", f"--eval-gate={gate}")
    assert (report.gates[gate]["passed"], report.summary["warnings"]) == (passed, [])
    assert ("labels 29 of these 60 examples, and a gate needs 30" in report.gates[gate]["reason"]) is not passed


def test_failed_requests_count_against_the_corrected_rate_and_no_label_fails_closed(desk):
    desk.table([*range(19), "fail"])
    desk.run("--eval-max-errors=1")
    rows = [row for row in desk.draw() if row["criterion"] == "kind"]
    gates = ["--eval-gate=echo.kind_corrected >= 1", "--eval-gate=echo.right_corrected >= 0"]
    report = desk.report(rows, people, "--eval-max-errors=1", *gates)
    assert [(gate["value"], gate["passed"]) for gate in report.gates.values()] == [
        (pytest.approx(0.95), False),
        (None, False),
    ]


def test_labels_hold_for_the_same_responses_alone(desk):
    desk.run()
    rows = desk.draw()
    desk.project.run("--eval-responses=run", "--eval-baseline=run", out="same", model=False)
    assert value(desk.report(rows, people, run="same"), "right_corrected") == 0.6
    desk.run("--eval-model=python:app:other", out="other")
    refused = desk.report(rows, people, run="other")
    assert (refused.code, refused.folder.exists()) == (4, False)
    assert "40 of its 40 rows in use are about no judged response of other" in refused.text


def test_a_flags_gate_on_labels_is_refused_without_them(desk):
    run = desk.run("--eval-gate=echo.right_corrected >= 0.5")
    assert (run.code, "cutscore report --eval-labels" in run.text) == (4, True)


def test_a_part_of_a_run_or_one_with_no_judge_is_refused(desk, project):
    desk.run("--eval-shard=1/2", out="shard")
    (desk.run(out="killed").folder / "ending.json").unlink()
    project.write(marked("cutscore(Echo)"))
    project.run(out="plain")
    for name, cause in {"shard": "cutscore merge", "killed": "--eval-resume", "plain": "no judged case"}.items():
        refused = desk.command("label", name)
        assert (refused.code, cause in refused.text, desk.sheet.exists()) == (4, True, False)


def test_with_every_case_labelled_the_rate_is_the_peoples(desk, reference_data):
    file = reference_data / "nq/judged.jsonl"
    by_prompt = {f"[user]\n{row['question']}": row for row in map(json.loads, file.read_text().splitlines())}
    desk.project.pytester.makepyfile(
        app=f"""
        VERDICTS = { {prompt: row["judge"] for prompt, row in by_prompt.items()}!r}
        def judge(messages):
            return {{"verdict": VERDICTS["\\n".join(messages[-1]["content"].splitlines()[1:3])]}}
        """
    )
    desk.project.write(marked(f"cutscore({str(file)!r}, name='echo', reward='judge')"))
    desk.run("--eval-model=column:prediction")
    report = desk.report(desk.draw("-n", 300), lambda row: by_prompt[row["prompt"]]["people"])
    rates = [value(report, f"correct{suffix}") for suffix in ("", "_corrected", "_agreement")]
    assert (rates, len(report.summary["disagreements"])) == ([206 / 300, 214 / 300, 258 / 300], 42)
