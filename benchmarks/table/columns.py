"""Decides which column is which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cutscore import InputError
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.data.formats.cells import Row, Sheet, fold, listed
from cutscore.data.formats.grid import HeaderSearch
from cutscore.data.formats.paths import ABSENT, cell_at, splits

_USUAL_NAMES = {
    "prompt": ("prompt", "question"),
    "messages": ("messages",),
    "target": ("target", "answer"),
    "id": ("id",),
    "image": ("image",),
}


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The folded name or path of each role's column, or None where it has none."""

    prompt: str | None = None
    messages: str | None = None
    target: str | None = None
    image: str | None = None
    cluster: str | None = None
    choices: str | None = None
    criteria: str | None = None
    context: str | None = None
    tools: str | None = None
    ids: Sequence[str]
    options: Sequence[str]
    tags: Mapping[str, str]
    fields: Mapping[str, str]
    """The parts of a target object, by their names in it."""

    @property
    def targets(self) -> list[str]:
        return [self.target] if self.target else list(self.fields.values())

    @cached_property
    def with_a_role(self) -> set[str]:
        """The columns that are sent, are the target or tell the rows apart."""
        sent = [self.prompt, self.messages, self.image, self.choices, self.tools, *self.options]
        return {path for path in (*sent, *self.targets, *self.ids) if path}


class Header:
    """The columns that a file has."""

    def __init__(self, sheet: Sheet, rows: Sequence[Row]) -> None:
        self.place, self._rows, self.is_grid = sheet.place, rows, sheet.place.startswith("the header")
        if sheet.names is None:
            keys = dict.fromkeys(key for keys in dict.fromkeys(tuple(row.cells) for row in rows) for key in keys)
            self.spelt = list({fold(key): key for key in keys}.values())
        else:
            self.spelt = list(sheet.names)
        self.names = list(map(fold, self.spelt))

    def has(self, path: str) -> bool:
        if self.names.count(path) > 1:
            raise InputError(f"{self.place} has more than one column {path!r}; rename all but one")
        return path in self.names or ("." in path and any(cell_at(row.cells, path) is not ABSENT for row in self._rows))

    def named(self, name: str, argument: str) -> str:
        if not self.has(fold(name)):
            raise InputError(f"there is no column {name!r}, which {argument} names: {self.listing}")
        return fold(name)

    @property
    def listing(self) -> str:
        return f"{self.place} has {listed([name for name in self.names if name])}"


def header_search(arguments: TableArguments, read_by_template: Sequence[str]) -> HeaderSearch:
    candidates = _candidates(arguments)
    prompts = [*candidates["prompt"], *candidates["messages"]]
    required = [
        [*prompts, *map(fold, read_by_template), *_ids(arguments)] if read_by_template else prompts,
        [*map(fold, arguments.target_columns)] or candidates["target"],
    ]
    with_heads = [{*paths, *(head for path in paths for head, _ in splits(path))} for paths in required]
    return HeaderSearch(with_heads, given=arguments.columns, preferred=candidates["prompt"])


def find_columns(header: Header, arguments: TableArguments, *, needs_target: bool) -> Columns:
    candidates, templated = _candidates(arguments), bool(arguments.template or arguments.template_file)
    roles: dict[str, str] = {}
    for role, names in candidates.items():
        if role == "id" or (role == "messages" and "prompt" in roles):
            continue
        present = [name for name in names if header.has(name)]
        if len(present) > 1:
            raise InputError(f"{header.place} has both {present[0]!r} and {present[1]!r}; {_naming(role)}")
        if present:
            roles[role] = present[0]
        elif getattr(arguments, f"{role}_column"):
            raise _missing(header, names, _naming(role))
    ids = _id_columns(header, arguments)
    if "prompt" not in roles and "messages" not in roles and not (templated and ids):
        if templated:
            advice = "a template needs one of them, or the argument id_column, to tell the rows apart"
            raise _missing(header, ["id", *candidates["prompt"]], advice)
        advice = f"{_naming('prompt')}, or give a template and an id_column"
        if header.is_grid and "target" not in roles and not arguments.columns:
            advice += ". If the file has no header, name its columns with the argument columns, as in question,answer"
        raise _missing(header, candidates["prompt"], advice)
    if needs_target and not ("target" in roles or "messages" in roles or arguments.target_columns):
        advice = f"{_naming('target')}, or several with target_columns; reward=parsed needs none"
        raise _missing(header, candidates["target"], advice)

    def named(argument: str) -> dict[str, str]:
        given = getattr(arguments, argument) or ()
        return {name: header.named(name, argument) for name in ([given] if isinstance(given, str) else given)}

    tags, fields, options = named("tag_columns"), named("target_columns"), [*named("choice_columns").values()]
    for role in ("cluster", "choices", "criteria", "context", "tools"):
        roles.update((role, column) for column in named(f"{role}_column").values())
    return Columns(**roles, ids=ids, options=options, tags=tags, fields=fields)


def _candidates(arguments: TableArguments) -> dict[str, list[str]]:
    """The folded names that each role's column may have."""
    named = {role: getattr(arguments, f"{role}_column") for role in _USUAL_NAMES}
    given = {role: fold(name) for role, name in named.items() if isinstance(name, str)}
    taken = {*given.values(), *map(fold, (*arguments.choice_columns, *arguments.target_columns))}
    usual = {role: [name for name in names if name not in taken] for role, names in _USUAL_NAMES.items()}
    rivals = {"prompt": arguments.messages_column, "target": arguments.target_columns, "messages": named["prompt"]}
    usual |= {role: [] for role, rival in rivals.items() if rival}
    return usual | {role: [name] if name else [] for role, name in given.items()}


def _ids(arguments: TableArguments) -> list[str]:
    given = arguments.id_column
    return list(map(fold, given)) if isinstance(given, tuple) else _candidates(arguments)["id"]


def _id_columns(header: Header, arguments: TableArguments) -> list[str]:
    names = _ids(arguments)
    if arguments.id_column is None:
        return list(filter(header.has, names))
    if len(names) == 1 and not header.has(names[0]):  # a list, as it is typed in a shell
        names = names[0].strip("[]").split(",")
    return [header.named(name.strip(), "id_column") for name in names]


def _naming(role: str) -> str:
    return f"name the right one with the argument {role}_column"


def _missing(header: Header, names: Sequence[str], advice: str) -> InputError:
    return InputError(f"there is no column {' or '.join(map(repr, names))}: {header.listing}; {advice}")
