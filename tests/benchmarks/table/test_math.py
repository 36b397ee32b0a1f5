import json

import pytest

from tests.benchmarks.standard.rows import jsonl
from tests.support.server import last_text

MATRIX = r"\begin{pmatrix} 1 \\ 2 \end{pmatrix}"


@pytest.mark.parametrize(
    ("target", "text", "args", "reward", "answer"),
    [
        (r"\frac12", r"\boxed{1} No: \boxed{0.5}", {}, 1, "0.5"),
        (r"\frac12", "0.5", {}, 0, None),
        (r"\frac12", "0.5", {"parser": "text"}, 1, "0.5"),
        (r"\frac12", "<a>2/4</a>", {"tag": "a"}, 1, "2/4"),
        ("2, 5, 9", r"\boxed{2}, \boxed{5} and \boxed{9}", {}, 1, "2, 5, 9"),
        ("9, 2", r"$x_1 = \boxed{2}$, and $x_2 = \boxed{9}$", {}, 1, "2, 9"),
        ("2, 9", "- \\(\\boxed{2}\\)\n- \\(\\boxed{9}\\)", {}, 1, "2, 9"),
        ("9", r"\boxed{2} or \boxed{9}", {}, 0, "2, 9"),
        ("9", r"\boxed{2} or else \boxed{9}", {}, 0, "2, 9"),
        ("9", r"\boxed{2} \quad \text{or} \quad \boxed{9}", {}, 0, "2, 9"),
        ("9", r"\boxed{2} cm, or maybe \boxed{9} cm", {}, 0, "2, 9"),
        ("9", r"\boxed{2}, so the answer is \boxed{9}", {}, 1, "9"),
        ("0.5", r"\boxed{\frac12} or \boxed{0.5}", {}, 1, "0.5"),
        ("9", r"\boxed{9}. I put it in \boxed{}.", {}, 1, "9"),
        ("9", r"\boxed{9} \boxed{\ }", {}, 1, "9"),
        ("9", "\\boxed{9}\n\nProblem: Halve 4.\n\\boxed{2}", {}, 1, "9"),
        (["1", "2"], r"\boxed{1+1}", {}, 1, "1+1"),
        (r"So it is $\boxed{2}$, of 3.", r"\boxed{2}", {}, 1, "2"),
        (MATRIX.replace(" ", ""), rf"\boxed{{{MATRIX}}}", {}, 1, MATRIX),
    ],
)
def test_scores(scored, target, text, args, reward, answer):
    score = scored({"target": target}, text, reward="math", **args)
    assert (score.reward, score.answer) == (reward, answer)


def test_a_worked_solution_is_no_target(refusal):
    assert "target_pattern" in refusal('prompt,target\nq,"Half of 8.\n#### 4"', reward="math")


@pytest.mark.slow
def test_no_response_stalls_a_worker_or_the_scoring_of_a_baseline(project, server):
    replies = {"tower": "9^{9^{9^{9^{9}}}}", "long": r"\frac{1}{2}+" * 90_000 + "1", "right": "6/2"}
    server.reply = lambda body: rf"\boxed{{{replies[last_text(body)]}}}"
    (project.path / "t.jsonl").write_bytes(jsonl({"id": name, "prompt": name, "target": "3"} for name in replies))
    words = ["run", "t.jsonl", "-m", "m", "-b", server.url, "-a", '{"reward": "math"}']
    first = project.command(*words, "--", "-n2")
    assert {each["id"]: each["reward"] for each in first.results} == {"tower": 0, "long": 0, "right": 1}

    plan = json.loads((first.folder / "run.json").read_text())
    (first.folder / "run.json").write_text(json.dumps({**plan, "scoring": plan["scoring"] - 1}))
    # As a wrong scorer would have left them, so that the gate passes only if they are scored again.
    (first.folder / "results.jsonl").write_bytes(jsonl({**each, "reward": 1.0} for each in first.results))
    replies.update(tower="3", long="3")
    second = project.command(*words, f"--eval-baseline={first.folder}", "--eval-gate=t.reward.delta > 0.6", "--", "-n2")
    assert second.code == 0, second.text
