"""The loop of a pull request: a baseline is made, committed, failed, improved and renewed."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from cutscore.cli.main import main
from tests.support.project import call_main, marked, number, wrong_below
from tests.support.server import last_text, refusal

TEST = """
import os, pytest
@pytest.mark.cutscore
@pytest.mark.parametrize("n", range({count}))
def test_{name}(n):
    assert n >= int(os.environ["WRONG_BELOW"])
"""


def accept(*words):
    code, stdout, stderr = call_main(main, ["accept", *map(str, words)])
    return code, stdout + stderr


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.run(["git", *identity, *words], capture_output=True, text=True, check=True).stdout


def printed_command(run):
    """The arguments of the `accept` command that the run printed, which its Markdown must have too."""
    (command,) = set(re.findall(r"cutscore accept (.*)", run.text))
    assert "cutscore accept" in (run.folder / "report.md").read_text()
    return shlex.split(command)


class Loop:
    """A repository with benchmarks that are tables, or ordinary tests."""

    def __init__(self, project, monkeypatch, kind):
        self.project, self._monkeypatch, self._kind = project, monkeypatch, kind
        (project.path / "test_echo.py").unlink()
        project.ini("eval_baseline = baseline")
        git("init", "-q")

    def write(self, name, count):
        if self._kind == "table":
            Path(f"{name}.csv").write_text("id,prompt,target\n" + "".join(f"{n},{n},{n}\n" for n in range(count)))
            test = "import pytest" + marked(f"cutscore('{name}.csv')")
        else:
            test = TEST.format(name=name, count=count)
        Path(f"test_{name}.py").write_text(test)

    def run(self, wrong=0, **where):
        self._monkeypatch.setenv("WRONG_BELOW", str(wrong))
        self.project.server.reply = wrong_below(wrong)
        return self.project.run("--cutscore", model=self._kind == "table", **where)

    def commit(self):
        """The lines that the diff adds."""
        git("add", "baseline")
        added = [line for line in git("diff", "--cached").splitlines() if re.match(r"\+[^+]", line)]
        git("commit", "-qm", "Accept")
        return added


@pytest.fixture(params=["table", "ordinary test"])
def loop(project, monkeypatch, request):
    return Loop(project, monkeypatch, request.param)


@pytest.mark.slow
def test_the_whole_loop(loop, project, tmp_path):
    loop.write("echo", 40)
    first = loop.run(wrong=8)
    assert (first.code, "no baseline yet" in first.gates["echo.reward.no_drop"]["reason"]) == (1, True)
    assert accept(*printed_command(first))[0] == 0
    loop.commit()
    same = loop.run(wrong=8)
    assert (same.code, "cutscore accept" in same.text, loop.run(wrong=20).code) == (0, False, 1)

    better = loop.run(wrong=2)
    assert (better.code, better.echo["improved"], printed_command(better)) == (0, True, [better.folder.name])
    artifact = shutil.move(better.folder, tmp_path / "from-ci")
    code, said = accept(artifact)
    assert (code, "0.950 on 40 examples, was 0.800 on 40; 6 better" in said) == (0, True)
    assert loop.commit() == [f"+echo\t{n}\t0\t1" for n in range(2, 8)]

    loop.write("echo", 44)
    assert loop.run(wrong=2).code == 0
    loop.write("other", 5)
    grown = loop.run(wrong=2)
    assert (grown.code, [text for text, gate in grown.gates.items() if not gate["passed"]]) == (
        1,
        ["other.reward.no_drop"],
    )
    assert accept(*printed_command(grown))[0] == 0
    assert loop.run(wrong=2).code == 0

    Path("test_echo.py").unlink()
    shrunk = loop.run(wrong=2)
    assert (shrunk.code, printed_command(shrunk)) == (1, [shrunk.folder.name, "--drop=echo"])
    assert project.command("report", shrunk.folder).code == 1
    code, said = accept(shrunk.folder)
    assert (code, "--drop=echo" in said, "one command" in said) == (4, True, True)
    assert (accept(*printed_command(shrunk))[0], loop.run(wrong=2).code) == (0, 0)


@pytest.fixture
def accepted(project):
    project.ini("eval_baseline = baseline")
    project.run(out="eval-runs/first")
    assert accept()[0] == 0
    return project.path / "baseline"


def test_a_run_with_no_baseline_yet_fails_wherever_it_is_judged(project):
    project.ini("eval_baseline = baseline")
    run = project.run()
    project.ini()
    assert (project.command("report", run.folder).code, project.run("--eval-resume", out=run.folder).code) == (1, 1)


@pytest.mark.parametrize("change", ["--eval-arg=count=30", "--eval-arg=strict=false"])
def test_the_inis_baseline_that_does_not_fit_fails_its_gate_and_a_flags_is_refused(project, accepted, change):
    run = project.run(change)
    assert (run.code, run.echo["scored"] > 0, printed_command(run)) == (1, True, [run.folder.name])
    assert project.command("report", run.folder).code == 1
    assert project.run(change, "--eval-baseline=baseline").code == 4


def test_the_printed_command_replaces_the_baseline_that_the_run_used(project, accepted):
    Path("nightly.ini").write_text("[pytest]\neval_baseline = nightly")
    before = Path("baseline/scores.txt").read_text()
    assert accept(*printed_command(project.run("-c", "nightly.ini", "--eval-arg=count=3")))[0] == 0
    assert (Path("baseline/scores.txt").read_text(), Path("nightly/scores.txt").exists()) == (before, True)


@pytest.mark.parametrize("args", [("-k", "not other"), ("--eval-examples=8",), ("--eval-arg=other.offset=100",)])
def test_a_gain_is_offered_only_where_accepting_it_would_work_and_hide_no_drop(project, server, args):
    project.ini("eval_baseline = baseline")
    project.write(marked("cutscore(Echo)") + marked("cutscore(Echo, name='other', offset=100)", name="test_other"))
    server.reply = wrong_below(100)
    assert accept(project.run().folder)[0] == 0
    server.reply = lambda body: "no" if number(body) >= 100 and "offset" in args[0] else last_text(body)
    run = project.run(*args)
    assert ("better than the baseline" in run.text, "cutscore accept" in run.text) == (True, False)


def test_it_takes_the_run_that_started_last_and_never_a_retired_baseline(project, server, accepted):
    for wrong, name in [(1, "z"), (2, "a")]:
        server.reply = wrong_below(wrong)
        project.run(out=f"eval-runs/{name}")
    assert accept()[1].startswith(f"eval-runs{os.sep}a is now")
    shutil.rmtree("eval-runs/a")
    assert accept("eval-runs/first")[0] == 0
    assert accept()[1].startswith(f"eval-runs{os.sep}z is now")
    assert len(list(Path("eval-runs").glob("retired-*/scores.txt"))) == 3


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--eval-shard=1/2"], "one shard"),
        (["--eval-only=n1"], "--eval-only"),
        (["--eval-examples=9"], "cut echo to 9"),
        (["-k", "not n3"], "no result for 1 case"),
        (["--eval-arg=offset=100"], "1 error"),
        (["--eval-arg=count=300", "--eval-stop-early", "--eval-gate=echo.reward >= 0.1", "-oeval_baseline="], "early"),
    ],
)
def test_what_is_not_whole_is_refused(project, server, accepted, args, message):
    before = (accepted / "scores.txt").read_text()
    server.reply = lambda body: refusal(400, "no") if last_text(body) == "100" else str(number(body))
    if "--eval-stop-early" in args:
        server.reply = last_text
    code, said = accept(project.run(*args).folder)
    assert (code, message in said, (accepted / "scores.txt").read_text()) == (4, True, before)


def test_errors_within_the_allowance_are_accepted(project, server):
    server.reply = lambda body: refusal(400, "no") if number(body) == 1 else last_text(body)
    assert accept(project.run("--eval-max-errors=1").folder, "-o", "base")[0] == 0
    assert "echo\tn1\t0\terror\n" in Path("base/scores.txt").read_text()


def test_a_benchmark_with_nothing_but_errors_is_refused_even_within_it(project, server):
    server.reply = lambda body: refusal(400, "no")
    code, said = accept(project.run("--eval-max-errors=10").folder, "-o", "base")
    assert (code, "every case of echo is an error" in said, Path("base").exists()) == (4, True, False)


def test_an_error_or_an_edited_row_is_not_said_to_be_removed(project, server, accepted):
    server.reply = lambda body: refusal(400, "no") if number(body) == 1 else last_text(body)
    assert "on 9 examples, was 1.000 on 10; 1 unscored\n" in accept(project.run("--eval-max-errors=1").folder)[1]
    server.reply = last_text
    assert "on 10 examples, was 1.000 on 9; 1 newly scored\n" in accept(project.run().folder)[1]
    assert "; 10 changed\n" in accept(project.run("--eval-arg=offset=100").folder)[1]


def test_it_replaces_only_a_run_folder_of_any_release(project, pytestconfig):
    run = project.run().folder
    notes = project.pytester.makefile(".txt", **{"docs/notes": "mine"})
    assert ([accept(run, "-o", place)[0] for place in ("docs", notes, ".")], notes.read_text()) == ([4] * 3, "mine")
    assert "give -o DIR" in accept(run)[1]
    shutil.copytree(pytestconfig.rootpath / "tests/runs/formats/1", "old")
    assert accept(run, "-o", "old", "--drop=colours", "--drop=verbatim-copy")[0] == 0
    assert list(Path("eval-runs").glob("retired-*/pictures"))
    assert accept(run, "-o", shutil.copytree(run, "whole"))[0] == 0
    for place in ("old", "whole"):
        names = {file.name for file in Path(place).iterdir()}
        assert names == {".gitattributes", "results.jsonl", "run.json", "scores.txt"}


def test_what_else_the_folder_holds_stays_there(project, accepted):
    (accepted / "README.md").write_text("mine")
    assert accept("eval-runs/first", "-o", "baseline/nightly")[0] == 0
    assert accept("eval-runs/first")[0] == 0
    assert (accepted / "README.md").read_text() == "mine"
    assert project.run("--eval-baseline=baseline/nightly").code == 0


@pytest.mark.slow
def test_a_baseline_that_two_branches_accepted_is_refused_with_a_way_out(loop):
    loop.write("echo", 10)
    for wrong, branch in [(5, "start"), (1, "left"), (3, "right")]:
        git("checkout", "-qb", branch, *["start"] * (branch != "start"))
        run = loop.run(wrong).folder
        assert accept(run)[0] == 0
        loop.commit()
    with pytest.raises(subprocess.CalledProcessError):
        git("merge", "left")
    refused = loop.run()
    for code, said in [(refused.code, refused.text), accept(run)]:
        assert (code, "from one side" in said) == (4, True)
    git("checkout", "left", "--", "baseline")
    assert accept(loop.run().folder)[0] == 0


def test_scores_that_disagree_with_the_results_are_refused_and_absent_ones_are_not(project, accepted):
    scores = accepted / "scores.txt"
    scores.write_bytes(scores.read_bytes().replace(b"\n", b"\r\n"))
    assert project.run().code == 0
    scores.write_text(scores.read_text().replace("n3\t0\t1", "n3\t0\t0"))
    refused = project.run()
    assert (refused.code, "disagree, first on echo n3" in refused.text) == (4, True)
    scores.unlink()
    assert project.run().code == 0


@pytest.mark.parametrize("step", ["copyfile", "copytree", "rmtree"])
@pytest.mark.slow
def test_a_kill_leaves_a_whole_baseline(project, server, accepted, monkeypatch, step):
    server.reply = wrong_below(1)
    run, real = project.run().folder, getattr(shutil, step)

    def killed_after(*args, **options):
        real(*args, **options)
        if not options.get("ignore_errors"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(shutil, step, killed_after)
        assert accept(run)[0] == 2
    assert project.run().echo["pairing"]["paired"] == 10
    assert accept(run)[0] == 0


def test_the_report_is_added_to_githubs_summary_once_by_whoever_gives_the_verdict(project, monkeypatch, workers):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := project.path / "summary.md"))
    summary.write_text("before\n")
    project.run("--eval-shard=1/2")
    run = project.run(*workers)
    assert summary.read_text() == "before\n" + (run.folder / "report.md").read_text() + "\n"
