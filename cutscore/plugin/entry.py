"""Hooks that every pytest run loads. They choose this process's role once, and import the rest only for a role."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager

import pytest

from cutscore.fixtures.cases import _cutscore_case, eval_example, eval_grade, eval_record, eval_response
from cutscore.plugin.cases.marker import register_marker
from cutscore.plugin.config.options import (
    NAMED_FLAG,
    PREFIX,
    WORKER_INPUT,
    add_options,
    is_asked_to_score,
    refuse_clash,
)
from cutscore.plugin.idle import IdleRun

__all__ = ["_cutscore_case", "eval_example", "eval_grade", "eval_record", "eval_response"]


def pytest_addoption(parser: pytest.Parser) -> None:
    with _naming_clashes():
        add_options(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser) -> Generator[None]:
    with _naming_clashes():
        yield
        if pytest.version_tuple < (9,):  # it finds a clash only when it next parses
            parser.parse_known_args([])


def pytest_exception_interact(call: pytest.CallInfo[object]) -> None:
    if call.when == "collect" and call.excinfo:  # a conftest.py further down
        refuse_clash(call.excinfo.value)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    code = yield
    if hasattr(config, "workerinput") or not (_replays(config) or evaluates(config)):
        return code
    from cutscore.plugin.controller.exit_code import checked_exit_code, drop_unread_output

    code = checked_exit_code(config, code)
    drop_unread_output()
    return code


def pytest_configure(config: pytest.Config) -> None:
    register_marker(config)
    if config.getoption("help", False):  # pytest stops reading its options there
        return
    if (worker_input := getattr(config, "workerinput", None)) is not None:
        if WORKER_INPUT in worker_input:
            _tune_interpreter(config)
            from cutscore.plugin.xdist.worker_end import Worker

            config.pluginmanager.register(Worker(config, *worker_input[WORKER_INPUT]))
            return
    elif _replays(config):
        return
    elif evaluates(config):
        _tune_interpreter(config)
        from cutscore.plugin.roles import take_control

        take_control(config)
        return
    else:
        _check_idle(config)
    config.pluginmanager.register(IdleRun())


def evaluates(config: pytest.Config) -> bool:
    """Whether the run scores the marked tests that it collects."""
    return is_asked_to_score(config) or any(config.getini(PREFIX + name) for name in ("model", "responses"))


def _tune_interpreter(config: pytest.Config) -> None:
    """Before the imports, which gain from it too."""
    from cutscore.plugin.pytest_patches import tune_interpreter

    tune_interpreter(config)


def _replays(config: pytest.Config) -> bool:
    """`cutscore report` and `merge` bring a plugin of their own."""
    return any(getattr(plugin, "replaces_cutscore", False) for plugin in config.invocation_params.plugins or ())


def _check_idle(config: pytest.Config) -> None:
    if config.getoption(NAMED_FLAG):
        raise pytest.UsageError(
            "give a model with -m (-m local needs no key), or saved responses with --eval-responses"
        )
    for name in ("gate", "baseline", "case_min"):
        if config.getoption(PREFIX + name) is not None:
            raise pytest.UsageError(
                f"--eval-{name.replace('_', '-')} has nothing to check: "
                "give --cutscore, --eval-model or --eval-responses"
            )
    if any(argument.startswith("--eval-") for argument in config.invocation_params.args):
        from cutscore.plugin.config.ini_guard import refuse_displaced_ini

        refuse_displaced_ini(config, if_able=True)  # the model may be in the ini file that was lost


@contextmanager
def _naming_clashes() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        refuse_clash(error)
        raise
