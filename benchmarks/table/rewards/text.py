"""Compares the answer with the target as text."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from cutscore import Metric, Score
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.base import Attempt, Reward
from cutscore.metrics.squad import squad_f1, squad_words
from cutscore.metrics.text import rouge_l, similarity, token_f1

_WORKED_SOLUTION = re.compile(r"\n#### \S+\Z")
COMPARISONS: Mapping[str, tuple[Callable[[str, str], float], Metric]] = {
    "exact": (lambda answer, target: answer == target, Metric(binary=True, doc="The answer is the target")),
    "contains": (lambda answer, target: target in answer, Metric(binary=True, doc="The answer holds the target")),
    "similarity": (similarity, Metric(doc="1 - edit distance / longer length")),
    "rouge_l": (rouge_l, Metric(doc="ROUGE-L F1")),
    "token_f1": (token_f1, Metric(doc="F1 over the two sets of tokens")),
}


class _Textual(Reward):
    def warnings(self, records: Sequence[Record]) -> Iterator[str]:
        if all(isinstance(record.target, str) and _WORKED_SOLUTION.search(record.target) for record in records):
            yield "each target is a worked solution; add target_pattern='#### (.*)' and parser=last_number"
        if self.arguments.reward == "qa" and all(record.target[:2] in ("['", '["') for record in records):
            yield "each target is the text of a list, and is one answer; write `a; b` and add target_separator=';'"


class Text(_Textual):
    def __init__(self, arguments: TableArguments) -> None:
        super().__init__(arguments)
        self._compare, self.metric = COMPARISONS[arguments.reward]

    def score(self, attempt: Attempt) -> Score:
        if attempt.answer is None:
            return Score(reward=0.0, answer=None)
        answer, *targets = (comparable(text, self.arguments) for text in (attempt.answer, *attempt.targets))
        return Score(reward=float(max(self._compare(answer, target) for target in targets)), answer=attempt.answer)


class QuestionAnswering(_Textual):
    metric = Metric(binary=True, doc="The answer is a target, after SQuAD's normalisation")

    def further_metrics(self) -> Mapping[str, Metric]:
        return {"answer_f1": Metric(doc="SQuAD's F1 over words")}

    def score(self, attempt: Attempt) -> Score:
        if attempt.answer is None:
            return Score(reward=0.0, answer=None, metrics={"answer_f1": 0.0})
        words, targets = squad_words(attempt.answer), list(map(squad_words, attempt.targets))
        f1 = max(squad_f1(words, target) for target in targets)
        return Score(reward=float(words in targets), answer=attempt.answer, metrics={"answer_f1": f1})


def comparable(text: str, arguments: TableArguments) -> str:
    # A no-break space comes with pasted text, and nobody can see that it differs.
    text = text.replace("\u00a0", " ").replace("\u202f", " ")
    return text.casefold() if arguments.ignores_case else text
