"""Real runs, made once, and a real browser."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from cutscore.runs.run import Run
from tests.reports.firefox import firefox_at
from tests.reports.folders import case, write_run
from tests.reports.hostile_benchmark import HOSTILE
from tests.support.server import ModelServer, completion, last_text, perfect_copy, refusal

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
NO_BACKGROUND_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
    "--no-proxy-server",
]


@dataclass(frozen=True)
class Finished:
    folder: Path
    output: str

    @property
    def run(self):
        return Run.open(self.folder)

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")


def clean_environment():
    unwanted = ("OPENAI_", "PYTEST_ADDOPTS", "PYTEST_XDIST_")
    return {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}


def evaluate(root, name, reply, *arguments, status):
    environment = clean_environment()

    def serve_and_run():
        with ModelServer() as server:
            server.reply = reply
            options = [*server.options_beside(arguments), f"--eval-out={root / name}", *arguments]
            command = [sys.executable, "-m", "pytest", *options]
            return subprocess.run(command, cwd=root, env=environment, capture_output=True, encoding="utf-8")

    # Playwright's event loop may hold this thread, and the server starts one of its own.
    with ThreadPoolExecutor() as pool:
        process = pool.submit(serve_and_run).result()
    assert process.returncode == status, process.stdout + process.stderr
    return Finished(root / name, process.stdout)


COPYING = ["--pyargs", "cutscore.benchmarks.verbatim_copy", "--eval-arg=seed=1", "--eval-examples=40"]


@pytest.fixture(scope="session")
def earlier(tmp_path_factory):
    """40 perfect copies."""
    return evaluate(tmp_path_factory.mktemp("copying"), "earlier", perfect_copy, *COPYING, status=0)


@pytest.fixture(scope="session")
def regressed(earlier):
    """Against `earlier`, cases 10 to 15 have a slip, 16 is cut off, and 17 and 18 are refused."""
    run = earlier.run
    places = {run.transcript(key).target: place for place, key in enumerate(run.plan.cases())}

    def reply(body):
        text = perfect_copy(body).removeprefix("<answer>").removesuffix("</answer>")
        place = places[text]
        if 10 <= place <= 15:
            return f"<answer>{text[:20]}§§{text[21:]}</answer>"
        if place == 16:
            return completion("<answer>zebra crossing", finish_reason="length")
        if place in (17, 18):
            return refusal(400, f"the prompt has {9000 + place} tokens")
        return perfect_copy(body)

    options = [
        "--eval-model=candidate",
        f"--eval-baseline={earlier.folder}",
        "--eval-gate=verbatim-copy.reward >= 0.5",
        "--eval-max-errors=2",
        "--eval-price=2,10",
        "--eval-temperature=0.5",
    ]
    return evaluate(earlier.folder.parent, "regressed", reply, *COPYING, *options, status=1)


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """`HOSTILE` wherever a user or a model can put text."""
    root = tmp_path_factory.mktemp("hostile")
    shutil.copy(Path(__file__).with_name("hostile_benchmark.py"), root / "test_hostile.py")

    def reply(body):
        if "refuse" in last_text(body):
            return refusal(400, HOSTILE)
        return completion(f"{HOSTILE}\ud800\x00", reasoning_content=HOSTILE)

    options = [f"--eval-model={HOSTILE}", f"--eval-sampling={json.dumps({'user': HOSTILE})}", "--eval-max-errors=2"]
    return evaluate(root, "run", reply, *options, "--tb=no", "--no-header", status=0)


@pytest.fixture
def mixed(tmp_path):
    """A run of 36 examples and its baseline, with three tries each: 7 broke, 12 flake, 1 raises and 2 are fixed."""

    def run(name, passes):
        cases = [
            case(n, float(rollout >= 3 - count), rollout=rollout)
            if count is not None
            else case(n, rollout=rollout, error="ConnectionError: down")
            for n, count in enumerate(passes)
            for rollout in range(3)
        ]
        return write_run(tmp_path / name, cases)

    return run("now", [0] * 7 + [1] * 12 + [None] + [3] * 16), run("before", [3] * 7 + [2] * 12 + [3] * 15 + [0] * 2)


def installed(*names):
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        stop = pytest.fail if os.environ.get("CUTSCORE_REQUIRE_BROWSER") else pytest.skip
        stop(f"no {names[0]} on PATH")
    return executable


@pytest.fixture
def firefox(tmp_path_factory):
    with firefox_at(installed("firefox", "firefox-esr"), tmp_path_factory.mktemp("profile")) as driven:
        yield driven


@pytest.fixture(scope="module")
def browser():
    executable = installed(*BROWSERS)
    from playwright.sync_api import sync_playwright

    # Module scope, since Playwright's event loop would get in the way of later tests that start their own.
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=executable, args=NO_BACKGROUND_TRAFFIC)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a file. Whatever the test then does, the page must log nothing, open no dialog and fetch nothing."""
    context = browser.new_context(offline=True)
    visited, requested, complaints = [], [], []
    context.on("request", lambda request: requested.append(request.url))
    context.on("console", lambda message: complaints.append(message.text))
    context.on("weberror", lambda error: complaints.append(error.error))
    context.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))

    def open_file(path, fragment=""):
        page = context.new_page()
        visited.append(path.as_uri())
        page.goto(path.as_uri() + fragment)
        return page

    yield open_file
    context.close()
    assert complaints == []
    assert [url for url in requested if not url.startswith("data:")] == visited
