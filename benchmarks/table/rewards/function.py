"""Scores with a function of the user's."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from cutscore import Example, InputError, Metric, Score, SetMetric
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, AnyTargetReward, Submission
from cutscore.project_code import ImportedFunction, import_function


class FunctionReward(AnyTargetReward):
    takes = (*TEXT_ARGUMENTS, "parser=last_number", "target_columns")
    scores_objects = True

    def __init__(self, arguments: TableArguments) -> None:
        super().__init__(arguments)
        self._function, self._fingerprint = _imported(arguments)
        self._metrics = dict(getattr(self._function, "metrics", {}))
        self.metric = self._metrics.pop("reward", Metric(doc=f"The score that {arguments.reward} gives"))

    def further_metrics(self) -> Mapping[str, Metric | SetMetric]:
        return self._metrics

    def settings(self) -> Mapping[str, object]:
        return {"function": self._fingerprint}

    def scorer_inputs(self, example: Example) -> object:
        return [self._fingerprint, example.inputs]

    def score(self, submission: Submission) -> Score:
        if submission.answer is None:
            lows = {name: metric.range[0] for name, metric in self._metrics.items() if isinstance(metric, Metric)}
            return Score(reward=self.metric.range[0], answer=None, metrics=lows)
        scores = (self._call(submission.answer, target, submission.example.inputs) for target in submission.targets)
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


def _imported(arguments: TableArguments) -> ImportedFunction:
    spec = arguments.reward.removeprefix("python:")
    imported = import_function(spec, [arguments.root, arguments.folder], "reward")
    function, name = imported.call, spec.partition(":")[2]
    try:
        inspect.signature(function).bind("answer", "target", "inputs")
    except (TypeError, ValueError):
        raise InputError(f"the reward {name} must take three arguments: (answer, target, inputs)") from None
    if inspect.iscoroutinefunction(function):
        raise InputError(f"the reward {name} must be a plain function, not an async one")
    return imported
