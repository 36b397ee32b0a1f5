"""Fox's parser and metrics, and how each is computed under the two protocols."""

import re
from collections.abc import Mapping

from cutscore import Metric, Score
from cutscore.metrics.meteor import meteor_of_tokens
from cutscore.metrics.parsers import boxed, final_text
from cutscore.metrics.rouge import rouge_l_of_tokens, union_rouge_l
from cutscore.metrics.text import bleu_of_tokens, set_overlap, similarity
from cutscore.metrics.tokens import rouge_tokens, token_pair

METRICS_BY_REWARD: Mapping[str, Mapping[str, Metric]] = {
    "similarity_reward": {
        "similarity_reward": Metric(doc="1 - edit distance / longer length, for OCR and translation."),
        "bleu_reward": Metric(doc="Unsmoothed BLEU-4, for OCR and translation."),
        "meteor_reward": Metric(doc="METEOR with WordNet 3.0, for OCR and translation."),
        "f1_score_reward": Metric(doc="F1 over sets of tokens, for OCR and translation."),
        "precision_reward": Metric(doc="Precision over sets of tokens, for OCR and translation."),
        "recall_reward": Metric(doc="Recall over sets of tokens, for OCR and translation."),
    },
    "rouge_l_f_reward": {"rouge_l_f_reward": Metric(doc="ROUGE-L F1, for summary and caption.")},
    "accuracy_reward": {"accuracy_reward": Metric(binary=True, doc="The right page, for cross_page_vqa.")},
}

_PAGE = re.compile(r"(?:page|第)?\s*(\d{1,4})\s*页?\.?", re.IGNORECASE)


def page_number(text: str) -> int | None:
    """Reads `3` or `Page 3`, with or without LaTeX's spaces."""
    match = _PAGE.fullmatch(re.sub(r"\\[,;:]|~", " ", text).strip())
    return int(match[1]) if match else None


def score_of(reward: str, response: str, label: str, *, as_paper: bool) -> Score:
    """The score of a response to a sub-task with this reward."""
    answer = final_text(response)
    if reward == "accuracy_reward":
        page = page_number(boxed(response) or "")
        answer = None if page is None else str(page)
    elif answer and not as_paper:
        answer = answer.strip()
    if answer is None:
        return Score(reward=0.0, metrics=dict.fromkeys(METRICS_BY_REWARD[reward], 0.0), answer=None)
    metrics = _metrics(reward, answer, label, as_paper)
    return Score(reward=metrics[reward], metrics=metrics, answer=answer)


def _metrics(reward: str, answer: str, label: str, as_paper: bool) -> dict[str, float]:
    if reward == "accuracy_reward":
        return {reward: float(page_number(answer) == page_number(label))}
    # Fox's scripts pass the label where the response belongs, and strip neither.
    hypothesis, reference = (label, answer) if as_paper else (answer, label.strip())
    if reward == "rouge_l_f_reward":
        if as_paper:
            return {reward: union_rouge_l(hypothesis, reference)}
        return {reward: rouge_l_of_tokens(rouge_tokens(hypothesis), rouge_tokens(reference))}
    tokens = token_pair(hypothesis, reference)
    overlap = set_overlap(*tokens)
    return {
        "similarity_reward": similarity(hypothesis, reference),
        "bleu_reward": bleu_of_tokens(*tokens),
        "meteor_reward": meteor_of_tokens(*tokens),
        "f1_score_reward": overlap.f1,
        "precision_reward": overlap.precision,
        "recall_reward": overlap.recall,
    }
