"""Turns what earlier releases stored into today's records. No other module knows that there were any."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

from cutscore.core.types import Response
from cutscore.runs.records import ExampleOfTest, Plan, PlannedBenchmark
from cutscore.runs.visible import is_empty

MIXED = "the run is mixed: some responses came from before the function's file or the server's address changed"
"""The warning on a run that was resumed after such a change, which is refused today."""

_PAIRED_GATE = re.compile(r"\.(delta|no_)")
_VERDICT_KEY = re.compile(r"""(?i)verdict["']\s*:""")
_OBJECT_ON_ITS_OWN_LINES = re.compile(r"(?m)^[ \t`]*+(?:json\s*+)?\{[^{}]*+\}[ \t\r`]*+$")
_SEEDS_TRIED = 10_000

Row = TypeVar("Row")


def current_plan(plan: Any) -> Any:
    """The content of a `run.json`, in today's form."""
    if not isinstance(plan, dict) or "expects_baseline" in plan:
        return plan
    plan = {"makes_rechecks": False} | plan
    if "ini_gates" not in plan:
        plan = _with_gates_by_origin(plan)
    if plan.get("left_out") is None:  # it was not recorded, and leaving a benchmark out needed no option
        plan = plan | {"left_out": [], "partial": True}
    if plan.get("mixed"):
        plan = plan | {"warnings": [*plan.get("warnings", ()), MIXED]}
    # Where the baseline was not recorded, or did not exist yet, only the gates show that there was to be one.
    gates = [*plan.get("marker_gates", ()), *plan["ini_gates"], *plan["flag_gates"]]
    is_paired = any(map(_PAIRED_GATE.search, gates)) and not plan.get("shard")
    return plan | {"expects_baseline": bool(plan.get("baseline") or is_paired)}


def current_result(line: Any) -> Any:
    """A line of `results.jsonl`, in today's form. Why its test failed was not recorded, so no gate excuses that."""
    if isinstance(line, dict) and line.get("failed"):
        return {"failed_otherwise": True} | line
    return line


def current_reply(line: Any) -> Any:
    """A line of the journal, in today's form."""
    match line:
        case {"outcome": {"unexpected_pass": str(message)} as outcome}:
            line = line | {"outcome": outcome | {"failure": message}}
    match line:
        case {"outcome": {"has_response": True}, "messages": [], "response": str(text)}:
            line = line | {"messages": [{"role": "assistant", "content": text}]}
    return line


def current_summary(summary: Mapping[str, Any], uncounted: Mapping[str, Any]) -> dict[str, Any]:
    """The content of a `summary.json`, with the keys that it may lack. `uncounted` is worked out from its journal."""
    why_not_applied = dict.fromkeys(summary["not_applied"], "its benchmark was not selected")
    lacking = {"uncounted": uncounted, "tolerated": 0, "needs_new_baseline": False, "accept_options": []}
    return {**lacking, "why_not_applied": why_not_applied, **summary}


def with_tests(plan: Plan, any_node_id: Callable[[str], str | None]) -> Plan:
    """The plan with a `test` for each example of an ordinary test. That was one function, which only results named."""
    benchmarks = {}
    for name, benchmark in plan.benchmarks.items():
        if benchmark.is_ordinary_test and not all(example.test for example in benchmark.examples):
            function = re.sub(r"(::[^:\[]*)\[.*", r"\1", any_node_id(name) or name, flags=re.DOTALL)
            examples = [
                replace(each, test=ExampleOfTest(function=function, set_id=each.id, set_digest=each.digest))
                for each in benchmark.examples
            ]
            benchmarks[name] = replace(benchmark, examples=examples)
    return replace(plan, benchmarks={**plan.benchmarks, **benchmarks}) if benchmarks else plan


def shows_criteria(score_lines: Iterable[str]) -> bool:
    """Whether a `scores.txt` lists the criteria, which its lines used to end without."""
    return any(line.count("\t") > 3 for line in score_lines)


def with_current_judgements(response: Response, benchmark: PlannedBenchmark) -> Response:
    """The response with the worst verdicts if it is empty. The judge used to be asked, and could pass it."""
    if not (response.judgements and is_empty(response)):
        return response
    worst = {name: benchmark.criterion(name).of_empty_response() for name in response.judgements}
    return replace(response, judgements=worst)


def may_have_been_misread(judge_reply: str) -> bool:
    """Whether a saved verdict may come from the middle of a sentence, or from an object that a later one took back."""
    objects = _OBJECT_ON_ITS_OWN_LINES.findall(judge_reply)
    return len(_VERDICT_KEY.findall(judge_reply)) != 1 or not any(map(_VERDICT_KEY.search, objects))


def in_likely_order(rows: Sequence[Row], rank: Callable[[int, Row], str]) -> list[Row]:
    """The rows of a label sheet whose keys hold no seed, as they were drawn. `rank` is a row's place under a seed.

    A sheet that is still in order shows its seed. Any seed's order is random, so the first is fair to the rest.
    """
    for seed in range(_SEEDS_TRIED):
        if all(one <= other for one, other in pairwise(rank(seed, row) for row in rows)):
            return list(rows)
    return sorted(rows, key=lambda row: rank(0, row))


def _with_gates_by_origin(plan: dict[str, Any]) -> dict[str, Any]:
    """All gates were in one list, and the digest of a function's file was its `origin`."""
    gates = plan.get("gates") or []
    flags = gates if plan.get("flag_gates") is None else plan["flag_gates"]
    # A baseline brought its `no_drop` to each benchmark with no other paired gate, and will bring it again.
    paired = Counter(re.split(r"[.\[]", gate)[0] for gate in gates if _PAIRED_GATE.search(gate))
    brought = [f"{name}.reward.no_drop" for name in plan.get("benchmarks", ()) if paired[name] == 1]
    ini = [gate for gate in gates if gate not in flags and not (plan.get("baseline") and gate in brought)]
    plan = plan | {"flag_gates": flags, "ini_gates": ini}
    if str(plan.get("model")).startswith("python:"):
        # That digest equals no fingerprint, so the run is not resumed; its shards still merge if they agree on it.
        plan |= {"origin": None, "fingerprint": plan.get("origin")}
    return plan
