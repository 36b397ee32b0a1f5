"""A `versus` criterion: finds the baseline's response, and has the judge compare it with a case's in both orders."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cutscore.core.criteria import EVEN, Versus
from cutscore.core.key_shapes import masked
from cutscore.core.messages import text_of
from cutscore.core.types import Judgement, Response
from cutscore.fetching.judge import Question, inert, inert_transcript, question_from, target_text
from cutscore.fetching.requests import Request
from cutscore.runs.matching import example_pairs, is_same_example
from cutscore.runs.records import Plan
from cutscore.runs.results import prompt_text
from cutscore.runs.run import Run
from cutscore.runs.visible import is_empty, visible_context, visible_messages


@dataclass(frozen=True, slots=True)
class Rival:
    """The baseline's side of a comparison."""

    response: Response
    target: Any
    prompts: tuple[str, str] | None = None
    """This run's prompt and the baseline's, as results keep them, if they differ."""


class Rivals:
    """The baseline's responses to the examples that pair."""

    def __init__(self, plan: Plan, baseline: Run | None) -> None:
        self._baseline = baseline
        earlier = baseline.plan.benchmarks if baseline else {}
        self._ordinary = {name for name, benchmark in plan.benchmarks.items() if benchmark.is_ordinary_test}
        self._has_same_prompt = {
            (name, now.id): now.prompt_digest == then.prompt_digest
            for name, benchmark in plan.benchmarks.items()
            if benchmark.versus and name in earlier
            for now, then in example_pairs(benchmark, earlier[name])
            if is_same_example(now, then)
        }

    def pairs(self, benchmark: str, id_: str) -> bool:
        return (benchmark, id_) in self._has_same_prompt

    def find(self, request: Request) -> Rival | None:
        """The baseline's response in the same rollout, going round where it has fewer. None if it has none."""
        baseline, key = self._baseline, request.key
        if not (baseline and self.pairs(key.benchmark, key.id)):
            return None
        key = key._replace(rollout=key.rollout % baseline.plan.rollouts)
        if not (result := baseline.results.get(key)) or result.error is not None:
            return None
        transcript, prompt = baseline.transcript(key), masked(prompt_text(request.messages))
        response = transcript.response or Response(text="")
        is_same = prompt == transcript.prompt
        if key.benchmark not in self._ordinary:
            is_same = self._has_same_prompt[key[:2]]
        elif not (response.messages or result.failed_assert):  # its body passed and recorded nothing
            return None
        return Rival(response, transcript.target, None if is_same else (prompt, transcript.prompt))


def foregone(response: Response, rival: Response, criterion: Versus) -> Judgement | None:
    """The outcome of a comparison that needs no judge: equal responses tie, and an empty one loses."""
    if _all_said(response) == _all_said(rival) or (is_empty(response) and is_empty(rival)):
        return criterion.judgement(EVEN, "The two responses are equal, so no judge was asked.")
    if is_empty(rival):
        return criterion.judgement(1.0, "The baseline's response is empty, so no judge was asked.")
    return criterion.of_empty_response() if is_empty(response) else None


def both_orders(request: Request, response: Response, rival: Rival, criterion: Versus) -> list[Question]:
    """The questions that show the response as A and as B. Both sides are treated alike, so neither can be told.

    Where the prompts differ, each response comes with its own: the new one alone would favour the new response.
    """
    prompts = list(map(inert, rival.prompts)) if rival.prompts else [inert_transcript(request.messages)] * 2
    ours = _sections(prompts[0], response, request.target)
    theirs = _sections(prompts[1], rival.response, rival.target)
    shared = {name: text for name, text in ours.items() if theirs[name] == text}

    def question(a: Mapping[str, str], b: Mapping[str, str]) -> Question:
        sides = {"A": a, "B": b}
        own = {f"{name}-{letter}": side[name] for letter, side in sides.items() for name in side if name not in shared}
        return question_from(criterion, shared | own, "Compare response A with response B.")

    return [question(ours, theirs), question(theirs, ours)]


def _sections(prompt: str, response: Response, target: Any) -> dict[str, str]:
    return {
        "conversation": prompt,
        "context": inert(masked(visible_context(response))),
        "response": _all_said(response),
        "target": masked(target_text(target)),
    }


def _all_said(response: Response) -> str:
    """The response, after any turns that led to it. It is masked, as the baseline's is."""
    messages = visible_messages(response)
    return masked(inert_transcript(messages) if len(messages) > 1 else inert(text_of(messages[0]).strip()))
