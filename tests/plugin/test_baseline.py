"""Paired gates against an earlier run."""

import pytest

from tests.support.project import marked, number, wrong_below
from tests.support.server import last_text, perfect_copy, refusal

HUNDRED = "--eval-arg=count=100"


@pytest.mark.parametrize(("turned", "code", "p_value"), [(8, 1, 2**-8), (4, 0, 2**-4), (0, 0, 1)])
def test_a_baseline_brings_no_drop(project, server, turned, code, p_value):
    project.run(HUNDRED, out="base")
    server.reply = wrong_below(turned)
    run = project.run(HUNDRED, "--eval-baseline=base")
    gate = run.gates["echo.reward.no_drop"]
    assert (run.code, gate["p_value"], gate["value"]) == (code, p_value, -turned / 100)


def test_no_drop_gates_are_corrected_together(project, server):
    project.write(marked("cutscore(Echo)", "cutscore(Echo, name='other', offset=100)"))
    project.run(HUNDRED, out="base")
    server.reply = wrong_below(5)  # p = 0.031: enough for one gate, not for two
    assert project.run(HUNDRED, "--eval-baseline=base", "-k", "not other").code == 1
    assert project.run(HUNDRED, "--eval-baseline=base").code == 0


def test_delta_gates(project, server):
    server.reply = wrong_below(10)
    project.run(HUNDRED, out="base")
    server.reply = wrong_below(12)
    expected = {
        "echo.reward.delta >= -0.02": True,
        "echo.reward.delta > -0.02": False,
        "echo.reward.delta.low >= -0.02": False,
        "echo.reward.delta.high >= 0": True,
        "echo[odd=1].reward.delta >= -0.019": False,
        "echo.reward.low >= 0.8": True,
        "echo.reward.high <= 0.9": False,
    }
    run = project.run(HUNDRED, "--eval-baseline=base", *(f"--eval-gate={gate}" for gate in expected))
    assert {text: gate["passed"] for text, gate in run.gates.items()} == expected
    assert "too few examples" in run.gates["echo.reward.delta.low >= -0.02"]["reason"]


def test_a_near_miss_is_printed_with_enough_digits(project, server):
    server.reply = lambda body: "=0.89999"
    run = project.run("--eval-gate=echo.reward >= 0.9")
    assert run.code == 1
    assert "reward is 0.89999, which is not >= 0.9" in run.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("offset=1", "the content of 10 differs"),
        ("count=13", "only 10 of echo's 13 examples pair with it (3 are new"),
        ("strict=false", "its signature is 'echo|version=1|strict=true'"),
    ],
)
def test_a_baseline_of_other_examples_is_refused(project, server, change, message):
    project.run(out="base")
    run = project.run("--eval-baseline=base", f"--eval-arg={change}")
    assert (run.code, len(server.bodies)) == (4, 10)
    assert message in run.text


def test_another_prompt_sampling_or_a_prefix_is_allowed_and_reported(project):
    project.run(out="base")
    run = project.run("--eval-baseline=base", "--eval-arg=wording=Hi", "--eval-temperature=1", "--eval-examples=6")
    assert run.code == 0
    assert [line.split(":")[0] for line in run.summary["baseline"]["differences"]] == ["sampling", "echo"]
    assert run.echo["delta"]["metrics"]["reward"]["n"] == 6


def test_the_baselines_seed_is_taken(project, server, workers):
    project.write(marked("cutscore('verbatim-copy', num_samples=5)"))
    server.reply = perfect_copy
    base, run = project.run(out="base"), project.run("--eval-baseline=base", *workers)
    assert (run.code, [line["target"] for line in run.results]) == (0, [line["target"] for line in base.results])


def test_failed_requests_count_against_the_run_on_either_side(project, server):
    server.reply = lambda body: refusal(400, "no") if number(body) == 0 else "no"
    project.run(out="base")
    assert project.run("--eval-baseline=base").code == 4
    server.reply = lambda body: refusal(400, "no") if number(body) == 1 else "no"
    gates = ["--eval-gate=echo.reward.delta >= -1", "--eval-gate=echo.reward.delta <= 1"]
    run = project.run("--eval-baseline=base", "--eval-max-errors=1", *gates)
    assert [gate["value"] for gate in run.gates.values()] == [-0.1, 0.1]


def test_set_metrics_are_gated_and_paired(project, server, workers):
    rows = "".join(f"{number},{'odd' if number % 2 else 'even'}\n" for number in range(40))
    (project.path / "parity.csv").write_text("prompt,target\n" + rows)
    project.write(marked("cutscore('parity.csv', reward='label')"))

    def parity(body):
        return "odd" if number(body) % 2 else "even"

    server.reply = parity
    project.run(out="base")
    server.reply = lambda body: "even" if number(body) < 20 else parity(body)
    run = project.run("--eval-baseline=base", "--eval-gate=parity.f1.no_drop", "--eval-gate=parity.f1 > 0", *workers)
    macro_f1 = (40 / 50 + 20 / 30) / 2
    assert run.gates["parity.f1 > 0"]["value"] == pytest.approx(macro_f1)
    assert run.gates["parity.f1.no_drop"]["value"] == pytest.approx(macro_f1 - 1)
    assert (run.code, run.gates["parity.f1.no_drop"]["p_value"]) == (1, pytest.approx(2**-10))

    server.reply = lambda body: refusal(400, "no") if int(last_text(body)) < 10 else parity(body)
    gates = ["--eval-gate=parity.f1 >= 0.8", "--eval-gate=parity.f1.no_drop"]
    run = project.run("--eval-baseline=base", "--eval-max-errors=10", *gates)
    assert [(gate["value"], gate["passed"]) for gate in run.gates.values()] == [(0.75, False), (-0.25, False)]


def test_a_set_as_an_argument_is_the_same_in_every_process(project):
    project.write("\nclass Sets(Echo):\n    kinds: frozenset[str] = frozenset('abcdefg')\n" + marked("cutscore(Sets)"))
    assert project.run("-n2").echo["args"]["kinds"] == list("abcdefg")
