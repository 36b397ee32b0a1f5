"""The rewards that compare the answer with the target as text."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, Reward
from cutscore.benchmarks.table.targets import each_target
from cutscore.metrics.phrases import holds_phrase
from cutscore.metrics.squad import squad_f1, squad_words
from cutscore.metrics.text import rouge_l, similarity, token_f1


class _TextReward(Reward):
    takes: ClassVar[Sequence[str]] = (*TEXT_ARGUMENTS, "ignore_case=true", "ignore_case=false")
    compare: Callable[[str, str], float]
    """The score of an answer against one target."""

    def prepare(self, records: Sequence[Record]) -> None:
        if self.metric.binary:
            self.refuse_worked_solutions(records)

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        if answer is None:
            return Score(reward=0.0, answer=None)
        targets = map(self.comparable, each_target(example.target))
        text = self.comparable(answer)
        return Score(reward=float(max(self.compare(text, target) for target in targets)), answer=answer)


class ExactReward(_TextReward):
    metric = Metric(binary=True, doc="The answer is the target")
    compare = staticmethod(operator.eq)


class ContainsReward(_TextReward):
    metric = Metric(binary=True, doc="The answer holds the target")
    compare = staticmethod(holds_phrase)


class SimilarityReward(_TextReward):
    metric = Metric(doc="1 - edit distance / longer length")
    compare = staticmethod(similarity)


class TokenF1Reward(_TextReward):
    metric = Metric(doc="F1 over the two sets of tokens")
    compare = staticmethod(token_f1)


class RougeReward(_TextReward):
    metric = Metric(doc="ROUGE-L F1")
    takes = (*TEXT_ARGUMENTS, "ignore_case=true")
    ignores_case = True
    compare = staticmethod(rouge_l)


class QaReward(_TextReward):
    metric = Metric(binary=True, doc="The answer is a target, after SQuAD's normalisation")
    takes = (*TEXT_ARGUMENTS, "ignore_case=true")
    ignores_case = True
    further_metrics: Mapping[str, Metric] = {"answer_f1": Metric(doc="SQuAD's F1 over words")}

    def prepare(self, records: Sequence[Record]) -> None:
        super().prepare(records)
        targets = [record.target for record in records]
        if all(target[:2] in ("['", '["') for target in targets) and any("," in target for target in targets):
            raise InputError(
                "each target is the text of a list, which would be one answer; write `a; b` and add "
                "target_separator=';', or save real lists as JSON, or use reward=exact to require that text"
            )

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        if answer is None:
            return Score(reward=0.0, answer=None, metrics={"answer_f1": 0.0})
        words, targets = squad_words(answer), list(map(squad_words, each_target(example.target)))
        f1 = max(squad_f1(words, target) for target in targets)
        return Score(reward=float(words in targets), answer=answer, metrics={"answer_f1": f1})
