"""Keeps pytest-timeout's clock from running while a case waits for the controller."""

import pytest

from cutscore.fetching.fetcher import ReplyBatch
from cutscore.plugin.messages import AskController, Question


class UntimedWaits:
    """Asks the controller with pytest-timeout paused. The wait for a response has its own limit, `--eval-timeout`."""

    def __init__(self, ask: AskController) -> None:
        self._ask = ask
        self._timer: tuple[pytest.Item, object] | None = None
        """The item and settings of the last timer that was set."""
        self._is_running = False

    def ask(self, question: Question, position: int) -> ReplyBatch:
        if not (self._timer and self._is_running):
            return self._ask(question, position)
        item, settings = self._timer
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        try:
            return self._ask(question, position)
        finally:
            item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)

    def restart_clock(self, item: pytest.Item) -> None:
        """For a recheck. pytest-timeout stops the clock at a failure, unless it times the body alone."""
        if self._timer and self._timer[0] is item and not self._is_running:
            settings = self._timer[1]
            if not getattr(settings, "func_only", False):
                item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: object) -> None:
        self._timer, self._is_running = (item, settings), True

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_cancel_timer(self) -> None:
        self._is_running = False
