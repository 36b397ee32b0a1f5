"""All use of pytest's private names, each looked up only when it is needed.

What only saves time or adds detail is left out where its name is gone. What guards a verdict stops the run instead.
"""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MISSING = (ImportError, AttributeError, TypeError)


@contextmanager
def _needed() -> Iterator[None]:
    try:
        yield
    except _MISSING as error:
        raise pytest.UsageError(
            f"cutscore cannot evaluate under pytest {pytest.__version__} ({error}). Upgrade cutscore, or pin pytest."
        ) from None


def find_ini(
    paths: Sequence[str], start: Path, *, ini: str | None = None, root: str | None = None
) -> tuple[Path, Path | None, Mapping[str, object]]:
    """The root directory, ini file and ini keys that pytest would settle on for these test paths."""
    with _needed():
        from _pytest.config.findpaths import determine_setup

        newer: dict[str, Any] = {}
        if "override_ini" in inspect.signature(determine_setup).parameters:
            newer["override_ini"] = None
        return determine_setup(inifile=ini, args=paths, rootdir_cmd_arg=root, invocation_dir=start, **newer)[:3]


def ini_path(key: str, start: Path) -> Path | None:
    """The path that this key has in the ini file that pytest would read from `start`."""
    _, file, values = find_ini([], start)
    value = getattr(values.get(key), "value", values.get(key))  # pytest 9 wraps it
    return file.parent / Path(str(value)).expanduser() if file and value else None


def unknown_ini_keys(config: pytest.Config) -> Collection[str]:
    with _needed():
        return config._get_unknown_ini_keys()


def is_marked_not_to_run(item: pytest.Item) -> bool:
    """Whether skip, skipif, xfail(run=False) or unittest's skip keeps the test from running."""
    with _needed():
        from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks
    if any(getattr(getattr(item, name, None), "__unittest_skip__", False) for name in ("cls", "function")):
        return True
    try:
        return bool(evaluate_skip_marks(item) or ((xfail := evaluate_xfail_marks(item)) and not xfail.run))
    except pytest.fail.Exception:  # a bad condition, which pytest reports when the test is set up
        return True


def is_marked_to_fail(item: pytest.Item) -> bool:
    """Whether an xfail mark applies to the test."""
    with _needed():
        from _pytest.skipping import evaluate_xfail_marks
    try:
        return evaluate_xfail_marks(item) is not None
    except pytest.fail.Exception:
        return True


def run_again(item: pytest.Function, may_call: Callable[[], bool]) -> None:
    """From the end of an item's body to the end of it again, with fresh function fixtures. No report is logged."""
    with _needed():
        from _pytest.runner import call_and_report

        forget_fixtures, sections = item._initrequest, item._report_sections
    first_output = list(sections)
    call_off_rerun(item)
    # With its parent to come, only the item's own fixtures end. Plugins expect a set-up after that, even if it failed.
    call_and_report(item, "teardown", log=False, nextitem=item.parent)
    forget_fixtures()
    if item.cls:  # a method gets a new instance
        vars(item).pop("_instance", None)
        item._obj = None
    if call_and_report(item, "setup", log=False).passed and may_call():
        call_and_report(item, "call", log=False)
    sections[:] = first_output


def id_parts(item: pytest.Function) -> Sequence[str]:
    """The part of the item's id that each call of `parametrize` gave, in order."""
    with _needed():
        return item.callspec._idlist


def call_off_rerun(item: pytest.Item) -> None:
    """Have pytest-rerunfailures forget a failure that we excused, or it would keep wider fixtures from their end."""
    getattr(item, "_test_failed_statuses", {}).clear()


def fixtures_of(test: pytest.Metafunc | pytest.Item) -> Mapping[str, Sequence["pytest.FixtureDef[Any]"]]:
    """The definitions of each fixture that a test uses. A later one overrides an earlier one."""
    with _needed():
        node: Any = test.definition if isinstance(test, pytest.Metafunc) else test
        definitions: Mapping[str, Any] = node._fixtureinfo.name2fixturedefs
        return definitions


def remembered_failures(config: pytest.Config) -> dict[str, bool]:
    """What `--lf` goes by."""
    return getattr(config.pluginmanager.get_plugin("lfplugin"), "lastfailed", {})


@contextmanager
def keeping_session_fixtures(session: pytest.Session) -> Iterator[None]:
    """Meanwhile the last test's teardown leaves the session's fixtures to `tear_down_session`."""
    with pytest.MonkeyPatch.context() as patch:
        with _needed():
            tear_down: Any = session._setupstate.teardown_exact
            patch.setattr(session._setupstate, "teardown_exact", lambda _: tear_down(session))
        yield


def tear_down_session(session: pytest.Session) -> None:
    session._setupstate.teardown_exact(None)


def junit_case(config: pytest.Config, report: pytest.TestReport) -> Callable[[], "Element | None"]:
    """Call this before pytest's writer closes a test. What it returns gives the test's element after that."""
    reporter = None
    with suppress(*_MISSING):
        from _pytest.junitxml import xml_key

        reporter = config.stash[xml_key].node_reporter(report) if xml_key in config.stash else None

    def element() -> "Element | None":
        with suppress(*_MISSING):
            return reporter.to_xml() if reporter else None
        return None

    return element


def keep_current_test_variable(patch: pytest.MonkeyPatch) -> None:
    """Have pytest change PYTEST_CURRENT_TEST, and never remove it."""
    with suppress(*_MISSING):
        from _pytest import runner

        update = runner._update_current_test_var
        patch.setattr(runner, "_update_current_test_var", lambda item, when: when and update(item, when))
