"""`cutscore accept`: makes a finished run the baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from cutscore.core.errors import InputError, suggest
from cutscore.core.escaping import printable
from cutscore.core.grading import TOLERANCE
from cutscore.core.plurals import counted, listed
from cutscore.plugin.private import find_ini, ini_path
from cutscore.reports.files import recorded_summary
from cutscore.reports.wording import provenance
from cutscore.runs.accepted import install, open_unchecked
from cutscore.runs.aligning import aligned
from cutscore.runs.latest import latest_run
from cutscore.runs.matching import paired_ids, pairing_of
from cutscore.runs.recording import RUNS_FOLDER
from cutscore.runs.run import PLAN_FILE, RESPONSES_FILE, UNFINISHED, Run
from cutscore.runs.shared_calls import WITHHELD
from cutscore.verdict.broken import MORE_TRIES, guards_of, needs_more_tries
from cutscore.verdict.skips import why_skips_lose_too_much

_MOST_NAMED = 20


def accept(path: Path | None, folder: Path | None, dropped: Collection[str]) -> None:
    """Make the run at `path` the baseline in `folder`. `dropped` are the old one's benchmarks that it may lack."""
    ini = find_ini([], Path.cwd())[1]
    run = Run.open(path or latest_run(Path.cwd(), ini.parent if ini else Path.cwd()))
    if not (folder := folder or ini_path("eval_baseline", Path.cwd())):
        raise InputError("say where the baseline goes: put eval_baseline = baseline in your ini file, or give -o DIR")
    folder = folder.resolve()
    if old := _old_baseline(folder):
        old = aligned(old, run.plan)
    if cause := _why_not_whole(run) or _why_worthless(run) or (old and _why_smaller(run, old)):
        raise InputError(f"{run.path} cannot be the baseline: {cause}")
    _check_dropped(run, old, dropped)
    changes = [*_changes(run, old), *_guarding(run, old)]
    retired = install(run, folder, Path(RUNS_FOLDER))
    changes += _stored_texts(Run.open(folder))
    shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    origin = ", ".join([f"model: {run.plan.model}", *provenance(run.plan)])
    lines = [f"{run.path} is now the baseline, in {shown}.", *(f"  {line}" for line in (origin, *changes))]
    if retired:
        lines.append(f"The old one is in {retired}.")
    print(printable("\n".join([*lines, f"Commit {shown}; reviewers read its scores.txt."])))


def _old_baseline(folder: Path) -> Run | None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return None
    if Path.cwd().is_relative_to(folder) or not (folder / PLAN_FILE).is_file():
        raise InputError(f"{folder} is not a baseline's own folder, and is left as it is. Choose another with -o.")
    return open_unchecked(folder)


def _why_not_whole(run: Run) -> str | None:
    plan = run.plan
    if plan.shard:
        return "it is one shard. Join them all with `cutscore merge`."
    if plan.only:
        return "--eval-only chose its examples"
    for name, benchmark in plan.benchmarks.items():
        if benchmark.why_part:
            return f"it has only a part of {name}, as {benchmark.why_part}. Run it all."
    if run.early_stop:
        return "it stopped early. Finish it with --eval-resume, without --eval-stop-early."
    # A baseline that was kept as its plan and results has no record of its ending.
    is_bare = run.faults == [UNFINISHED] and not (run.path / RESPONSES_FILE).exists()
    if run.faults and not is_bare:
        return f"{run.faults[0]}. Finish it with --eval-resume."
    if missing := [key for key in plan.cases() if key not in run.results]:
        return f"it has no result for {counted(len(missing), 'case')}, such as {missing[0]}. Run them all."
    errors = sum(result.error is not None for result in run.results.values())
    if errors and errors > recorded_summary(run, None).tolerated:
        return f"it has {counted(errors, 'error')}, more than its --eval-max-errors. Finish it with --eval-resume."
    for name in plan.benchmarks:
        if (results := list(run.results_of(name))) and all(result.error is not None for result in results):
            return f"every case of {name} is an error. Finish it with --eval-resume."
    return None


def _why_worthless(run: Run) -> str | None:
    """The reason to refuse a run that got everything wrong, unless a lower reward is better."""
    plan = run.plan
    for name, benchmark in plan.benchmarks.items():
        lowest = benchmark.metrics["reward"].range[0]
        rewards = [result.reward for result in run.results_of(name) if result.reward is not None]
        if rewards and (max(rewards) > lowest or f"{name}.reward.no_rise" in plan.gates):
            return None
    return "no case has more than the lowest reward, so no later run could be worse. Was a key missing?"


def _why_smaller(run: Run, old: Run) -> str | None:
    for name, benchmark in run.plan.benchmarks.items():
        before = old.plan.benchmarks.get(name)
        if before and run.plan.examples == len(benchmark.examples) < len(before.examples):
            return (
                f"--eval-examples cut {name} to {run.plan.examples:,} examples, and the baseline has "
                f"{len(before.examples):,}. Run them all."
            )
    return why_skips_lose_too_much(run, old)


def _check_dropped(run: Run, old: Run | None, dropped: Collection[str]) -> None:
    before = old.plan.benchmarks if old else {}
    lacking = [name for name in before if name not in run.plan.benchmarks]
    for name in dropped:
        if name not in lacking:
            raise InputError(
                f"--drop={name}: the run lacks no such benchmark of the baseline. {suggest(name, lacking)}"
            )
    if lost := [name for name in lacking if name not in dropped]:
        raise InputError(
            f"the baseline has {', '.join(lost)}, which {run.path} lacks. If that is on purpose, add "
            f"{' '.join(f'--drop={name}' for name in lost)}. If not, run all the benchmarks in one command, or keep "
            "a baseline for each command: --eval-baseline=DIR there, and -o DIR here."
        )


def _changes(run: Run, old: Run | None) -> Iterator[str]:
    for name, benchmark in run.plan.benchmarks.items():
        now = _rewards(run, name)
        figure = f"{fmean(now.values()):.3f} on {counted(len(now), 'example')}" if now else "no scores"
        if not (old and name in old.plan.benchmarks):
            yield f"{name}: {figure} (new)" if old else f"{name}: {figure}"
            continue
        before = _rewards(old, name)
        pairs = paired_ids(run.plan, old.plan, name)
        changes = [now[id_] - before[id_] for id_ in pairs & now.keys() & before.keys()]
        pairing = pairing_of(replace(benchmark, other_ids=()), old.plan.benchmarks[name])
        counts = {
            "better": sum(change > TOLERANCE for change in changes),
            "worse": sum(change < -TOLERANCE for change in changes),
            "unscored": len((pairs & before.keys()) - now.keys()),
            "newly scored": len((pairs & now.keys()) - before.keys()),
            "new": pairing.new,
            "edited": pairing.edited,
            "changed": pairing.changed,
            "removed": pairing.removed,
        }
        was = f", was {fmean(before.values()):.3f} on {len(before):,}" if before else ""
        moved = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        yield f"{name}: {figure}{was}; {moved or 'no score moved'}"
    if old:
        yield from (f"{name}: dropped" for name in old.plan.benchmarks if name not in run.plan.benchmarks)


def _guarding(run: Run, old: Run | None) -> Iterator[str]:
    """What the new baseline does for the gate on `broken`."""
    tests = [name for name, benchmark in run.plan.benchmarks.items() if benchmark.is_ordinary_test]
    if not tests:
        return

    def guarded_by(baseline: Run) -> list[tuple[str, str]]:
        failing, names = baseline.failing_examples(), (name for name in tests if name in baseline.plan.benchmarks)
        return [(name, id_) for name in names for id_ in guards_of(run.plan, name, baseline, failing)]

    guarded, examples = set(guarded_by(run)), sum(len(run.plan.benchmarks[name].examples) for name in tests)
    yield f"it guards {len(guarded):,} of {counted(examples, 'example')}: one of those that breaks fails a run"
    if old and (lost := [f"{name} {id_}" for name, id_ in guarded_by(old) if (name, id_) not in guarded]):
        yield f"no longer guarded: {listed(lost, _MOST_NAMED)}"
    if needs_more_tries(run):
        yield MORE_TRIES


def _stored_texts(baseline: Run) -> Iterator[str]:
    """Says which texts of the app's calls are about to be committed."""
    texts = [text for text in baseline.plan.call_texts if text and text != WITHHELD]
    prompts, tools, replies = (sum(isinstance(text, kind) for text in texts) for kind in (str, list, dict))
    if texts:
        yield (
            f"of the app's calls it stores {counted(prompts, 'system prompt')}, {counted(tools, 'tool list')} and "
            f"{counted(replies, 'reply text')}, and no user message or tool result. See --eval-hide-calls"
        )


def _rewards(run: Run, name: str) -> dict[str, float]:
    """Each scored example's mean over its rollouts."""
    rewards = defaultdict(list)
    for result in run.results_of(name):
        if result.reward is not None:
            rewards[result.id].append(result.reward)
    return {id_: fmean(some) for id_, some in rewards.items()}
