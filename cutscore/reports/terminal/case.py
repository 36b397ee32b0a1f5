"""One example in full, for `cutscore show RUN ID` and `--eval-only`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cutscore.core.errors import InputError, suggest
from cutscore.core.escaping import as_text, one_line, printable
from cutscore.reports import judging, wording
from cutscore.reports.diff import telling_difference
from cutscore.reports.examples import examples_of
from cutscore.reports.terminal.lines import Line, listing, paragraph, passage
from cutscore.reports.texts import repetition, texts_of
from cutscore.reports.turns import Turn, turns_of, turns_of_calls
from cutscore.runs.records import CaseKey
from cutscore.runs.run import Run

_MOST_SUGGESTED = 5000
_GLANCE = 30
_MARKS = {"same": "{}", "del": "[-{}-]", "ins": "{{+{}+}}", "space": "{}", "fold": " [... {} ...] "}


def case_lines(run: Run, baseline: Run | None, id_: str) -> list[Line]:
    """Every rollout of the examples that have this id, or that `BENCH:ID` names."""
    planned = [(name, example.id) for name, each in run.plan.benchmarks.items() for example in each.examples]
    chosen = [pair for pair in planned if pair[1] == id_] or [pair for pair in planned if ":".join(pair) == id_]
    if not chosen:
        advice = suggest(id_, [own for _, own in planned[:_MOST_SUGGESTED]])
        raise InputError(f"{run.path} has no example {id_!r}. {one_line(advice, 300)}")
    return [line for name, own in chosen for line in example_lines(run, baseline, name, own)]


def example_lines(run: Run, baseline: Run | None, name: str, id_: str) -> Iterator[Line]:
    """One example: its prompt and target, each rollout, and the baseline's side."""
    yield Line(printable(f"{name} {id_}").replace("\n", r"\n"), "heading")
    keys = [key for rollout in range(run.plan.rollouts) if (key := CaseKey(name, id_, rollout)) in run.results]
    if not keys:
        yield Line("This example did not run.", "warning")
        return
    first, prompt_title, *_ = texts_of(run, keys[0])
    criteria = next(example.criteria for example in run.plan.benchmarks[name].examples if example.id == id_)
    yield from listing("tags: ", [f"{tag}={value}" for tag, value in first.tags.items()])
    if first.prompt:
        yield from _block(prompt_title.lower(), first.prompt)
    if first.target is not None:
        yield from _block("target", as_text(first.target))
    for criterion, question in criteria.items():
        yield from _block(f"criterion {one_line(criterion, wording.NAME_LIMIT)}", question)
    for key in keys:
        yield from _attempt("", run, key)
    if baseline:
        paired = sorted(each.key for row in examples_of(name, run, baseline) if row.id == id_ for each in row.before)
        for key in paired:
            yield from _attempt("baseline's ", baseline, key)
        if not paired:
            yield from (Line(""), Line("The baseline has no score to compare: this example is new or has changed."))
    yield Line("")


def _attempt(whose: str, run: Run, key: CaseKey) -> Iterator[Line]:
    result, (transcript, _, context, read_as) = run.results[key], texts_of(run, key)
    response, rollout = transcript.response, f", rollout {key.rollout}" if run.plan.rollouts > 1 else ""
    title = f"{whose}response{rollout}"
    if not response and (whose or rollout):
        yield from (Line(""), Line(f"{whose}result{rollout}:", "heading"))
    for text in context:
        yield from _block(f"{whose}context{rollout}", text)
    if response:
        if response.reasoning:
            yield from _block(f"reasoning for the {title}", response.reasoning)
        yield from _block(title, _conversation(turns_of(response)) or response.text)
        yield from paragraph("", repetition(transcript), "warning")
    if transcript.calls:
        yield from _block(f"{whose}calls{rollout}", _conversation(turns_of_calls(transcript.calls)))
    answer, target = transcript.answer, transcript.target
    judgements = response.judgements if response else {}
    if read_as is not None:
        yield from _block("read as", "(the target)" if answer == target else read_as)
    # Short texts are compared at a glance, and a judge reads for the meaning.
    if not judgements and (pieces := telling_difference(target, answer)):
        if "".join(target.split()) == "".join(answer.split()):
            yield from (Line(""), Line("The answer differs from the target only in white space."))
        elif len(target) > _GLANCE:
            marked = "".join(_MARKS[kind].format(text) for kind, text in pieces)
            yield from _block("against the target, [-missing-] and {+extra+}", marked)
    if transcript.output:
        yield from _block("output", transcript.output.rstrip())
    yield Line("")
    for criterion, judgement in judgements.items():
        said, tone = judging.verdict_on(run.plan.benchmarks[key.benchmark], criterion, judgement)
        for line in f"{criterion}: {said}. {judgement.reason}".splitlines():
            yield from paragraph("judge: ", line, tone)
    for label, message in (("error", result.error), ("test failed", transcript.failure), ("warning", result.warning)):
        if message:
            yield from _block(label, message, "bad")
    if result.reward is not None:
        scores = [f"{name} {wording.number(value)}" for name, value in result.metrics.items()]
        scores += wording.flags(result)
        yield from listing("score: ", [f"reward {wording.number(result.reward)}", *scores], "heading")
    yield from passage("reason: ", transcript.reason or "")
    yield from listing("rechecks: ", [f"{count} {ending}" for ending, count in Counter(result.rechecks).items()])
    yield from listing("took:  ", wording.effort(result))


def _conversation(turns: Sequence[Turn]) -> str:
    return "\n\n".join(f"[{turn.title}]\n{turn.text}".strip() for turn in turns)


def _block(title: str, text: str, tone: wording.Tone = "heading") -> Iterator[Line]:
    """A text under its title. It is indented, so that it cannot pass for a line of ours."""
    yield from (Line(""), Line(f"{title}:", tone))
    yield from (Line(line and f"    {line}") for line in printable(text or "(empty)").split("\n"))
