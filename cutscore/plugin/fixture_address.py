"""Lets a session fixture start a server, and point the model or the judge at it with `OPENAI_BASE_URL`."""

import os
from collections.abc import Generator, Mapping, Sequence
from typing import Any, Protocol

import pytest

from cutscore.models.address import URL_VARIABLE
from cutscore.plugin.cases.parameters import STASHED_CASE, Case, parameter_of
from cutscore.plugin.private import keeping_session_fixtures, tear_down_session


class Asker(Protocol):
    """The controller, as a process that runs tests reaches it."""

    def set_variables(self, role: str, variables: Mapping[str, str]) -> None:
        """From now on the model or the judge is asked with these values in place of the environment's."""

    def stop(self, cause: str) -> None:
        """End the run, and make no more requests."""

    def wait_for_requests(self) -> None:
        """Call it after this process's last test. It returns once the run has no more requests to make."""


class FixtureAddress:
    """The plugin that tells the controller what a case's fixtures have set, and keeps them up for the last request.

    Requests run ahead of their tests, behind them, and under xdist in another process, so they cannot just read the
    environment. Nor can they use a server that goes with one test or module.
    """

    def __init__(self, config: pytest.Config, asker: Asker, variables: Mapping[str, Sequence[str]]) -> None:
        """`variables` has the names of those that each role reads."""
        self._config, self._asker = config, asker
        self._names = {name for names in variables.values() for name in names}
        self._told = {role: {name: os.environ.get(name, "") for name in names} for role, names in variables.items()}
        self._by_fixture: dict[str, dict[str, str]] = {}
        self._is_kept = False

    def start(self) -> None:
        """Call it after collection, since a test's module may load a .env file."""
        self._before_fixtures = self._read()
        if self._names:
            self._config.pluginmanager.register(self)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[Any]", request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        if fixturedef.argname == "eval_response" and isinstance(case := parameter_of(request.node), Case):
            roles = ["model", "judge"] if case.has_criteria else ["model"]
            self._tell(request.node, roles, self._read())
        if fixturedef.scope != "session":
            return (yield)
        before = self._read()
        result = yield
        if changes := _changes(before, self._read()):
            self._by_fixture[fixturedef.argname] = changes
        return result

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        case = item.stash.get(STASHED_CASE, None)
        if isinstance(case, Case) and case.has_criteria:
            # The judge is asked after the test, so a key that lasts for that one test is the app's alone.
            self._tell(item, ["judge"], self._lasting(item))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> Generator[None]:
        if nextitem or not self._by_fixture:
            return (yield)
        self._is_kept = True
        with keeping_session_fixtures(item.session):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # outside pytest-timeout's clock
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        result = yield
        if self._is_kept:
            self._is_kept = False
            self._asker.wait_for_requests()
            call = pytest.CallInfo.from_call(lambda: tear_down_session(item.session), "teardown", KeyboardInterrupt)
            if call.excinfo:
                item.ihook.pytest_runtest_logreport(report=pytest.TestReport.from_item_and_call(item, call))
        return result

    def _read(self) -> dict[str, str]:
        return {name: os.environ.get(name, "") for name in self._names}

    def _lasting(self, item: pytest.Item) -> dict[str, str]:
        """The variables as the test's session fixtures have left them."""
        values = dict(self._before_fixtures)
        for fixture, changes in self._by_fixture.items():
            if fixture in getattr(item, "fixturenames", ()):
                values |= changes
        return values

    def _tell(self, item: pytest.Item, roles: Sequence[str], values: Mapping[str, str]) -> None:
        for role in self._told.keys() & roles:
            told = self._told[role]
            if URL_VARIABLE in told and os.environ.get(URL_VARIABLE, "") != self._lasting(item)[URL_VARIABLE]:
                option = "--eval-base-url" if role == "model" else "--eval-judge-base-url"
                self._asker.stop(
                    f"{URL_VARIABLE} was changed, and not by a session fixture that {item.nodeid} uses. "
                    f'Set it in a fixture with scope="session" and autouse=True, or give {option}.'
                )
            elif changes := _changes(told, values):
                told |= changes
                self._asker.set_variables(role, changes)


def _changes(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    return {name: after[name] for name in before if after[name] != before[name]}
