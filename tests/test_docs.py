"""Runs the manual's code samples, page by page and in order, against a loopback server."""

import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest

from cutscore.cli.main import main
from cutscore.plugin.config.options import OPTIONS
from tests.support.project import call_main, drop_bytecode
from tests.support.server import last_text, perfect_copy

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NAMED_FILE = re.compile(r"`([\w-]+\.\w+)`:\n\n```(?:csv|json|jinja)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Set-up and measurements, which CI or `make` runs whole.
NOT_RUN = re.compile(r"^(make|pip|git|cd|python (-m )?scripts|CUTSCORE_\w+=)\b.*", re.MULTILINE)
OFFLINE = "[pytest]\neval_arg =\n  fox.source=sample\n  market-mood.source=sample\n  mnist-adversarial.source=sample"
ANSWERS = {"Peru": "<answer>Lima</answer>", "Kenya": "<answer>Nairobi</answer>", "Norway": "<answer>Oslo</answer>"}
ANSWERS |= {"charged twice": "billing", "log in": "technical"}
OF_ONE_RUN = re.compile(r"eval-runs/[\w-]+|\d{4}-\d\d-\d\d \d\d:\d\d UTC|^=+ cutscore =+$", re.MULTILINE)
PROGRAMS = {"cutscore": main, "pytest": pytest.main}
# Leaves a command in the folder $0, says so with an empty line, and reads back its exit code.
RELAY = r"""
exec 3>&1 4<&0 >&2 < /dev/null
relay() {
    printf '%s\0' "$@" > "$0/words"
    env -0 > "$0/variables"
    echo >&3
    read -r code <&4
    cat "$0/stdout"
    return "$code"
}
cutscore() { relay cutscore "$@"; }
pytest() { relay pytest "$@"; }
"""


def good_model(body):
    if "\nCriterion: " in last_text(body):
        asked = body["messages"][0]["content"]
        verdict = '"tie"' if '"tie"' in asked else "5" if "whole number" in asked else '"yes"'
        return f'{{"reason": "It is.", "verdict": {verdict}}}'
    return next((answer for cue, answer in ANSWERS.items() if cue in last_text(body)), None) or perfect_copy(body)


def samples(page):
    blocks = [(language, NOT_RUN.sub("", code).strip()) for language, code in BLOCK.findall(page.read_text())]
    return [(language, code) for language, code in blocks if code]


def assert_is_quoted_truly(page, output):
    """The page's `console` block is a part of the output, but for line breaks, times and the names of runs."""
    (quoted,) = (code for language, code in samples(page) if language == "console")
    quoted, output = (" ".join(OF_ONE_RUN.sub("", text).split()) for text in (quoted, output))
    assert quoted in output


def run_process(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, f"{words}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"


def run_relayed(script, exchange):
    """bash runs the script, and this process each `cutscore` and `pytest` in it, which is far quicker to start."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    said = ""
    with subprocess.Popen(["bash", "-ec", RELAY + script, exchange], text=True, bufsize=1, **pipes) as shell:
        for _ in shell.stdout:
            words, variables = ((exchange / name).read_text().split("\0")[:-1] for name in ("words", "variables"))
            drop_bytecode(Path.cwd())
            with patch.dict(os.environ, (variable.split("=", 1) for variable in variables)):
                code, stdout, stderr = call_main(PROGRAMS[words[0]], words[1:])
            said = f"{words}\n{stdout[-3000:]}{stderr[-3000:]}"
            (exchange / "stdout").write_text(stdout)
            print(int(code), file=shell.stdin)
    assert shell.returncode == 0, f"{script}\n{said}"


@pytest.fixture
def shell(preloaded, server, tmp_path, tmp_path_factory, monkeypatch):
    server.reply = good_model
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # The hub's datasets are out of reach, and the embedded model has tests of its own.
    (tmp_path / "pytest.ini").write_text(OFFLINE)
    return partial(run_relayed, exchange=tmp_path_factory.mktemp("exchange"))


def test_a_relayed_command_keeps_its_output_variables_and_exit_code(shell, server, tmp_path):
    shell("cutscore --version > 'a file'; OPENAI_API_KEY=own cutscore run verbatim-copy -m m -n 1")
    assert (tmp_path / "a file").read_text().startswith("cutscore ")
    assert server.headers[0]["Authorization"] == "Bearer own"
    with pytest.raises(AssertionError, match="not a run folder"):
        shell("cutscore show nowhere\ntrue")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda page: page.name)
def test_the_samples_run(page, shell, tmp_path):
    if page.name == "README.md":  # one page goes through the installed programs
        shell = partial(run_process, "bash", "-ec")
    files = {code.strip(): name for name, code in NAMED_FILE.findall(page.read_text())}
    for language, code in samples(page):
        named = re.match(r"# ([\w.]+)\n", code)
        if named:
            (tmp_path / named[1]).write_text(code)
        if code in files or language == "csv":
            (tmp_path / files.get(code, "tickets.csv")).write_text(code)
        elif language == "sh":
            if "--eval-labels" in code:  # people fill the sheet in between two samples
                sheet = tmp_path / "labels.csv"
                sheet.write_bytes(sheet.read_bytes().replace(b",\r\n", b",yes\r\n"))
            shell(re.sub(r"-m local\S*", "-m m", code))
        elif language == "ini":
            shell("cutscore run verbatim-copy -m m")
        elif language == "python" and "mark.cutscore" in code:
            (tmp_path / "sample.py").write_text(code)
            shell("pytest sample.py --eval-model=m --eval-examples=3")
        elif language == "python":
            run_process("python", "-c", code)
    if page.name == "tutorial.md":
        shell("pytest --cutscore > said || true")
        assert_is_quoted_truly(page, (tmp_path / "said").read_text())


def test_the_readme_quotes_the_shop(shell, tmp_path):
    left_by_runs = shutil.ignore_patterns("baseline", "eval-runs")
    shutil.copytree(ROOT / "examples/shop", tmp_path, ignore=left_by_runs, dirs_exist_ok=True)
    shell("pytest --cutscore || cutscore accept")
    shell("sed -i.bak 's/take 5 days/take a while/' assistant.py; pytest --cutscore > said || true")
    assert_is_quoted_truly(ROOT / "README.md", (tmp_path / "said").read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_option_is_in_the_manual():
    text = (ROOT / "docs/options.md").read_text()
    assert [option.flag for option in OPTIONS if f"| `{option.flag}" not in text] == []
