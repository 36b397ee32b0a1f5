"""The `--eval-*` options and their ini keys. Values stay text here, and `option_values` reads them."""

import re
from argparse import SUPPRESS, ArgumentError
from typing import Any, NamedTuple

import pytest

PREFIX = "eval_"
SCORE_FLAG = "--cutscore"
NAMED_FLAG = "--cutscore-run"
"""How `cutscore run` hands over the benchmarks that it was given. Not for users."""
WORKER_INPUT = "cutscore"
"""The key under which an xdist worker gets its channel and settings."""
_ANY_SCALAR: Any = str | int | float if pytest.version_tuple >= (9, 2) else "string"


class Option(NamedTuple):
    name: str
    metavar: str | None
    """None for a switch."""
    help: str
    repeats: bool = False
    in_ini: bool = True

    @property
    def flag(self) -> str:
        return "--" + (PREFIX + self.name).replace("_", "-")


OPTIONS = (
    Option("model", "NAME", "An endpoint's model, local[:SPEC], python:MODULE:FUNCTION or column:NAME"),
    Option("base_url", "URL", "The endpoint (default: $OPENAI_BASE_URL, or OpenAI's)"),
    Option("api_key_var", "VAR", "The environment variable that holds the key (default: OPENAI_API_KEY)"),
    Option("header", "'K: V'", "A header for every request; repeatable", repeats=True),
    Option("stream", None, "Stream the model's responses, which also measures the time to the first token"),
    Option("trust_server", None, "Score each response, whatever its count of prompt tokens or its finish reason"),
    Option("suite", "[NAME=]PATH", "Score the tests in a folder or file as one benchmark; repeatable", repeats=True),
    Option("variant", "PARAMETER", "The tests' parameter that says what is under test, such as the model"),
    Option("examples", "N", "The first N examples of each benchmark (default: all)"),
    Option("rollouts", "R", "Responses per example (default: 1)"),
    Option("max_tokens", "N", "The most tokens in a response"),
    Option("temperature", "T", "The sampling temperature"),
    Option("sampling", "JSON", "Further fields of each request, as a JSON object"),
    Option("arg", "[BENCH.]KEY=VALUE", "A benchmark argument; repeatable", repeats=True),
    Option("concurrency", "N", "Requests in flight over all workers (default: 32)"),
    Option("timeout", "S", "Seconds for each attempt at a request (default: 600)"),
    Option("retries", "N", "Further attempts after a failure that may be temporary (default: 5)"),
    Option(
        "price", "[MODEL=]IN,OUT[,CACHED]", "Per million prompt, completion and cached tokens; repeatable", repeats=True
    ),
    Option("hide_calls", None, "Count the calls that ordinary tests make to a model, and keep none of their text"),
    Option("max_turns", "N", "Requests for one case (default: 30)"),
    Option("judge", "NAME", "The model that judges criteria: an endpoint's, local[:SPEC] or python:MODULE:FUNCTION"),
    Option("judge_base_url", "URL", "The judge's endpoint (default: the model's, with its key and headers)"),
    Option("judge_api_key_var", "VAR", "The environment variable that holds the judge's key"),
    Option("judge_header", "'K: V'", "A header for the judge's requests; repeatable", repeats=True),
    Option("judge_sampling", "JSON", "Further fields of the judge's requests, as a JSON object"),
    Option("judge_price", "IN,OUT[,CACHED]", "The judge's price"),
    Option("judge_concurrency", "N", "The judge's requests in flight (default: as for the model)"),
    Option("max_cost", "X", "Ask no more once model and judge have cost X"),
    Option("rpm", "N", "Start at most N requests a minute at each endpoint"),
    Option("stop_early", None, "Ask in a random order, and stop once the gates' verdict is known"),
    Option("stop_risk", "P", "The chance that stopping early changes the verdict (default: 0.01)"),
    Option("stop_seed", "S", "The seed of that order (default: drawn afresh)"),
    Option("only", "ID", "Run only this example, and print it in full; repeatable", repeats=True, in_ini=False),
    Option("gate", "EXPR", "Fail unless this holds, as in 'fox.reward >= 0.9'; repeatable", repeats=True),
    Option("case_min", "X", "Fail each case whose reward is below X"),
    Option("max_errors", "N", "Failed requests to allow; gates count them at their worst (default: 0)"),
    Option("baseline", "RUN", "An earlier run folder to compare with"),
    Option("min_paired", "SHARE", "The least share of the examples that must pair with the baseline (default: 0.8)"),
    Option("partial", None, "Judge the benchmarks and tests that were selected, and leave out the gates of the rest"),
    Option("out", "DIR", "The run folder (default: a new one under eval-runs/)"),
    Option("resume", None, "Continue the run in --eval-out, or start it"),
    Option("responses", "PATH", "Score the saved responses in a run folder or a JSON Lines file, with no model"),
    Option("shard", "I/N", "Run the I-th of N parts of the cases, from 1"),
)


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("cutscore", "language-model benchmarks (cutscore)")
    group.addoption(
        SCORE_FLAG, action="store_true", help="Score the marked tests and apply their gates; needs no model"
    )
    for option in OPTIONS:
        key = PREFIX + option.name
        if option.metavar is None:
            group.addoption(option.flag, action="store_true", default=None, help=option.help)
            parser.addini(key, option.help, type="bool", default=None)
        elif option.repeats:
            group.addoption(option.flag, action="append", metavar=option.metavar, help=option.help)
            if option.name == "price":  # usually one string, which TOML would not take for a list
                parser.addini(key, option.help)
            elif option.in_ini:
                parser.addini(key, option.help, type="linelist")
        else:
            group.addoption(option.flag, metavar=option.metavar, help=option.help)
            parser.addini(key, option.help, type=_ANY_SCALAR, default=None)
    group.addoption(NAMED_FLAG, action="append", default=[], help=SUPPRESS)


def is_asked_to_score(config: pytest.Config) -> bool:
    """Whether a flag asks for scores. An empty one counts, so that it is refused and not skipped."""
    if config.getoption(SCORE_FLAG) and not config.getoption(NAMED_FLAG):
        return True
    return any(config.getoption(PREFIX + name) is not None for name in ("model", "responses"))


def refuse_clash(error: BaseException) -> None:
    """Turn pytest's traceback on an option that is defined twice into one line."""
    if isinstance(error, ValueError | ArgumentError) and re.search("already (added|used)|conflicting", str(error)):
        for option in OPTIONS:
            if re.search(rf"({option.flag}|{PREFIX}{option.name})(?![\w-])", str(error)):
                raise pytest.UsageError(
                    f"both this project and cutscore define {option.flag}. Rename one, or run with -p no:cutscore."
                ) from None
