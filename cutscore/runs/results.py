"""Makes a case's result from what its test hands over, for benchmarks and ordinary tests alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cutscore.core.messages import transcript_of
from cutscore.core.types import Message, Response, Score
from cutscore.runs.records import BodyOutcome, Recheck, Reply, Result, Transcript, score_fields
from cutscore.runs.spending import billed_by_model, total_usage

_MOST_PROMPT_CHARACTERS = 50_000
_NO_BODY = BodyOutcome()
_NO_RESPONSE = Response(text="")


@dataclass(frozen=True, kw_only=True, slots=True)
class FinishedCase:
    """What a test hands over when its case has ended: a reply, and a score unless there was an error."""

    reply: Reply
    score: Score | None
    scorer_error: str | None = None
    """Why the user's code gave no score. No allowance tolerates that, unlike the reply's own error."""
    failure: str | None = None
    """Why the test fails although it has a score, whatever the gates."""
    prompt: str
    target: Any
    warning: str | None = None
    pictures: Sequence[str] = ()
    test: str
    """The pytest node id."""
    rechecks: Sequence[Recheck] = ()


def result_of(case: FinishedCase, tags: Mapping[str, str], *, is_covered: bool) -> tuple[Result, Transcript]:
    """The two halves of the case's line of `results.jsonl`. `is_covered` is as for `assert_fails_test`."""
    reply, score = case.reply, case.score
    response, body = reply.response or _NO_RESPONSE, reply.outcome or _NO_BODY
    outcome: dict[str, Any]
    if case.scorer_error is not None:
        outcome = {"error": case.scorer_error, "error_kind": "scorer"}
    elif reply.error is not None or score is None:
        outcome = {"error": reply.error, "error_kind": "request"}
    else:
        verdicts = {name: each.value for name, each in response.judgements.items()}
        outcome = score_fields(score) | {"metrics": {**verdicts, **score.metrics}}
        outcome |= {"failed_otherwise": case.failure is not None, "warning": case.warning}
    usage, billed = response.usage, billed_by_model(body.calls, response.usage) if body.calls else {}
    if body.calls and not (usage or body.may_lack_calls):
        usage = total_usage([each for usages in billed.values() for each in usages])
    result = Result(
        **reply.key._asdict(),
        **outcome,
        failed_assert=body.failed_assert,
        expected_failure=body.expected_failure,
        finish_reason=response.finish_reason,
        usage=usage,
        call_count=None if body.calls is None or body.may_lack_calls else len(body.calls),
        usage_by_model=tuple((model, total_usage(usages)) for model, usages in billed.items()),
        latency=response.latency,
        ttft=response.ttft,
        served_model=response.served_model,
        retries=reply.retries,
        rechecks=case.rechecks,
        retried_tool_failure=response.retried_tool_failure and "error" not in outcome,
    )
    transcript = Transcript(
        tags=tags,
        target=case.target,
        prompt=case.prompt,
        response=reply.response,
        judge_requests=reply.judge_requests,
        answer=score.answer if score else None,
        reason=score.reason if score else body.reason,
        output=body.output,
        pictures=case.pictures,
        test=case.test,
        failure=case.failure,
        calls=body.calls or (),
    )
    return with_failure(result, is_covered=is_covered), transcript


def assert_fails_test(case: Result | BodyOutcome, *, is_covered: bool) -> bool:
    """Whether the case failed an assert that fails its test. `is_covered` says that a gate answers for its example."""
    return case.failed_assert and not (case.expected_failure or is_covered)


def with_failure(result: Result, *, is_covered: bool) -> Result:
    """The result, with `failed` worked out from its facts."""
    failed = result.failed_otherwise or assert_fails_test(result, is_covered=is_covered)
    return result if failed == result.failed else replace(result, failed=failed)


def prompt_text(messages: Sequence[Message]) -> str:
    """The prompt as a result keeps it."""
    prompt = transcript_of(messages)
    cut = len(prompt) - _MOST_PROMPT_CHARACTERS
    return prompt if cut <= 0 else f"{prompt[:-cut]}\n({cut} more characters)"
