"""Whole runs on published responses, compared with the published verdicts one by one."""

import json

import pytest

from tests.benchmarks.standard.rows import jsonl, read


def run(project, name, source, column):
    outcome = project.command("run", name, "-m", f"column:{column}", "-a", json.dumps({"source": str(source)}))
    assert outcome.code == 0, outcome.text
    return outcome, {result["id"]: result for result in outcome.results}


@pytest.mark.parametrize(("model", "right"), [("6b_finetuning", 286), ("175b_verification", 742)])
@pytest.mark.slow
def test_gsm8k(project, reference_data, model, right):
    problems, solutions = (read(reference_data / f"gsm8k/{name}.jsonl") for name in ("test", "solutions"))
    rows = [
        {"id": at, **solved, **problem} for at, (problem, solved) in enumerate(zip(problems, solutions, strict=True))
    ]
    (project.path / "joined.jsonl").write_bytes(jsonl(rows))
    _, scores = run(project, "gsm8k", "joined.jsonl", f"{model}.solution")
    assert [scores[str(row["id"])]["reward"] for row in rows] == [row[model]["is_correct"] for row in rows]
    assert sum(score["reward"] for score in scores.values()) == right


def test_math(project, reference_data):
    source = reference_data / "math/responses.jsonl"
    _, scores = run(project, "math-500", source, "response")
    assert {id_: score["reward"] for id_, score in scores.items()} == {r["id"]: r["is_correct"] for r in read(source)}
    assert sum(score["reward"] for score in scores.values()) == 375


@pytest.mark.slow
def test_mmlu_pro(project, reference_data):
    source = reference_data / "mmlu_pro/llama.jsonl"
    _, scores = run(project, "mmlu-pro", source, "generated_text")
    readings = {
        row["question_id"]: (scores[str(row["question_id"])].get("answer"), row["pred"]) for row in read(source)
    }
    assert sum(ours == published for ours, published in readings.values()) == 909
    assert {id_: pair for id_, pair in readings.items() if pair[0] not in (None, pair[1])} == {11071: ("I", "F")}
    assert sum(score["reward"] for score in scores.values()) == 446


def test_ifeval(project, reference_data):
    source = reference_data / "ifeval/gpt4.jsonl"
    outcome, scores = run(project, "ifeval", source, "response")
    verdicts = [
        (row["key"], ours["id"], (ours["strict"], ours["loose"]), published)
        for row in read(source)
        for ours, *published in zip(scores[str(row["key"])]["answer"], row["strict"], row["loose"], strict=True)
    ]
    assert len(verdicts) == 554
    # The manual says why this one differs.
    assert [(key, kind, ours) for key, kind, ours, published in verdicts if ours != tuple(published)] == [
        (1122, "keywords:letter_frequency", (True, True)),
    ]
    metrics = outcome.summary["benchmarks"]["ifeval"]["metrics"]
    expected = {"reward": 288 / 360, "prompt_loose": 296 / 360}
    expected |= {"instruction_strict": 475 / 554, "instruction_loose": 483 / 554}
    assert {name: metrics[name]["value"] for name in expected} == pytest.approx(expected)
