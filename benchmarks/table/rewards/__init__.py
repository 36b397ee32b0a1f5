"""The rewards of a table. A new one is a `Reward` and a line in `REWARDS`."""

from collections.abc import Mapping
from typing import Any

from cutscore.benchmarks.table.rewards import text
from cutscore.benchmarks.table.rewards.choice import ChoiceReward
from cutscore.benchmarks.table.rewards.function import FunctionReward
from cutscore.benchmarks.table.rewards.json_fields import JsonReward
from cutscore.benchmarks.table.rewards.judge import JudgeReward
from cutscore.benchmarks.table.rewards.label import LabelReward
from cutscore.benchmarks.table.rewards.mathematics import MathReward
from cutscore.benchmarks.table.rewards.numeric import NumericReward
from cutscore.benchmarks.table.rewards.parsed import ParsedReward
from cutscore.benchmarks.table.rewards.reward import Reward
from cutscore.benchmarks.table.rewards.tool_call import ToolCallReward

REWARDS: Mapping[str, type[Reward]] = {
    "exact": text.ExactReward,
    "contains": text.ContainsReward,
    "similarity": text.SimilarityReward,
    "rouge_l": text.RougeReward,
    "token_f1": text.TokenF1Reward,
    "qa": text.QaReward,
    "json": JsonReward,
    "numeric": NumericReward,
    "math": MathReward,
    "label": LabelReward,
    "choice": ChoiceReward,
    "parsed": ParsedReward,
    "judge": JudgeReward,
    "tool_call": ToolCallReward,
    "python:MODULE:FUNCTION": FunctionReward,
}


def reward_class(name: str) -> type[Reward]:
    """The class that a value of the argument `reward` names. The parts after a colon are the user's to fill in."""
    parts = name.split(":")
    for form, kind in REWARDS.items():
        if parts[0] == form.partition(":")[0] and len(parts) == len(form.split(":")) and all(parts):
            return kind
    raise ValueError(f"there is no reward {name!r}; choose from {', '.join(REWARDS)}")


def implied_reward(arguments: Mapping[str, Any]) -> str | None:
    """The name of the first reward that one of these arguments implies."""
    given = _given(arguments)
    return next((name for name, kind in REWARDS.items() if not given.isdisjoint(kind.implied_by)), None)


def refuse_idle_arguments(name: str, arguments: Mapping[str, Any]) -> None:
    """Raises ValueError for an argument that some rewards take, and this one does not."""
    for argument in sorted(_given(arguments) - set(reward_class(name).takes)):
        if takers := [other for other, kind in REWARDS.items() if argument in kind.takes]:
            raise ValueError(f"{argument} has no effect with reward={name}; it is for {', '.join(takers)}")


def _given(arguments: Mapping[str, Any]) -> set[str]:
    """Each argument that has a value, as both `name` and `name=value`."""
    filled = {name: value for name, value in arguments.items() if value not in (None, "", (), [])}
    return {*filled, *(f"{name}={str(value).lower()}" for name, value in filled.items())}
