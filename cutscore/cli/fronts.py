"""`run`, `report` and `merge`: fronts that spell their options as pytest's and start it in this process."""

import argparse
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from cutscore.cli.ini_files import ini_options
from cutscore.core.errors import InputError
from cutscore.plugin.config.options import NAMED_FLAG, OPTIONS, PREFIX

# The spellings that users of vf-eval know.
_SHORT_FORMS = {
    "model": ("-m", "--model"),
    "base_url": ("-b", "--api-base-url"),
    "api_key_var": ("-k", "--api-key-var"),
    "header": ("--header",),
    "examples": ("-n", "--num-examples"),
    "rollouts": ("-r", "--rollouts-per-example"),
    "concurrency": ("-c", "--max-concurrent"),
    "max_tokens": ("-t", "--max-tokens"),
    "temperature": ("-T", "--temperature"),
    "sampling": ("-S", "--sampling-args"),
    "out": ("-o",),
}
_VERDICT_OPTIONS = ("gate", "baseline", "min_paired", "max_errors", "partial", "price")
# Our own dependencies register the first three, and the last ends a run by collecting all garbage. They only cost time.
_IDLE_PLUGINS = ("-pno:faker", "-pno:anyio", "-pno:huggingface_hub", "-pno:unraisableexception")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add_arguments_option(parser)
    _add_eval_options(parser, [option.name for option in OPTIONS])
    parser.add_argument("-s", "--save-results", action="store_true", help="Changes nothing: results are always saved")


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    _add_eval_options(parser, _VERDICT_OPTIONS)


def add_arguments_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-a", "--env-args", action="append", default=[], metavar="JSON", help="Benchmark arguments, as a JSON object"
    )


def benchmark_arguments(args: argparse.Namespace) -> dict[str, Any]:
    from cutscore.plugin.config.option_values import read_json_object

    try:
        return {key: value for text in args.env_args for key, value in read_json_object(text).items()}
    except ValueError as error:
        raise InputError(f"-a: {error}") from None


def run(args: argparse.Namespace, words: Sequence[str], pytest_args: Sequence[str]) -> int:
    from cutscore.plugin.config.case_settings import argument_text
    from cutscore.plugin.config.command_line import TypedCommand

    distributes = any(word.startswith(("-n", "--numprocesses", "--tx")) for word in pytest_args)
    return pytest.main(
        [
            "--pyargs",
            "cutscore.plugin.cases.run_command",
            *_IDLE_PLUGINS,
            *ini_options(args.benchmarks, pytest_args),
            *([] if distributes else ["-n0"]),  # whatever the ini's addopts say
            *(f"{NAMED_FLAG}={name}" for name in args.benchmarks),
            *(f"--eval-arg={argument_text(*item)}" for item in benchmark_arguments(args).items()),
            *_pytest_flags(args),
            *pytest_args,
        ],
        plugins=[TypedCommand(["cutscore", *words])],
    )


def replay(args: argparse.Namespace, pytest_args: Sequence[str]) -> int:
    from cutscore.cli.label_sheet import read_marks
    from cutscore.plugin.controller.replaying import Replay
    from cutscore.runs.recording import RUNS_FOLDER, new_folder_in

    marks = read_marks(args.eval_labels.expanduser()) if args.verb == "report" and args.eval_labels else ()
    out = (args.out or new_folder_in(Path(RUNS_FOLDER))).absolute()
    plugin = Replay(args.runs, out, merging=args.verb == "merge", marks=marks)
    quiet = [] if {"-v", "--verbose"} & set(pytest_args) else ["-q"]  # the two would cancel out
    return pytest.main([*quiet, "-n0", *_IDLE_PLUGINS, *_pytest_flags(args), *pytest_args], plugins=[plugin])


def _add_eval_options(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    for option in OPTIONS:
        if option.name in names:
            flags, dest = (*_SHORT_FORMS.get(option.name, ()), option.flag), PREFIX + option.name
            if option.metavar is None:
                parser.add_argument(*flags, dest=dest, action="append_const", const=None, help=option.help)
            else:
                parser.add_argument(*flags, dest=dest, action="append", metavar=option.metavar, help=option.help)
    parser.add_argument("--junitxml", "--junit-xml", metavar="FILE", help="Write junit XML, with a test for each gate")


def _pytest_flags(args: argparse.Namespace) -> Iterator[str]:
    """Each with an equals sign, so that pytest takes no value for a test path."""
    for option in OPTIONS:
        for value in getattr(args, PREFIX + option.name, None) or ():
            yield option.flag if value is None else f"{option.flag}={value}"
    if args.junitxml is not None:
        yield f"--junitxml={args.junitxml}"
