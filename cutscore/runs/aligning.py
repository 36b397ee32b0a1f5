"""Finds each of a baseline's ordinary tests in a plan, although ids and names change as files are edited.

The baseline is then given the plan's names and ids, so that everything else can pair two runs by id alone.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from cutscore.runs.records import CaseKey, ExampleOfTest, Plan, PlannedBenchmark, PlannedExample
from cutscore.runs.run import Run

Benchmarks = Mapping[str, PlannedBenchmark]
_FUNCTION_KEYS: Sequence[Callable[[str], str]] = (
    lambda node_id: node_id,
    lambda node_id: node_id.rpartition("/")[2],  # its folder may have moved
    lambda node_id: node_id.split("::", 1)[-1],  # its class and name
    lambda node_id: node_id.rpartition("::")[2],
)


def aligned(baseline: Run, plan: Plan) -> Run:
    """The baseline, in which each ordinary test and each of its examples is called what it is in the plan."""
    if not plan.has_ordinary_tests:
        return baseline
    earlier = baseline.plan.benchmarks
    names = _renames(_pair_benchmarks(plan.benchmarks, earlier), earlier, "{}-before")
    benchmarks = {}
    ids: dict[tuple[str, str], str] = {}
    for old_name, benchmark in earlier.items():
        name = names.get(old_name, old_name)
        benchmarks[name] = replace(benchmark, name=name)
        if benchmark.is_ordinary_test and (now := plan.benchmarks.get(name)) and now.is_ordinary_test:
            examples = aligned_examples(now.examples, benchmark.examples)
            benchmarks[name] = replace(benchmark, name=name, examples=examples)
            ids |= {(old_name, old.id): new.id for old, new in zip(benchmark.examples, examples, strict=True)}

    def rename(key: CaseKey) -> CaseKey:
        return CaseKey(names.get(key.benchmark, key.benchmark), ids.get(key[:2], key.id), key.rollout)

    return baseline.renamed(benchmarks, rename)


def aligned_examples(examples: Sequence[PlannedExample], earlier: Sequence[PlannedExample]) -> list[PlannedExample]:
    """The earlier examples in their order. Each that pairs has its partner's id and digest."""
    partners = _pair_examples(examples, earlier)
    ids = _renames({id_: partner.id for id_, partner in partners.items()}, {each.id for each in earlier}, "{} (before)")
    result = []
    for example in earlier:
        renamed = replace(example, id=ids.get(example.id, example.id))
        if partner := partners.get(example.id):
            if example.digest in (partner.digest, origin_of(partner).digest_with_folder):  # it was not edited
                renamed = replace(renamed, test=replace(origin_of(example), set_digest=origin_of(partner).set_digest))
            renamed = replace(renamed, digest=partner.digest)
        result.append(renamed)
    return result


def pair_functions(functions: Collection[str], earlier: Collection[str]) -> dict[str, str]:
    """By its earlier node id, each function's node id now: by file, class and name, or by what is unique of those."""
    pairs: dict[str, str] = {}
    for key_of in _FUNCTION_KEYS:
        taken = set(pairs.values())
        ours = _unique(key_of, (each for each in functions if each not in taken))
        theirs = _unique(key_of, (each for each in earlier if each not in pairs))
        pairs |= {old: ours[key] for key, old in theirs.items() if key in ours}
    return pairs


def origin_of(example: PlannedExample) -> ExampleOfTest:
    assert example.test
    return example.test


def _pair_examples(examples: Sequence[PlannedExample], earlier: Sequence[PlannedExample]) -> dict[str, PlannedExample]:
    """By its earlier id, each example as it is now. The surest evidence goes first."""
    ours, theirs = _functions(examples), _functions(earlier)
    # A benchmark of one function is known by its own name.
    functions = {theirs[0]: ours[0]} if len(ours) == len(theirs) == 1 else pair_functions(ours, theirs)
    variants = _replaced_variants(examples, earlier)
    keys: list[Callable[[PlannedExample, str], Hashable]] = [
        lambda each, _: (each.digest, each.id),
        lambda each, _: each.digest,
        lambda each, _: origin_of(each).digest_with_folder or each.digest,
        lambda each, variant: (origin_of(each).set_digest, variant),
        lambda each, variant: origin_of(each).set_id and (origin_of(each).set_id, variant),
    ]
    partners: dict[str, PlannedExample] = {}
    for key_of in keys:
        taken = {partner.id for partner in partners.values()}
        free: defaultdict[Hashable, deque[PlannedExample]] = defaultdict(deque)
        for example in examples:
            if example.id not in taken and (key := key_of(example, origin_of(example).variant)):
                free[origin_of(example).function, key].append(example)
        for example in earlier:
            if example.id not in partners:
                test = origin_of(example)
                key = key_of(example, variants.get(test.variant, test.variant))
                if candidates := free.get((functions.get(test.function), key)):
                    partners[example.id] = candidates.popleft()
    return partners


def _replaced_variants(examples: Sequence[PlannedExample], earlier: Sequence[PlannedExample]) -> dict[str, str]:
    """Where as many variants have come as gone, what replaced each, in order."""
    ours, theirs = (dict.fromkeys(origin_of(each).variant for each in some) for some in (examples, earlier))
    come = [variant for variant in ours if variant and variant not in theirs]
    gone = [variant for variant in theirs if variant and variant not in ours]
    return dict(zip(gone, come, strict=True)) if len(come) == len(gone) else {}


def _pair_benchmarks(benchmarks: Benchmarks, earlier: Benchmarks) -> dict[str, str]:
    """By its earlier name, the name now of each test that is a benchmark by itself. A namesake changes that."""

    def by_function(some: Benchmarks) -> dict[str, str]:
        functions = {name: _functions(each.examples) for name, each in some.items() if each.is_ordinary_test}
        return {own[0]: name for name, own in functions.items() if len(own) == 1}

    ours, theirs = by_function(benchmarks), by_function(earlier)
    suites = earlier.keys() - theirs.values()  # a suite keeps its name
    return {theirs[old]: ours[new] for old, new in pair_functions(ours, theirs).items() if ours[new] not in suites}


def _renames(moves: Mapping[str, str], names: Collection[str], displaced: str) -> dict[str, str]:
    """The moves, and a name of the form `displaced` for each of `names` that another takes."""
    return {name: displaced.format(name) for name in moves.values() if name in names} | dict(moves)


def _functions(examples: Iterable[PlannedExample]) -> list[str]:
    return list(dict.fromkeys(origin_of(example).function for example in examples))


def _unique(key_of: Callable[[str], str], functions: Iterable[str]) -> dict[str, str]:
    by_key = defaultdict(list)
    for function in functions:
        by_key[key_of(function)].append(function)
    return {key: some[0] for key, some in by_key.items() if len(some) == 1}
