"""Runs the manual's code samples, page by page and in order, against a loopback server."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cutscore.plugin.config.options import OPTIONS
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
ANSWERS |= {"colour is grass": "B", "Invoice 17": '{"total": 12.5, "zip": "08010"}'}


def good_model(body):
    if "\nCriterion: " in last_text(body):
        return '{"reason": "It is.", "verdict": "yes"}'
    return next((answer for cue, answer in ANSWERS.items() if cue in last_text(body)), None) or perfect_copy(body)


def samples(page):
    blocks = [(language, NOT_RUN.sub("", code).strip()) for language, code in BLOCK.findall(page.read_text())]
    return [(language, code) for language, code in blocks if code]


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda page: page.name)
def test_the_samples_run(page, server, tmp_path):
    server.reply = good_model
    # The hub's datasets are out of reach, and the embedded model has tests of its own.
    (tmp_path / "pytest.ini").write_text(OFFLINE)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"OPENAI_BASE_URL": server.url, "PATH": path, "HF_HUB_OFFLINE": "1"}

    def run(*words):
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{words}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"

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
            run("bash", "-ec", re.sub(r"-m local\S*", "-m m", code))
        elif language == "ini":
            run("cutscore", "run", "verbatim-copy", "-m", "m")
        elif language == "python" and "def test_" in code:
            (tmp_path / "sample.py").write_text(code)
            run("pytest", "sample.py", "--eval-model=m", "--eval-examples=3")
        elif language == "python":
            run("python", "-c", code)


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
