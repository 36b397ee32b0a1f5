"""Writes run folders directly, for sizes and contents that a real run would take too long to reach."""

import json
from dataclasses import replace

from cutscore.core.types import Metric
from cutscore.plugin.config.gate_choice import chosen_policy
from cutscore.plugin.config.option_values import OptionValues
from cutscore.reports.examples import ranked_examples
from cutscore.reports.terminal.summary import terminal_lines
from cutscore.runs.codec import fields_of
from cutscore.runs.records import FORMAT, Plan, PlannedBenchmark, PlannedExample
from cutscore.runs.run import ENDING_FILE, PICTURES_FOLDER, PLAN_FILE, RESULTS_FILE, Run
from cutscore.verdict.verdict import verdict_of
from tests.support.server import tool_call

EPISODE = {
    "response": "Sent.",
    "messages": [
        {"role": "assistant", "content": None, "tool_calls": [tool_call("look_up", {"order": 7})]},
        {"role": "tool", "tool_call_id": "call", "content": "shipped"},
        {"role": "assistant", "content": "Sent."},
    ],
    "judgements": {"polite": {"passed": False, "reason": "It is <b>curt."}},
}


def case(id_, reward=1.0, **fields):
    """A line of results.jsonl."""
    usual = {"benchmark": "task", "rollout": 0, "tags": {}, "target": "yes", "prompt": f"Question {id_}"}
    if "error" in fields:
        return usual | {"id": str(id_), "error_kind": "request"} | fields
    answer = fields.pop("answer", "yes" if reward == 1 else "no")
    scored = {"id": str(id_), "reward": reward, "answer": answer, "unparsed": answer is None, "response": f"{answer}."}
    return usual | scored | fields


def write_run(folder, cases, *, model="m", sampling=None, pictures=None, **planned):
    examples = {}
    for line in cases:
        examples.setdefault(line["benchmark"], {})[line["id"]] = PlannedExample(
            id=line["id"],
            tags=line["tags"],
            cluster=None,
            digest=str(line["target"])[:50],
            prompt_digest=line["prompt"][:50],
            criteria=dict.fromkeys(planned.get("versus", ()), "Which is better?"),
        )
    usual = {
        "args": {},
        "signature": "v1",
        "metrics": {"reward": Metric()},
        "set_metrics": {},
        "classes": (),
        "notes": (),
    }
    benchmarks = {
        name: PlannedBenchmark(name=name, examples=list(held.values()), **usual | planned)
        for name, held in examples.items()
    }
    rollouts = 1 + max(line["rollout"] for line in cases)
    plan = Plan(model=model, sampling=sampling or {}, rollouts=rollouts, benchmarks=benchmarks)
    (folder / PICTURES_FOLDER).mkdir(parents=True)
    (folder / PLAN_FILE).write_text(json.dumps({"format": FORMAT, **fields_of(plan)}, default=fields_of))
    (folder / ENDING_FILE).write_text('{"faults": []}')
    with (folder / RESULTS_FILE).open("w") as file:
        file.writelines(json.dumps(line) + "\n" for line in cases)
    for name, content in (pictures or {}).items():
        (folder / PICTURES_FOLDER / name).write_bytes(content)
    return Run.open(folder)


def judged(run, *gates, baseline=None, max_errors=0, min_paired=0.8, **policy):
    """The verdict on a run that was given these gates and this baseline as flags."""
    options = OptionValues(
        flags={"baseline"},
        gate=gates,
        baseline=baseline and baseline.path,
        max_errors=max_errors,
        min_paired=str(min_paired),
    )
    plan = replace(run.plan, flag_gates=gates, expects_baseline=bool(baseline), baseline=baseline and baseline.digest)
    given = chosen_policy(plan, baseline, options)
    return verdict_of(run, replace(given, accept_options=(), **policy))


def summary_lines(summary, run, baseline, *, verbose):
    return terminal_lines(summary, run, baseline, ranked_examples(summary, run, baseline), "RUN", verbose=verbose)
