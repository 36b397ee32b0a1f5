"""Finds the answer in a response, and compares it with the target."""

from fractions import Fraction

from cutscore import Metric, Score
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.reading import tidy
from cutscore.benchmarks.table.spellings import Spellings
from cutscore.metrics import parsers
from cutscore.metrics.numbers import number_in
from cutscore.metrics.text import rouge_l, similarity, token_f1

REWARD_METRICS = {
    "exact": Metric(binary=True, doc="The answer is the target"),
    "contains": Metric(binary=True, doc="The answer holds the target"),
    "similarity": Metric(doc="1 - edit distance / longer length"),
    "rouge_l": Metric(doc="ROUGE-L F1"),
    "token_f1": Metric(doc="F1 over the two sets of tokens"),
    "numeric": Metric(binary=True, doc="The answer is within the tolerance of the target"),
    "label": Metric(binary=True, doc="The answer is the target's class"),
}
_TEXT_REWARDS = {
    "exact": lambda answer, target: float(answer == target),
    "contains": lambda answer, target: float(target in answer),
    "similarity": similarity,
    "rouge_l": rouge_l,
    "token_f1": token_f1,
}


def answer_in(text: str, arguments: TableArguments) -> str | None:
    if arguments.pattern is not None:
        answer = parsers.matched(text, arguments.pattern)
    elif arguments.parser == "tag":
        answer = parsers.tagged(text, arguments.tag or "answer")
    else:
        answer = parsers.boxed(text) if arguments.parser == "box" else parsers.final_text(text)
    return tidy(answer or "") or None


def label_score(answer: str | None, target: str, classes: Spellings) -> Score:
    label = classes.find(answer) if answer else None
    target = classes.find(target) or target
    right = float(label == target)
    return Score(reward=right, answer=label, metrics={"accuracy": right}, labels=[(target, label)])


def numeric_score(answer: str, target: str, arguments: TableArguments) -> Score:
    mark = arguments.decimal_mark or "."
    answered, true = number_in(answer, mark, boxed=arguments.parser == "box"), number_in(target, mark)
    if true is None:
        raise ValueError(f"the target {target!r} is not a number")
    if answered is None:
        return Score(reward=0.0, answer=None)
    return Score(reward=float(abs(answered - true) <= Fraction(str(arguments.tolerance or 0))), answer=answer)


def text_score(answer: str, target: str, arguments: TableArguments) -> Score:
    def comparable(text: str) -> str:
        # A no-break space comes with pasted text, and nobody can see that it differs.
        text = text.replace("\u00a0", " ").replace("\u202f", " ")
        return text.casefold() if arguments.ignores_case else text

    return Score(reward=_TEXT_REWARDS[arguments.reward](comparable(answer), comparable(target)), answer=answer)
