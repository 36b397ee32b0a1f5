"""An agent with tools. Each example is an episode, and what counts is what the agent did."""

import json
from typing import ClassVar

import pytest

from cutscore import Benchmark, Example, Metric, Score

POLICY = "Look the order up. Refund it only if it was delivered at most 30 days ago. Then tell the customer."
ORDER = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": description, "parameters": ORDER}}
    for name, description in {"look_up": "How many days ago an order came", "refund": "Pay an order back"}.items()
]
DAYS_AGO = {"A-10001": 2, "A-10002": 29, "B-10003": 30, "B-10004": 31, "C-10005": 45, "C-10006": 200}


def run_tool(function):
    """A model's bad call gets an answer that it can act on. A tool that raises would make the case an error."""
    try:
        days = DAYS_AGO[json.loads(function["arguments"])["order"]]
    except (ValueError, KeyError, TypeError):
        return {"error": "give a known order"}
    return {"days_ago": days} if function["name"] == "look_up" else {"done": True}


class Refunds(Benchmark):
    """Refund an order when the policy allows it, and only then."""

    name: ClassVar[str] = "refunds"
    metrics: ClassVar = {
        "reward": Metric(binary=True, doc="1 if exactly the right orders were refunded"),
        "looked_first": Metric(binary=True, doc="1 if the first call was a look-up"),
    }

    def examples(self):
        for order, days in DAYS_AGO.items():
            messages = [{"role": "system", "content": POLICY}, {"role": "user", "content": f"Please refund {order}."}]
            yield Example(id=order, messages=messages, target=[{"order": order}] * (days <= 30), tools=TOOLS)

    def next_messages(self, example, messages, rollout):
        return [
            {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(run_tool(call["function"]))}
            for call in messages[-1].get("tool_calls") or ()
        ]

    def score_response(self, example, response):
        refunded = [call.arguments for call in response.tool_calls if call.name == "refund"]
        looked_first = [call.name for call in response.tool_calls[:1]] == ["look_up"]
        return Score(reward=float(refunded == example.target), answer=refunded, metrics={"looked_first": looked_first})


@pytest.mark.cutscore(Refunds)
def test_refunds(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
