"""Decides which benchmark each ordinary test belongs to, and what it and its functions are called."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cutscore.plugin.cases.parameters import Function
from cutscore.plugin.config.suites import Suite, as_name


@dataclass(frozen=True)
class Group:
    """The functions of one benchmark."""

    name: str
    functions: Sequence[Function]
    suite: Suite | None = None

    @property
    def is_suite(self) -> bool:
        return bool(self.suite) or len(self.functions) > 1


def groups_of(functions: Sequence[Function]) -> list[Group]:
    """A benchmark for each name that markers give, each suite, and each other function, in the order of collection."""
    alone = [each.node_id for each in functions if each.marker.name is None and not each.suite]
    taken = {each.marker.name for each in functions} | {each.suite.name for each in functions if each.suite}
    names = _distinct(alone, _benchmark_names, taken)
    members: defaultdict[tuple[str, Suite | None], list[Function]] = defaultdict(list)
    for function in functions:
        if function.marker.name is not None:
            members[function.marker.name, None].append(function)
        else:
            members[function.suite.name if function.suite else names[function.node_id], function.suite].append(function)
    return [Group(name, some, suite) for (name, suite), some in members.items()]


def labels_of(node_ids: Iterable[str]) -> Mapping[str, str]:
    """What starts the ids of each function's examples in a suite: its name, with its class or file where two clash."""
    return _distinct(node_ids, _labels, set())


def _labels(node_id: str) -> list[str]:
    path, *classes, function = node_id.split("::")
    return [function, "::".join([*classes, function]), "::".join([Path(path).name, *classes, function]), node_id]


def _benchmark_names(node_id: str) -> list[str]:
    path, *classes, function = node_id.split("::")
    name, file = function.removeprefix("test_") or function, Path(path).stem.removeprefix("test_")
    choices = [[name], [*classes, name], [file, *classes, name], [path.removesuffix(".py"), *classes, function]]
    return [as_name("-".join(parts)) for parts in choices]


def _distinct(
    node_ids: Iterable[str], choices_of: Callable[[str], list[str]], taken: set[str | None]
) -> dict[str, str]:
    """For each function, the first of its choices that is no other's, and is not `taken`."""
    choices = {node_id: choices_of(node_id) for node_id in node_ids}
    claims = Counter(choice for some in choices.values() for choice in set(some))
    return {
        node_id: next((choice for choice in some if claims[choice] == 1 and choice not in taken), some[-1])
        for node_id, some in choices.items()
    }
