from textwrap import dedent

import pytest

HEADER = """
import asyncio, os, pathlib, threading, time
import pytest
import cutscore

def ran(name):
    with open(pathlib.Path(__file__).with_name("ran"), "a") as file:
        print(name, file=file)

def is_wrong(number):
    return str(number) in os.environ.get("WRONG", "").split()
"""
DJANGO_SETTINGS = """
SECRET_KEY = "x"
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
"""


class Suite:
    """A project of ordinary tests, whose app gets the numbers in `wrong` wrong."""

    def __init__(self, project, monkeypatch):
        self.project, self._monkeypatch = project, monkeypatch

    def write(self, tests):
        self.project.pytester.makepyfile(test_echo=HEADER + dedent(tests))

    def run(self, *args, wrong=(), out=None):
        self._monkeypatch.setenv("WRONG", " ".join(map(str, wrong)))
        return self.project.run("--cutscore", *args, model=False, out=out)

    @property
    def ran(self):
        """What the bodies passed to `ran`, since this was last read."""
        file = self.project.path / "ran"
        names = file.read_text().split() if file.exists() else []
        file.unlink(missing_ok=True)
        return names


@pytest.fixture
def suite(project, monkeypatch):
    return Suite(project, monkeypatch)


def numbers(marker='gate="reward >= 0.8"', count=10, body="assert not is_wrong(n), f'{n} is wrong'", more=""):
    """The test `echo`, with an example for each number."""
    return f"""
@pytest.mark.cutscore({marker})
@pytest.mark.parametrize("n", range({count}))
def test_echo(n{more}):
    ran(n)
    {body}
"""


def reward(run, name="echo"):
    return run.summary["benchmarks"][name]["metrics"]["reward"]["value"]


def outcomes(run):
    return [outcome for name, (outcome, _) in sorted(run.junit.items()) if name.startswith("test_")]
