"""Scores with a function of the user's."""

import inspect
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, AnyTargetReward
from cutscore.benchmarks.table.targets import each_target
from cutscore.project_code import import_function


class FunctionReward(AnyTargetReward):
    takes = (*TEXT_ARGUMENTS, "parser=last_number", "target_columns")
    scores_objects = True

    def prepare(self, records: Sequence[Record]) -> None:
        arguments = self.arguments
        spec = arguments.reward.removeprefix("python:")
        self._function, self._fingerprint = import_function(spec, [arguments.root, arguments.folder], "reward")
        name = spec.partition(":")[2]
        try:
            inspect.signature(self._function).bind("answer", "target", "inputs")
        except (TypeError, ValueError):
            raise InputError(f"the reward {name} must take three arguments: (answer, target, inputs)") from None
        if inspect.iscoroutinefunction(self._function):
            raise InputError(f"the reward {name} must be a plain function, not an async one")
        metrics = dict(getattr(self._function, "metrics", {}))
        self.metric = metrics.pop("reward", Metric(doc=f"The score that {arguments.reward} gives"))
        self.further_metrics = metrics
        self.settings = {"function": self._fingerprint}

    def scorer_inputs(self, example: Example) -> object:
        return [self._fingerprint, example.inputs]

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        if answer is None:
            lows = {name: each.range[0] for name, each in self.further_metrics.items() if isinstance(each, Metric)}
            return Score(reward=self.metric.range[0], answer=None, metrics=lows)
        scores = (self._call(answer, target, example.inputs) for target in each_target(example.target))
        return max(scores, key=lambda score: score.reward)

    def _call(self, answer: str, target: Any, inputs: Mapping[str, Any]) -> Score:
        result = self._function(answer, deepcopy(target), deepcopy(inputs))
        score = result if isinstance(result, Score) else Score(reward=result, answer=answer)
        low, high = self.metric.range
        if not (hasattr(score.reward, "__float__") and low - 1e-9 <= float(score.reward) <= high + 1e-9):
            raise ValueError(
                f"{self.arguments.reward} gave {repr(score.reward)[:80]}, "
                f"not a bool, a number from {low:g} to {high:g} or a Score"
            )
        return score if score is result else Score(reward=float(result), answer=answer)
