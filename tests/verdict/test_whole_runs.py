"""The verdict as the exit code of a real run."""

from tests.support.project import marked, wrong_below


def test_a_benchmark_whose_every_request_failed_fails_the_run(project, workers):
    (project.path / "none.jsonl").write_text(
        "".join(f'{{"id": "n{n}", "response": null, "error": "down"}}\n' for n in range(10))
    )
    run = project.run("--eval-responses=none.jsonl", "--eval-max-errors=10", *workers, model=False)
    assert (run.code, run.summary["problems"]) == (1, ["echo has no scored case: every request failed"])


def test_a_run_whose_only_benchmark_is_skipped_passes_only_as_a_part(project):
    project.write(marked("cutscore(Echo)", "skip"))
    assert (project.run().code, project.run("--eval-partial").code) == (1, 0)


def test_a_number_out_of_range_costs_no_request_and_its_percentage_is_a_gate(project):
    refused = project.run("--eval-gate=echo.truncated_rate <= 5")
    assert (refused.code, len(project.server.bodies)) == (4, 0)
    assert "Did you mean 0.05 or 5%?" in refused.text
    project.server.reply = wrong_below(1)
    project.ini("eval_gate =", "  echo.truncated_rate <= 5%", "  echo.reward >= 95%")
    run = project.run()
    assert (run.code, [gate["passed"] for gate in run.gates.values()]) == (1, [True, False])
