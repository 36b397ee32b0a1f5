"""Paired gates against an earlier run."""

import asyncio
import shlex

import pytest

from tests.plugin.test_judges import judge  # noqa: F401 - a fixture
from tests.plugin.test_reuse import edited, rows, write_table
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


@pytest.mark.slow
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
        ("strict=false", "echo is scored by other rules (strict=false here, and strict=true there)"),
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
    assert run.summary["baseline"]["differences"][1].splitlines()[1:4] == [" [system]", "-Repeat.", "+Hi"]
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
    assert [(gate["value"], gate["passed"]) for gate in run.gates.values()] == [(0.75, False), *[(-0.25, False)] * 2]


def test_a_set_as_an_argument_is_the_same_in_every_process(project):
    project.write("\nclass Sets(Echo):\n    kinds: frozenset[str] = frozenset('abcdefg')\n" + marked("cutscore(Sets)"))
    assert project.run("-n2").echo["args"]["kinds"] == list("abcdefg")


def remedy(refused):
    """The options of the command that a refusal names."""
    return shlex.split(refused.text.partition("run its benchmarks with ")[2].splitlines()[0])[:-1]


def test_paired_gates_take_the_pairs_and_other_gates_take_all(project, server):
    write_table(project, rows())
    server.reply = lambda body: "no" if number(body) in (0, 10) else last_text(body)
    project.run(out="base")
    write_table(project, edited())
    server.reply = lambda body: "no" if number(body) in (3, 4, 5) or number(body) >= 50 else last_text(body)
    gates = ["--eval-gate=echo.reward.delta >= -1", "--eval-gate=echo.reward >= 0", "--eval-gate=echo.changed_rate < 1"]
    run = project.run("--eval-baseline=base", *gates)
    assert [gate["value"] for gate in run.gates.values()] == pytest.approx([-2 / 47, 44 / 58, 4 / 47])
    assert ["on 47 of 58" in gate["reason"] for gate in run.gates.values()] == [True, False, True]
    assert run.echo["flips"] == {"worse": 3, "better": 1, "same": 43}


def test_report_and_merge_hold_to_the_least_share_too(project):
    project.run(out="base")
    larger = ["--eval-arg=count=20", "--eval-baseline=base"]
    assert project.run(*larger).code == 4
    run, *shards = (
        project.run(*larger, "--eval-min-paired=50%", *shard).folder
        for shard in ([], ["--eval-shard=1/2"], ["--eval-shard=2/2"])
    )
    for command in (["report", run], ["merge", *shards]):
        assert project.command(*command, "--eval-min-paired=0.6").code == 1
        assert project.command(*command, "--eval-min-paired=0.5").echo["pairing"]["new"] == 10


def test_rows_beyond_the_limit_are_not_removed_when_the_baseline_comes_later(project):
    project.run(out="base")
    for option, removed in [("--eval-examples=4", 0), ("--eval-arg=count=4", 6)]:
        again = project.command("report", project.run(option).folder, "--eval-baseline=base", "--eval-min-paired=0.4")
        assert again.echo["pairing"] == {"paired": 4, "new": 0, "changed": 0, "removed": removed, "edited": 0}


@pytest.mark.parametrize("gate", ["echo.reward.no_drop", "echo[note=rare].reward.delta >= 0"])
def test_deleting_the_rows_that_would_fail_is_refused(project, server, gate):
    table = [[*row[:3], "rare" if row[1] < 5 else "plain"] for row in rows()]
    write_table(project, table, tag_columns=["note"])
    project.run(out="base")
    write_table(project, table[4:] if "rare" in gate else table[40:], tag_columns=["note"])
    run = project.run("--eval-baseline=base", f"--eval-gate={gate}")
    assert (run.code, len(server.bodies)) == (4, 50)
    assert f"only {'1 of the 5' if 'rare' in gate else '10 of the 50'} examples" in run.text


def test_a_gates_slice_must_pair_as_well_and_with_no_pair_it_fails(project, server):
    write_table(project, rows(), tag_columns=["note"])
    project.run(out="base")
    write_table(project, [*rows(), ["new", 99, 99, "rare"]], tag_columns=["note"])
    options = ["--eval-baseline=base", "--eval-gate=echo[note=rare].reward.delta >= 0"]
    refused = project.run(*options)
    assert (refused.code, len(server.bodies)) == (4, 50)
    assert "only 0 of the gate's 1 examples pair" in refused.text
    assert [project.run(*options, "--eval-min-paired=0", *more).code for more in ([], ["--eval-stop-early"])] == [1, 1]


def test_a_baseline_that_lacks_a_result_that_it_planned_is_refused(project):
    project.run("-k", "not n3", out="base")
    run = project.run("--eval-baseline=base")
    assert run.code == 4
    assert "no result for 1 example (n3)" in run.text


@pytest.mark.parametrize(
    ("change", "calls", "still_paired"),
    [("--eval-arg=polite=Is it kind?", 10, ["right", "unparsed_rate"]), ("--eval-judge=other", 20, ["unparsed_rate"])],
)
def test_another_judge_or_criterion_unpairs_only_what_it_produces(project, server, judge, change, calls, still_paired):  # noqa: F811
    project.run(*judge.options, out="base")
    options = [*judge.options, change]
    run = project.run(*options, "--eval-baseline=base", "--eval-min-paired=0")
    compared = [name for name in ("reward", "polite", "right", "unparsed_rate") if name in run.echo["delta"]["metrics"]]
    assert (run.code, compared) == (1, still_paired)
    refused = project.run(*options, "--eval-baseline=base")
    assert (refused.code, "another judge or criterion" in refused.text) == (4, True)
    server.bodies.clear()
    judge.bodies.clear()
    fresh = project.run(*options, *remedy(refused))
    assert (fresh.code, server.bodies, len(judge.bodies)) == (0, [], calls)
    assert project.run(*options, f"--eval-baseline={fresh.folder}").code == 0


def test_a_refresh_sets_aside_every_gate_that_needs_the_baseline(project):
    write_table(project, rows(5))
    project.run(out="base")
    write_table(project, rows(10))
    project.ini("eval_baseline = base", "eval_gate =", "  echo.changed_rate <= 0", "  echo.reward >= 1")
    fresh = project.run(*remedy(project.run("--eval-baseline=base")))
    assert (fresh.code, list(fresh.gates)) == (0, ["echo.reward >= 1"])
    assert fresh.summary["not_applied"] == ["echo.changed_rate <= 0"]


def test_latency_leaves_out_the_wait_in_our_own_queue(project, server):
    async def only_the_first_is_slow(body):
        await asyncio.sleep(1.5 * (len(server.bodies) == 1))
        return last_text(body)

    server.reply = only_the_first_is_slow
    figures = project.run("--eval-concurrency=1").serving["echo"]
    assert figures["latency_p50"]["value"] < 1.5 <= figures["latency_p95"]["value"]


def test_scoring_again_with_no_copy_of_the_baseline_says_that_it_is_not_applied(project):
    project.run(out="base")
    run = project.run("--eval-baseline=base")
    (run.folder / "baseline.jsonl").unlink()
    again = project.run(f"--eval-responses={run.folder}", model=False)
    assert again.summary["not_applied"] == ["echo.reward.no_drop"]


NEEDS_FIXTURE = """
ANSWERS = set()


@pytest.fixture(autouse=True)
def answers():
    ANSWERS.update(map(str, range(20)))


class Checked(Echo):
    def score(self, example, text):
        return cutscore.Score(reward=float(text in ANSWERS), answer=text)
"""


def test_a_baseline_is_not_lowered_by_scoring_it_without_the_fixtures(project, server):
    test = NEEDS_FIXTURE + marked("cutscore(Checked, count=20)")
    project.write(test)
    project.run(out="base")
    project.write(test + "\nEDITED = True\n")
    server.reply = wrong_below(10)
    run = project.run("--eval-baseline=base")
    assert run.code == 4
    assert "--eval-responses=" in run.text
    assert project.run("--eval-responses=base", out="renewed", model=False).code == 0
    assert project.run("--eval-baseline=renewed").code == 1
