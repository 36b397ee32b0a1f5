"""Takes the distinct targets for classes."""

from collections.abc import Sequence

from cutscore import Example, InputError, Metric, Response, Score, SetMetric
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, Reward
from cutscore.benchmarks.table.spellings import Classes
from cutscore.benchmarks.table.targets import each_target
from cutscore.data.formats.cells import fold
from cutscore.metrics.classification import MACRO_F1_OF_PRESENT

MOST_CLASSES = 200


class LabelReward(Reward):
    metric = Metric(binary=True, doc="The answer is the target's class")
    takes = (*TEXT_ARGUMENTS, "ignore_case=true", "ignore_case=false")
    ignores_case = True

    def prepare(self, records: Sequence[Record]) -> None:
        targets = [target for record in records for target in each_target(record.target)]
        self._classes = Classes(targets, ignore_case=self.ignores_case)
        if len(self._classes.names) > MOST_CLASSES:
            raise InputError(
                f"its targets are {len(self._classes.names):,} classes, over the limit of {MOST_CLASSES} for "
                "reward=label; use reward=exact"
            )
        self.class_names = self._classes.names
        self.notes = self._classes.notes("the targets")
        named = self.arguments.target_column
        target_names = [fold(named)] if named else ["target", "answer"]
        by_target = tuple(tag for tag in self.arguments.tag_columns if fold(tag) in target_names)
        f1 = SetMetric(formula=MACRO_F1_OF_PRESENT, doc="Macro F1 of the classes that occur", not_by=by_target)
        self.further_metrics = {"accuracy": self.metric, "f1": f1}

    def spelling(self, target: str) -> str:
        return self._classes[target]

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        label = self._classes.find(answer) if answer else None
        targets = each_target(example.target)
        true = label if label is not None and label in targets else targets[0]
        right = float(label == true)
        return Score(reward=right, answer=label, metrics={"accuracy": right}, labels=[(true, label)])
