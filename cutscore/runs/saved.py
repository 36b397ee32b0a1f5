"""Responses that need no request: those of a run folder, of a file of the user's, or of a table's column."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.core.plurals import counted
from cutscore.core.types import Response
from cutscore.runs.matching import count_examples, example_pairs, is_still_answered, obstacles_to_refreshing
from cutscore.runs.records import CaseKey, Plan, Reply
from cutscore.runs.replies import replies_in
from cutscore.runs.responses_file import ResponsesFile

_MISSING = "there is no saved response for this case"


@dataclass(frozen=True, kw_only=True)
class SavedResponses:
    """Gives the fetcher each case's reply in place of a model."""

    reply: Callable[[CaseKey], Reply]
    """An error for a case that has none."""
    reusable: Collection[CaseKey] = ()
    """The cases that an earlier run answers."""
    warnings: Sequence[str] = ()


def from_column(column: str, texts: Mapping[str, Mapping[str, str | None]]) -> SavedResponses:
    def reply(key: CaseKey) -> Reply:
        if (text := texts[key.benchmark].get(key.id)) is None:
            return _failed(key, f"the column {column!r} holds no response")
        return Reply(**key._asdict(), response=Response(text=text))

    return SavedResponses(reply=reply)


def from_file(path: Path, plan: Plan, other_ids: Mapping[str, Sequence[str]], *, trusts_server: bool) -> SavedResponses:
    """A file's responses. `other_ids` are each benchmark's ids past `--eval-examples`, which it may hold too."""
    ids = {name: {e.id for e in b.examples} | set(other_ids[name]) for name, b in plan.benchmarks.items()}
    file = ResponsesFile(path, ids, trusts_server=trusts_server)
    return SavedResponses(
        reply=lambda key: file.reply(key) if key in file.spans else _failed(key, _MISSING),
        warnings=[*file.warnings, *_unused_rollouts(file.spans, plan)],
    )


def from_run(path: Path, source: Plan, plan: Plan, *, refreshing: bool) -> SavedResponses:
    """A run folder's responses to the very same requests. When `refreshing`, the model is asked for the rest."""
    if refreshing and (difference := next(obstacles_to_refreshing(plan, source), None)):
        raise InputError(
            f"cannot refresh {path}: {difference}. Use the same settings, or leave out --eval-responses to ask afresh."
        )
    changed: set[tuple[str, str]] = set()
    for name, benchmark in plan.benchmarks.items():
        if name not in source.benchmarks:
            if refreshing:
                continue
            raise InputError(f"{path} has no responses for {name}; it holds {', '.join(source.benchmarks)}")
        pairs = example_pairs(benchmark, source.benchmarks[name])
        unfit = [now.id for now, then in pairs if not is_still_answered(now, then)]
        if unfit and len(unfit) == len(benchmark.examples) and not refreshing:
            raise InputError(
                f"the responses in {path} answer other examples: the prompt of {count_examples(unfit)} of {name} "
                f"differs. That run's arguments were {json.dumps(source.benchmarks[name].args)}."
            )
        changed |= {(name, id_) for id_ in unfit}
    replies = replies_in(path)
    held = set(replies)

    def reply(key: CaseKey) -> Reply:
        if key[:2] in changed:
            return _failed(
                key, "its prompt or input has changed since the saved response; add --eval-model to ask again"
            )
        return replies.reply(key) if key in held else _failed(key, _MISSING)

    return SavedResponses(
        reply=reply,
        reusable={key for key in plan.cases() if replies.answered(key) and key[:2] not in changed},
        warnings=list(_unused_rollouts(held, plan)),
    )


def _unused_rollouts(keys: Iterable[CaseKey], plan: Plan) -> Iterator[str]:
    if unused := [key for key in keys if key.benchmark in plan.benchmarks and key.rollout >= plan.rollouts]:
        needed = max(key.rollout for key in unused) + 1
        yield f"ignored {counted(len(unused), 'saved response')} of later rollouts; add --eval-rollouts={needed}"


def _failed(key: CaseKey, error: str) -> Reply:
    return Reply(**key._asdict(), error=error)
