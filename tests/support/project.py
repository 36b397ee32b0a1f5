"""A throwaway project with one small benchmark, and what a pytest run of it leaves behind."""

import importlib
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import redirect_stderr, redirect_stdout
from itertools import count
from xml.etree import ElementTree

from _pytest.pytester import SysModulesSnapshot, SysPathsSnapshot

from cutscore.cli.main import main
from tests.support.server import last_text

STANDARD_LIBRARY = sysconfig.get_path("stdlib")

ECHO = '''
from typing import ClassVar

import pytest

import cutscore


class Echo(cutscore.Benchmark):
    """Say the number again."""

    name: ClassVar[str] = "echo"
    count: int = 10
    offset: int = 0
    wording: str = "Repeat."
    strict: bool = True

    def examples(self):
        for number in range(self.count):
            text = str(number + self.offset)
            messages = [{"role": "system", "content": self.wording}, {"role": "user", "content": text}]
            yield cutscore.Example(id=f"n{number}", messages=messages, target=text, tags={"odd": number % 2})

    def score(self, example, text):
        if text == "raise":
            raise RuntimeError("the scorer broke")
        reward = float(text[1:]) if text.startswith("=") else float(text == example.target)
        return cutscore.Score(reward=reward, answer=text or None)

    def scoring_settings(self):
        return {"strict": self.strict}
'''

GRADING = """
def {name}(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
"""


def marked(*markers, name="test_echo"):
    return "\n" + "\n".join(f"@pytest.mark.{marker}" for marker in markers) + GRADING.format(name=name)


def number(body):
    return int(last_text(body))


def wrong_below(limit):
    return lambda body: "no" if number(body) < limit else last_text(body)


def heed_interrupts():
    """A shell leaves SIGINT ignored in a background job, and children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.02)


class KeepingLibraries(SysModulesSnapshot):
    """Unloads what an inner run imported, but no library: some are slow to load, and some cannot be loaded twice."""

    def __init__(self, preserve=None):
        super().__init__(is_lasting)


def is_lasting(module):
    package = module.partition(".")[0]
    if package.startswith(("pytest_", "django")):  # a plugin that a test asked for, and its global state
        return False
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return file.startswith(STANDARD_LIBRARY) or "site-packages" in file


def drop_bytecode(root):
    """Bytecode passes for fresh when its source was rewritten within the second, at the same size."""
    for folder in list(root.rglob("__pycache__")):
        shutil.rmtree(folder, ignore_errors=True)  # a run that was started earlier may be writing there


def call_main(main, words):
    """The exit code, stdout and stderr of a program in this process, which then forgets what the program imported."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    modules, paths = KeepingLibraries(), SysPathsSnapshot()
    importlib.invalidate_caches()
    try:
        with redirect_stdout(stdout), redirect_stderr(stderr):
            code = main(words)
    except SystemExit as stop:  # argparse, after --help
        code = stop.code
    finally:
        modules.restore()
        paths.restore()
    return code, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode()


class Outcome:
    def __init__(self, code, text, folder, junit_file):
        self.code, self.text, self.folder, self._junit_file = code, text, folder, junit_file

    @property
    def summary(self):
        """Without the latencies, so that equal runs have equal summaries."""
        return {key: value for key, value in self._summary_file().items() if key != "serving"}

    @property
    def serving(self):
        return self._summary_file()["serving"]

    def _summary_file(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def verdict(self):
        """The verdict's own line, unwrapped."""
        return " ".join(
            re.search(r"^(PASSED|FAILED|SCORED|NO VERDICT): .*(\n  .*)*", self.text, re.MULTILINE)[0].split()
        )

    @property
    def echo(self):
        return self.summary["benchmarks"]["echo"]

    @property
    def gates(self):
        return {gate["gate"]: gate for gate in self.summary["gates"]}

    @property
    def results(self):
        return [json.loads(line) for line in (self.folder / "results.jsonl").read_text().splitlines()]

    @property
    def junit(self):
        """The outcome and properties of each test case, by name."""
        cases = ElementTree.parse(self._junit_file).iter("testcase")
        return {
            case.get("name"): (
                next((child.tag for child in case if child.tag not in ("properties", "system-out")), "passed"),
                {item.get("name"): item.get("value") for item in case.iter("property")},
            )
            for case in cases
        }


class Project:
    def __init__(self, pytester, server):
        self.pytester, self.server, self.path = pytester, server, pytester.path
        self._numbers = count()
        server.reply = last_text
        self.write(marked("cutscore(Echo)"))

    def write(self, tests):
        self.pytester.makepyfile(test_echo=ECHO + tests)

    def ini(self, *lines):
        (self.path / "pytest.ini").write_text("\n".join(["[pytest]", *lines]))

    def run(self, *args, out=None, model=True):
        """pytest in this process, which is ten times quicker to start."""
        drop_bytecode(self.path)
        folder, junit, own = self._places(out)
        result = self.pytester.runpytest_inprocess(*(self.server.options_beside(args) if model else ()), *own, *args)
        return Outcome(result.ret, f"{result.stdout.str()}\n{result.stderr.str()}", folder, junit)

    def command(self, *args, out=None, process=False):
        """`cutscore`, through its `main` unless the test needs a process."""
        drop_bytecode(self.path)
        folder, junit, _ = self._places(out)
        extra = [f"--junitxml={junit}"] if args[0] in ("run", "report", "merge") else []
        extra += ["-o", str(folder)] if args[0] not in ("list", "export", "show") else []
        words = [args[0], *extra, *map(str, args[1:])]
        if not process:
            code, stdout, stderr = call_main(main, words)
            return Outcome(code, stdout + stderr, folder, junit)
        done = subprocess.run([sys.executable, "-m", "cutscore", *words], cwd=self.path, capture_output=True, text=True)
        return Outcome(done.returncode, done.stdout + done.stderr, folder, junit)

    def start(self, *args, out, **popen):
        """pytest in a process and process group of its own, to be signalled."""
        drop_bytecode(self.path)
        words = [
            sys.executable,
            "-m",
            "pytest",
            *self.server.options_beside(args),
            f"--eval-out={self.path / out}",
            *args,
        ]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(words, cwd=self.path, text=True, start_new_session=True, **streams, **popen)

    def finish(self, process, out):
        try:
            text, _ = process.communicate(timeout=120)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise AssertionError(f"the run never ended:\n{process.communicate()[0]}") from None
        return Outcome(process.returncode, text, self.path / out, None)

    def _places(self, out):
        serial = next(self._numbers)
        folder, junit = self.path / (out or f"run{serial}"), self.path / f"junit{serial}.xml"
        return folder, junit, [f"--eval-out={folder}", f"--junitxml={junit}"]
