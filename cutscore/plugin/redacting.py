"""Takes secrets out of pytest's own reports, before the terminal, junit or another process gets them."""

import warnings

import pytest

from cutscore.core.redaction import forget_secrets, note_environment, redacted_error


class ReportRedactor:
    """The plugin that removes secrets from this process's reports.

    A worker knows the secrets that its fixtures set, and the controller those that it sends, so each has one.
    """

    def __init__(self, config: pytest.Config) -> None:
        note_environment()
        config.add_cleanup(forget_secrets)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        _redact(report)
        report.user_properties[:] = [(name, _redacted_value(value)) for name, value in report.user_properties]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        _redact(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        warning_message.message = _redacted_value(warning_message.message)  # type: ignore[assignment]


def _redact(report: pytest.TestReport | pytest.CollectReport) -> None:
    if isinstance(report.longrepr, tuple):  # where a test was skipped, and why
        path, line, reason = report.longrepr
        report.longrepr = path, line, redacted_error(reason)
    elif report.longrepr and (clean := redacted_error(text := report.longreprtext)) != text:
        report.longrepr = clean
    if reason := getattr(report, "wasxfail", ""):
        report.wasxfail = redacted_error(reason)  # type: ignore[union-attr]
    report.sections[:] = [(title, redacted_error(content)) for title, content in report.sections]


def _redacted_value(value: object) -> object:
    if isinstance(value, int | float | None):
        return value
    return value if (clean := redacted_error(str(value))) == str(value) else clean
