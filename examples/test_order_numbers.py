"""A benchmark in code, with a metric over the whole set."""

import random
from typing import ClassVar

import pytest

from cutscore import Benchmark, Example, Metric, Score, SetMetric
from cutscore.metrics.parsers import tagged

INSTRUCTION = "List every order number in the ticket, in capitals, with spaces between, inside <answer></answer>."
SENTENCES = ["Order {} came late.", "I want to return {}.", "Is {} on its way?"]


class OrderNumbers(Benchmark):
    """Find the order numbers in a ticket."""

    name: ClassVar[str] = "order-numbers"
    metrics: ClassVar = {
        "reward": Metric(binary=True, doc="1 if exactly the right numbers are listed"),
        "f1": SetMetric(formula="2 * right / (listed + wanted)", doc="F1 over all order numbers"),
    }

    tickets: int = 30
    """How many tickets to make up."""
    seed: int = 42

    def examples(self):
        rng = random.Random(self.seed)
        for number in range(self.tickets):
            orders = [f"{rng.choice('ABC')}-{rng.randrange(10_000, 100_000)}" for _ in range(rng.randint(1, 3))]
            # Some customers type in lower case.
            ticket = " ".join(rng.choice(SENTENCES).format(o if rng.random() < 0.9 else o.lower()) for o in orders)
            messages = [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": ticket}]
            yield Example(id=f"ticket-{number}", messages=messages, target=orders, data=ticket)

    def score(self, example, text):
        answer = tagged(text, "answer")
        listed, wanted = set((answer or "").split()), set(example.target)
        counts = {"right": len(listed & wanted), "listed": len(listed), "wanted": len(wanted)}
        return Score(reward=float(listed == wanted), answer=answer, counts=counts)


@pytest.mark.cutscore(OrderNumbers)
def test_order_numbers(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
