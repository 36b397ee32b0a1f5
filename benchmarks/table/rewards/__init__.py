"""The rewards of a table. Each is a `Reward`, in a file for its family."""

from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.rewards import text
from cutscore.benchmarks.table.rewards.base import Reward
from cutscore.benchmarks.table.rewards.choice import Choice
from cutscore.benchmarks.table.rewards.function import Function
from cutscore.benchmarks.table.rewards.json_fields import JsonFields
from cutscore.benchmarks.table.rewards.judge import Judge
from cutscore.benchmarks.table.rewards.label import Label
from cutscore.benchmarks.table.rewards.numeric import Numeric
from cutscore.benchmarks.table.rewards.parsed import Parsed
from cutscore.benchmarks.table.rewards.tool_call import ToolCalls

_BY_NAME: dict[str, type[Reward]] = {
    **dict.fromkeys(text.COMPARISONS, text.Text),
    "qa": text.QuestionAnswering,
    "numeric": Numeric,
    "label": Label,
    "choice": Choice,
    "json": JsonFields,
    "parsed": Parsed,
    "judge": Judge,
    "tool_call": ToolCalls,
    "python": Function,
}


def reward_of(arguments: TableArguments) -> Reward:
    return _BY_NAME[arguments.reward_kind](arguments)
