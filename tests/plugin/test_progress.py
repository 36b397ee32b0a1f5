import pytest

from cutscore.plugin.controller import progress
from tests.support.project import wait_until


@pytest.mark.parametrize(
    ("figures", "line"),
    [
        ((0, 0, 32, 100, 10), "0 of 100 responses after 10 s, waiting for 32"),
        ((60, 50, 8, 100, 60), "60 of 100 responses after 60 s, waiting for 8, about 4 min left"),
    ],
)
def test_time_left_rests_on_this_runs_own_pace(figures, line):
    assert progress.progress_line(*figures) == line


def test_a_long_run_reports_itself_and_its_retries(monkeypatch, capfd):
    monkeypatch.setattr(progress, "_FIRST_SECONDS", 0.01)
    reporter, said = progress.Progress(), []
    reporter.note_retry("HTTP 503: \x1b[2Jbusy")
    reporter.start(lambda: (1, 2, 9))
    wait_until(lambda: said.append(capfd.readouterr().err) or "1 of 9 responses" in "".join(said))
    reporter.close()
    assert "1 retries, the last after HTTP 503: \\x1b[2Jbusy" in "".join(said)
