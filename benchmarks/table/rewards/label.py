"""Takes the distinct targets for classes."""

from collections.abc import Mapping, Sequence

from cutscore import InputError, Metric, Score, SetMetric
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, Reward, Submission
from cutscore.benchmarks.table.spellings import Classes
from cutscore.benchmarks.table.targets import each_target
from cutscore.data.formats.cells import fold
from cutscore.metrics.classification import MACRO_F1_OF_PRESENT

MOST_CLASSES = 200


class LabelReward(Reward):
    metric = Metric(binary=True, doc="The answer is the target's class")
    takes = (*TEXT_ARGUMENTS, "ignore_case=true", "ignore_case=false")
    ignores_case_by_default = True

    def prepare(self, records: Sequence[Record]) -> None:
        targets = [target for record in records for target in each_target(record.target)]
        self._classes = Classes(targets, ignore_case=self.ignores_case)
        if len(self._classes.names) > MOST_CLASSES:
            raise InputError(
                f"its targets are {len(self._classes.names):,} classes, over the limit of {MOST_CLASSES} for "
                "reward=label; use reward=exact"
            )

    def spelling(self, target: str) -> str:
        return self._classes[target]

    def further_metrics(self) -> Mapping[str, Metric | SetMetric]:
        named = self.arguments.target_column
        targets = [fold(named)] if named else ["target", "answer"]
        by_target = tuple(tag for tag in self.arguments.tag_columns if fold(tag) in targets)
        f1 = SetMetric(formula=MACRO_F1_OF_PRESENT, doc="Macro F1 of the classes that occur", not_by=by_target)
        return {"accuracy": self.metric, "f1": f1}

    def class_names(self) -> Sequence[str]:
        return self._classes.names

    def notes(self) -> Sequence[str]:
        return self._classes.notes("the targets")

    def score(self, submission: Submission) -> Score:
        label = self._classes.find(submission.answer) if submission.answer else None
        true = label if label is not None and label in submission.targets else submission.targets[0]
        right = float(label == true)
        return Score(reward=right, answer=label, metrics={"accuracy": right}, labels=[(true, label)])
