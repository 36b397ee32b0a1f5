"""The command's grammar, and what each verb calls."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import pytest

from cutscore.cli import fronts
from cutscore.core.errors import InputError
from cutscore.core.escaping import printable
from cutscore.plugin.controller.exit_code import drop_unread_output

_USAGE_ERROR = 4
_INTERRUPTED = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if "--" in words else len(words)
    try:
        return _dispatch(_parse(words[:end]), words, words[end + 1 :])
    except BrokenPipeError:  # as under `cutscore export ... | head`
        drop_unread_output()
        return 1 if words[0] in ("run", "report", "merge") else 0
    except (InputError, OSError, pytest.UsageError) as error:
        print(printable(f"ERROR: {error}"), file=sys.stderr)
        return _USAGE_ERROR
    except KeyboardInterrupt:
        return _INTERRUPTED


def _dispatch(args: argparse.Namespace, words: Sequence[str], pytest_args: Sequence[str]) -> int:
    if args.verb == "run":
        return fronts.run(args, words, pytest_args)
    if args.verb in ("report", "merge"):
        return fronts.replay(args, pytest_args)
    if pytest_args:
        raise InputError(f"cutscore {args.verb} takes no pytest arguments")
    if args.verb == "list":
        from cutscore.cli.listing import list_benchmarks

        list_benchmarks(args.benchmark)
    elif args.verb == "export":
        from cutscore.cli.exporting import export

        export(args.benchmark, fronts.benchmark_arguments(args), args.examples)
    elif args.verb == "label":
        from cutscore.cli.labelling import label

        label(args.run, args.examples, args.seed, args.out)
    elif args.verb == "accept":
        from cutscore.cli.accepting import accept

        accept(args.run, args.out, args.drop)
    elif args.verb == "show":
        from cutscore.cli.showing import show

        show(args.run, args.id, verbose=args.verbose)
    else:
        from cutscore.cli.comparing import compare

        compare(args.runs, args.out)
    return 0


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="cutscore", description="Benchmarks for language models, as pytest cases with gates.")
    parser.add_argument("--version", action="version", version=f"cutscore {version('pytest-cutscore')}")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")
    new_folder = "The folder to write (default: a new one under eval-runs/)"

    def verb(name: str, text: str) -> argparse.ArgumentParser:
        return verbs.add_parser(name, help=text, description=text, allow_abbrev=False)

    run = verb("run", "Score a model on benchmarks or data files. Arguments after -- go to pytest.")
    run.add_argument("benchmarks", nargs="+", metavar="BENCH|DATAFILE")
    fronts.add_arguments_option(run)
    fronts.add_eval_options(run)
    run.add_argument("-s", "--save-results", action="store_true", help="Changes nothing: results are always saved")

    accept = verb("accept", "Make a finished run the baseline. It makes no request.")
    accept.add_argument("run", nargs="?", type=Path, metavar="RUN", help="Default: the project's latest run")
    accept.add_argument("-o", "--out", type=Path, metavar="DIR", help="Default: the ini file's eval_baseline")
    accept.add_argument(
        "--drop", action="append", default=[], metavar="NAME", help="A benchmark of the old baseline that may go"
    )

    listing = verb("list", "Show the benchmarks, or one's arguments, tags and metrics.")
    listing.add_argument("benchmark", nargs="?", metavar="BENCH|DATAFILE")

    export = verb("export", "Print a benchmark's examples as JSON Lines.")
    export.add_argument("benchmark", metavar="BENCH|DATAFILE")
    export.add_argument("-n", "--num-examples", dest="examples", type=int, metavar="N", help="The first N")
    fronts.add_arguments_option(export)

    show = verb("show", "Print a run's verdict, or one of its examples in full.")
    show.add_argument("run", type=Path, metavar="RUN")
    show.add_argument("id", nargs="?", metavar="ID", help="An example's id, or BENCH:ID")
    show.add_argument("-v", "--verbose", action="store_true", help="Add slices, metrics and settings")

    label = verb("label", "Draw judged examples at random into a sheet, for people to check the judge.")
    label.add_argument("run", type=Path, metavar="RUN")
    label.add_argument("-n", dest="examples", type=int, default=100, metavar="N", help="How many (default: 100)")
    label.add_argument("--seed", type=int, default=0, metavar="S", help="Of the draw (default: 0)")
    label.add_argument("-o", "--out", type=Path, default="labels.csv", metavar="FILE", help="Default: labels.csv")

    report = verb("report", "Apply gates to a run and report it again, leaving its own verdict as it is.")
    report.add_argument("runs", nargs=1, type=Path, metavar="RUN")
    report.add_argument("--eval-labels", type=Path, metavar="FILE", help="A filled sheet from `cutscore label`")
    report.add_argument("-o", "--out", type=Path, metavar="DIR", help=new_folder)
    fronts.add_eval_options(report, fronts.VERDICT_OPTIONS)

    merge = verb("merge", "Join the shards of a run, and give its verdict.")
    merge.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    merge.add_argument("-o", "--out", type=Path, required=True, metavar="DIR", help="The folder to write")
    fronts.add_eval_options(merge, fronts.VERDICT_OPTIONS)

    compare = verb("compare", "Rank several runs, or follow a folder of them over time. Gives no verdict.")
    compare.add_argument("runs", nargs="+", type=Path, metavar="RUN|FOLDER")
    compare.add_argument("-o", "--out", type=Path, metavar="DIR", help=new_folder)

    if not (words and words[0] in verbs.choices):
        return parser.parse_args(words)
    chosen = verbs.choices[words[0]]  # only a parser without sub-commands lets names and options be mixed
    args, unknown = chosen.parse_known_intermixed_args(words[1:], argparse.Namespace(verb=words[0]))
    if unknown:  # without its value, which may be a secret
        chosen.error(f"unrecognized argument: {unknown[0].partition('=')[0]}")
    return args
