"""`run`, `report` and `merge`: fronts that spell their options as pytest's and start it in this process."""

import argparse
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from cutscore.core.errors import InputError
from cutscore.core.escaping import as_text
from cutscore.plugin.config.options import NAMED_FLAG, OPTIONS, PREFIX
from cutscore.plugin.private import find_ini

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
VERDICT_OPTIONS = ("gate", "baseline", "min_paired", "max_errors", "partial", "price")
# Our own dependencies register the first three, and the last ends a run by collecting all garbage. They only cost time.
_IDLE_PLUGINS = ("-pno:faker", "-pno:anyio", "-pno:huggingface_hub", "-pno:unraisableexception")


def add_eval_options(parser: argparse.ArgumentParser, names: Collection[str] | None = None) -> None:
    """Add the named `--eval-` options, or else all of them, and `--junitxml`."""
    for option in OPTIONS:
        if names is None or option.name in names:
            flags, dest = (*_SHORT_FORMS.get(option.name, ()), option.flag), PREFIX + option.name
            if option.metavar is None:
                parser.add_argument(*flags, dest=dest, action="append_const", const=None, help=option.help)
            else:
                parser.add_argument(*flags, dest=dest, action="append", metavar=option.metavar, help=option.help)
    parser.add_argument("--junitxml", "--junit-xml", metavar="FILE", help="Write junit XML, with a test for each gate")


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
    from cutscore.plugin.config.command_line import TypedCommand

    distributes = any(word.startswith(("-n", "--numprocesses", "--tx")) for word in pytest_args)
    return pytest.main(
        [
            "--pyargs",
            "cutscore.plugin.cases.run_command",
            *_IDLE_PLUGINS,
            *_ini_options(args.benchmarks, pytest_args),
            *([] if distributes else ["-n0"]),  # whatever the ini's addopts say
            *(f"{NAMED_FLAG}={name}" for name in args.benchmarks),
            *(f"--eval-arg={key}={as_text(value)}" for key, value in benchmark_arguments(args).items()),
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


def _pytest_flags(args: argparse.Namespace) -> Iterator[str]:
    """Each with an equals sign, so that pytest takes no value for a test path."""
    for option in OPTIONS:
        for value in getattr(args, PREFIX + option.name, None) or ():
            yield option.flag if value is None else f"{option.flag}={value}"
    if args.junitxml is not None:
        yield f"--junitxml={args.junitxml}"


def _ini_options(benchmarks: Sequence[str], pytest_args: Sequence[str]) -> list[str]:
    """pytest's options for reading the ini file beside a data file. conftest.py still comes from the current folder."""
    files = [path for name in benchmarks if (path := Path(name).expanduser()).suffix and path.is_file()]
    if not files or any(word.startswith(("-c", "--config-file")) for word in pytest_args):
        return []
    here = Path.cwd()
    root, own, own_keys = find_ini([], here)
    found = {ini: keys for _, ini, keys in (find_ini([str(file)], here) for file in files) if ini}
    ours = [ini for ini, keys in ({own: own_keys} | found).items() if ini and _has_our_keys(keys)]
    if len(ours) > 1:
        raise InputError(
            f"both {ours[0]} and {ours[1]} have {PREFIX} keys, and pytest reads one ini file. "
            "Choose it by adding -- -c FILE."
        )
    chosen = ours[0] if ours else own or next(iter(found), None)
    return [] if chosen == own else [f"--config-file={chosen}", f"--rootdir={root}", f"--confcutdir={root}"]


def _has_our_keys(keys: Collection[str]) -> bool:
    return any(key.casefold().replace("-", "_").startswith(PREFIX) for key in keys)
