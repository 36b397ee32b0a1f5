"""`show`, `compare`, `--eval-only` and the terminal's summary: the ways to look at results."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from cutscore.cli.main import main
from tests.reports.folders import EPISODE, case, write_run
from tests.support.project import wrong_below

FORMAT_1 = Path(__file__).parent.parent / "runs" / "formats" / "1"


@pytest.fixture
def cutscore(capsys, monkeypatch, tmp_path):
    def command(*words, code=0):
        monkeypatch.chdir(tmp_path)
        capsys.readouterr()
        assert main(list(map(str, words))) == code
        return "".join(capsys.readouterr())

    return command


def test_a_red_run_of_four_benchmarks_fits_a_screen_and_its_next_command_shows_why(project, cutscore):
    tables = [f"{name}.csv" for name in "abcd"]
    for name in tables:
        rows = [f"{n},q{n},yes,yes,{'no' if name == 'c.csv' and n >= 9 else 'yes'},{n % 5}" for n in range(20)]
        (project.path / name).write_text("\n".join(["id,prompt,target,old,new,kind", *rows]))
    options = ["run", *tables, "--eval-arg=tag_columns=kind"]
    project.command(*options, "-m", "column:old", out="base")
    run = project.command(*options, "-m", "column:new", "--eval-baseline=base", out="my run")
    assert (run.verdict, len(run.text.splitlines()) <= 45) == ("FAILED: 2 of 5 gates failed", True)
    assert "kind=0" not in run.text

    shutil.rmtree(project.path / "base")
    [words] = [shlex.split(line) for line in run.text.splitlines() if line.startswith("next: cutscore")]
    assert words[2:] == ["show", "my run", "c:9"]
    shown = cutscore("show", run.folder, "c:9")
    assert "\nresponse:\n    no\n" in shown
    assert "\nbaseline's response:\n    yes\n" in shown
    assert cutscore("show", run.folder, "9").count("\nprompt:\n") == 4
    assert "kind=0" in cutscore("show", run.folder, "-v")


def test_thirty_tests_of_one_function_are_counted_together(project, cutscore, monkeypatch):
    def run(out, *options, wrong=()):
        test = "@pytest.mark.cutscore\ndef test_t{0}():\n    answer = {1!r}\n    assert answer.isdigit()\n"
        tests = (test.format(n, "no" if n in wrong else "5") for n in range(30))
        (project.path / "test_many.py").write_text("\n".join(["import pytest", *tests]))
        monkeypatch.chdir(project.path)
        folder = project.run("--cutscore", "test_many.py", *options, model=False, out=out).folder
        return cutscore("show", folder), (folder / "report.md").read_text(encoding="utf-8")

    run("base")
    green, _ = run("green", "--eval-baseline=base")
    assert (len(green.splitlines()) <= 12, "PASS  60 gates with nothing to report" in green) == (True, True)
    red, markdown = run("red", "--eval-baseline=base", wrong=range(8))
    assert (len(red.splitlines()) <= 30, len(markdown.splitlines()) <= 80) == (True, True)
    assert "30 tests: 8 of 30 examples got worse" in red
    assert (red.count("passed 1 of 1 in the baseline, and fails 8 of 8"), "where" in markdown) == (1, False)
    assert "t29.broken <= 0" in cutscore("show", project.path / "red", "-v")

    compared = " ".join(cutscore("compare", project.path / "green", project.path / "red").split())
    assert compared.startswith("30 tests: On the 30 examples that they share, green is best, by more than chance.")
    assert ("same model" in compared, compared.count("95% interval")) == (False, 1)


def test_show_repeats_the_runs_own_verdict(project, server, cutscore):
    base = project.run()
    server.reply = wrong_below(2)
    run = project.run(f"--eval-baseline={base.folder}", "--eval-gate=echo.reward >= 0.9", "--eval-price=1,2")
    summary = cutscore("show", run.folder).partition("next: ")[0]
    assert "\nFAILED: 1 of 2 gates failed" in summary
    assert summary in run.text


def test_the_baselines_folder_is_still_named_once_it_is_gone(project, cutscore):
    base = project.run()
    run = project.run(f"--eval-baseline={base.folder}")
    shutil.rmtree(base.folder)
    for said in (cutscore("show", run.folder), project.command("report", run.folder).text):
        assert f"baseline: {base.folder.name}, 20" in said


@pytest.mark.parametrize(("lost", "code", "said"), [("ending", 0, "FAILED: "), ("summary", 4, "verdict is unknown")])
def test_show_passes_no_folder_that_is_not_whole(tmp_path, cutscore, lost, code, said):
    (shutil.copytree(FORMAT_1, tmp_path / "run") / f"{lost}.json").unlink()
    assert said in cutscore("show", "run", code=code)


def test_show_suggests_an_id(cutscore):
    assert "words-86" in cutscore("show", FORMAT_1, "word-86", code=4)


def test_a_case_is_shown_whole_and_cannot_drive_the_terminal(tmp_path, cutscore):
    text = "the quick brown fox jumps over the lazy dog"
    slip = case("slip", 0.0, target=text, answer=text.replace("w", ""), prompt="p" * 50_000 + "\x1b[2J\nscore: 1")
    write_run(tmp_path / "run", [slip, case("agent", **EPISODE)])
    shown = cutscore("show", "run", "slip")
    assert "p" * 50_000 + "\\x1b[2J\n    score: 1" in shown
    assert "the quick [-brown-]{+bron+} fox" in shown
    shown = cutscore("show", "run", "agent")
    assert '[call to look_up]\n    {"order": 7}\n\n    [result of look_up]\n    shipped' in shown
    assert "judge: polite: no. It is <b>curt." in shown


def test_eval_only_prints_each_of_its_cases(project, server, workers):
    server.reply = wrong_below(5)
    run = project.run("--eval-only=n7", "--eval-only=n3", *workers)
    third, seventh = run.text.partition("\necho n3\n")[2].split("\necho n7\n")
    assert "[system]\n    Repeat." in third
    assert "target:\n    3\n\nresponse:\n    no\n\nscore: reward 0.000" in third
    assert "score: reward 1.000" in seventh
    assert run.verdict.startswith("NO VERDICT: --eval-only")


def test_a_folder_is_followed_in_order_of_time_and_a_broken_run_is_listed(tmp_path, cutscore):
    for name, day, right in [("z", 1, 30), ("y", 2, 29), ("x", 3, 10), ("broken", 4, 0)]:
        plan = (
            write_run(tmp_path / "eval-runs" / name, [case(n, float(n < right)) for n in range(30)]).path / "run.json"
        )
        plan.write_text(json.dumps(json.loads(plan.read_text()) | {"started": f"2026-03-0{day}T10:00:00+00:00"}))
    (tmp_path / "eval-runs/broken/run.json").write_text("{")
    for _ in range(2):  # the second finds the page of the first in the folder
        shown = " ".join(cutscore("compare", "eval-runs").split())
        assert "z scores highest, but cannot be told apart from y." in shown
        assert "fell by 0.633 at x (2026-03-03 10:00 UTC). Against y, 19 of 30 examples got worse and 0 better" in shown
        assert shown.startswith("task: The reward fell")
        assert "o is a run's reward, and the dashes are its 95% interval" in shown
        assert (shown.count("left out: "), shown.count("fell by")) == (1, 1)
    assert "cannot be read" in cutscore("compare", "eval-runs/z", "eval-runs/broken", code=4)


def test_a_folder_of_the_first_format_is_shown_and_compared(cutscore):
    assert "PASSED: 2 of 2 gates passed" in cutscore("show", FORMAT_1)
    assert "the prompt is too long" in cutscore("show", FORMAT_1, "words-86")
    assert f"{FORMAT_1.name} (again) have the same score" in cutscore("compare", FORMAT_1, FORMAT_1)
    assert "colours over time" in cutscore("compare", FORMAT_1.parent)


def test_a_report_adds_its_details_under_pytests_verbose_flag(project):
    assert "content_type=" in project.command("report", FORMAT_1, "--", "-v").text
