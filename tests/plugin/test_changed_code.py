"""Old results never vouch for new code, wherever in the project that code is."""

import json
import sys
from importlib import import_module

import pytest

from cutscore.project_code import fingerprint
from tests.support.project import marked
from tests.support.server import last_text

MODEL = "--eval-model=python:app:respond"
APP = "import helper\ndef respond(messages):\n    return helper.answer(messages[-1]['content'])"


def write_helper(project, body):
    project.pytester.makepyfile(helper=f"def answer(text):\n    return {body}")


@pytest.fixture
def app(project):
    project.pytester.makepyfile(app=APP)
    write_helper(project, "text")
    return lambda *args, **where: project.run(MODEL, *args, model=False, **where)


@pytest.mark.parametrize("examples", [5, 10], ids=["unfinished", "finished"])
def test_a_run_is_not_resumed_or_refreshed_once_an_imported_module_has_changed(project, app, examples):
    app(f"--eval-examples={examples}", out="run")
    assert app(f"--eval-examples={examples}", "--eval-resume", out="run").summary["reused"] == examples
    write_helper(project, "'broken'")
    for refused in (app("--eval-resume", out="run"), app("--eval-responses=run")):
        assert (refused.code, "a module that it imports" in refused.text) == (4, True)


def test_an_older_run_with_no_fingerprint_is_not_resumed(project, app):
    file = app(out="run").folder / "run.json"
    plan = json.loads(file.read_text())
    file.write_text(json.dumps({key: plan[key] for key in plan.keys() - {"fingerprint", "ini_gates"}}))
    assert app("--eval-resume", out="run").code == 4
    assert app("--eval-baseline=run").code == 0


def test_shards_of_two_versions_are_not_merged(project, app):
    first = app("--eval-shard=1/2")
    write_helper(project, "text.strip()")
    merged = project.command("merge", first.folder, app("--eval-shard=2/2").folder)
    assert (merged.code, "the function's code" in merged.text) == (4, True)


def test_judgements_are_made_again_once_the_judges_helper_has_changed(project):
    project.pytester.makepyfile(
        judge="import helper\ndef judge(messages):\n    return {'reason': 'r', 'verdict': helper.answer('')}"
    )
    (project.path / "echo.csv").write_text("prompt,target\n1,1\n")
    project.write(marked("cutscore('echo.csv', reward='judge')"))
    write_helper(project, "'yes'")
    project.run("--eval-judge=python:judge:judge", out="run")
    write_helper(project, "'no'")
    again = project.run("--eval-judge=python:judge:judge", "--eval-responses=run", model=False)
    assert again.echo["metrics"]["reward"]["value"] == 0


def write_table(project, slack):
    rows = "".join(f"{number},{number},{number},{slack}\n" for number in range(20))
    (project.path / "echo.csv").write_text("id,prompt,target,slack\n" + rows)


@pytest.mark.parametrize("edit", ["helper", "cell"])
def test_a_baseline_does_not_fit_once_the_reward_function_scores_it_otherwise(project, server, edit, workers):
    """By the old rule the baseline has 0, so no drop from it could show."""
    near = "abs(int(answer) - int(target)) <= helper.answer(0) + int(inputs['slack'])"
    project.pytester.makepyfile(rewards=f"import helper\ndef near(answer, target, inputs):\n    return {near}")
    project.write(marked("cutscore('echo.csv', reward='python:rewards:near')"))
    write_table(project, 0)
    write_helper(project, "0")
    server.reply = lambda body: str(int(last_text(body)) + 1)
    project.run(out="base")
    write_table(project, 1) if edit == "cell" else write_helper(project, "10")
    server.reply = lambda body: "1000"
    run = project.run("--eval-baseline=base", *workers)
    assert (run.code, "was 0, and is 1" in run.text) == (4, True)


IMPORTS = {
    "at the top": "import shop.stock.counts",
    "in a function": "def later():\n    from shop.stock import counts",
    "relative": "from . import stock\nfrom .stock.counts import *",
    "through another module": "from shop import middle",
    "by a name": "import importlib\ndef later():\n    importlib.import_module('shop.stock.counts')",
    "by a name that is worked out": "from importlib import import_module\ndef later(name):\n    import_module(name)",
}


@pytest.mark.parametrize("how", IMPORTS)
def test_the_fingerprint_follows_imports_and_nothing_else(pytester, how):
    pytester.makepyfile(
        **{"shop/front": IMPORTS[how], "shop/middle": "import shop.stock.counts", "shop/stock/counts": "", "other": ""}
    )
    pytester.syspathinsert()
    module, counts = import_module("shop.front"), pytester.path / "shop/stock/counts.py"

    def after(file, content):
        file.write_bytes(content)
        return fingerprint(module)

    first = after(counts, b"a = 1\n")
    assert first == after(counts, b"a = 1\r\n") == after(pytester.path / "other.py", b"b = 2")
    assert first != after(counts, b"a = 2\n")
    assert "other" not in sys.modules


def test_a_library_installed_into_any_folder_is_not_the_project(pytester):
    pytester.makepyfile(uses_library="import vendored, own", own="", **{"vendored/__init__": ""})
    (pytester.mkdir("vendored-1.0.dist-info") / "RECORD").write_text("vendored/__init__.py,sha256=x,0\n")
    pytester.syspathinsert()
    module = import_module("uses_library")
    before = fingerprint(module)
    pytester.makepyfile(**{"vendored/__init__": "VERSION = 2"})
    assert fingerprint(module) == before
    pytester.makepyfile(own="VERSION = 2")
    assert fingerprint(module) != before
