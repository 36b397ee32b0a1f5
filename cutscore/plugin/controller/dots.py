"""Keeps the progress marks of `cutscore run` to about one line, however many cases it has."""

import pytest

_MOST_MARKS = 50


class FewerDots:
    def __init__(self, cases: int) -> None:
        self._every = cases // _MOST_MARKS + 1
        self._seen = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.failed or (report.passed and report.when != "call") or hasattr(report, "wasxfail"):
            return None
        self._seen += 1
        mark = ("." if report.passed else "s") if self._seen % self._every == 0 else ""
        return report.outcome, mark, report.outcome.upper()
