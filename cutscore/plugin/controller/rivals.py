"""Finds the baseline's response with which a `versus` criterion compares a case's."""

from cutscore.core.types import Response
from cutscore.fetching.judge import Rival
from cutscore.fetching.requests import Request
from cutscore.plugin.cases.case_run import prompt_text
from cutscore.runs.matching import example_pairs, is_same_example
from cutscore.runs.records import Plan
from cutscore.runs.run import Run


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
        """That of the same rollout, going round where the baseline has fewer. None if it has no response to give."""
        baseline, key = self._baseline, request.key
        if not (baseline and self.pairs(key.benchmark, key.id)):
            return None
        key = key._replace(rollout=key.rollout % baseline.plan.rollouts)
        if not (result := baseline.results.get(key)) or result.error is not None:
            return None
        transcript, prompt = baseline.transcript(key), prompt_text(request.messages)
        response = transcript.response or Response(text="")
        is_same = prompt == transcript.prompt
        if key.benchmark not in self._ordinary:
            is_same = self._has_same_prompt[key[:2]]
        elif not (response.messages or result.failed_assert):  # its body passed and recorded nothing
            return None
        return Rival(response, transcript.target, None if is_same else (prompt, transcript.prompt))
