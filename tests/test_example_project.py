import shutil

import pytest

MODEL = "--eval-model=python:helpdesk:respond"


@pytest.fixture
def example(project, pytestconfig):
    (project.path / "test_echo.py").unlink()
    shutil.copytree(pytestconfig.rootpath / "examples", project.path, dirs_exist_ok=True)
    return project


def test_a_plain_pytest_runs_the_unit_tests_and_spends_nothing(example, server):
    run = example.run("--ignore=test_routing.py", model=False)
    assert sorted(outcome for outcome, _ in run.junit.values()) == ["passed"] * 2 + ["skipped"] * 4
    assert (run.code, server.bodies, run.folder.exists()) == (0, [], False)


def test_the_marked_test_is_gated_with_no_model(example):
    run = example.run("test_routing.py", "--cutscore", "--eval-partial", model=False)
    assert (run.code, run.gates["routing.reward >= 0.9"]["value"]) == (0, 0.9)


def test_with_a_model_it_gates(example, workers):
    good = example.run(MODEL, *workers, model=False)
    assert (good.code, len(good.gates), good.gates["tickets.reward >= 0.8"]["value"]) == (0, 7, 0.9)
    assert good.gates["replies.next_step >= 0.6"]["value"] == 4 / 6
    code = example.path / "helpdesk.py"
    code.write_text(code.read_text().replace('"shipping":', '"delivery":').replace("> 30", "> 31"))
    code.write_text(code.read_text().replace("Thank you for telling us. ", ""))
    worse = example.run(MODEL, model=False)
    assert (worse.code, worse.gates["tickets.reward >= 0.8"]["value"]) == (1, 0.6)
    assert worse.gates["refunds.reward >= 1"]["value"] == 5 / 6
    assert worse.gates["replies.polite >= 1"]["value"] == 0


def test_report_and_merge_need_none_of_the_users_code(example):
    whole = example.run(MODEL, model=False)
    shards = [example.run(MODEL, f"--eval-shard={index}/2", model=False).folder for index in (1, 2)]
    for file in example.path.glob("*.py"):
        file.unlink()
    counts = [line["counts"] for line in whole.results if line["counts"]]
    right, listed, wanted = (sum(count[name] for count in counts) for name in ("right", "listed", "wanted"))
    assert 1 > whole.gates["order-numbers.f1 >= 0.8"]["value"] == pytest.approx(2 * right / (listed + wanted))
    assert example.command("merge", *shards).summary == example.command("report", whole.folder).summary == whole.summary


def test_the_shops_suite_names_the_scenario_that_broke(project, pytestconfig, workers):
    (project.path / "test_echo.py").unlink()
    shutil.copytree(pytestconfig.rootpath / "examples/shop", project.path, dirs_exist_ok=True)
    first = project.run("--cutscore", *workers, model=False)
    assert (first.code, [line["reward"] for line in first.results].count(1)) == (1, 29)
    usage, [call] = first.summary["usage"], first.results[0]["calls"]
    assert (usage["calls"], usage["cost"] > 0, call["reply"]["content"]) == (30, True, "Prices include 20% VAT.")
    assert project.command("accept", out="baseline").code == 0
    app = project.path / "assistant.py"
    app.write_text(app.read_text().replace("take 5 days", "take a while"))
    run = project.run("--cutscore", *workers, model=False)
    failed = [gate for gate, result in run.gates.items() if not result["passed"]]
    assert (failed, run.summary["benchmarks"]["evals"]["broken"]) == (["evals.broken <= 0"], ["test_refund_time"])
