"""Decides which column is which."""

from collections.abc import Sequence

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


class Header:
    """The columns that a file has. Where each row has its own, as in JSON, they are those of all the rows."""

    def __init__(self, sheet: Sheet, rows: Sequence[Row]) -> None:
        self.place, self.is_grid, self._rows = sheet.place, sheet.is_grid, rows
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
        """The folded name of a column that an argument names. Raises InputError if there is none."""
        if not self.has(fold(name)):
            raise InputError(f"there is no column {name!r}, which {argument} names: {self.listing}")
        return fold(name)

    @property
    def listing(self) -> str:
        return f"{self.place} has {listed([name for name in self.names if name])}"


class Columns:
    """The folded name or path of each role's column, or None where it has none. Raises InputError if one is missing."""

    def __init__(self, header: Header, arguments: TableArguments, *, needs_target: bool) -> None:
        self.header, self._arguments, self._candidates = header, arguments, _candidates(arguments)
        self.prompt = self._found("prompt")
        self.messages = None if self.prompt else self._found("messages")
        self.target = self._found("target")
        self.image = self._found("image")
        self.ids = self._id_columns()
        if not (self.prompt or self.messages):
            self._require_template_and_ids()
        if needs_target and not (self.target or self.messages or arguments.target_columns):
            advice = f"{_naming('target')}, or several with target_columns; reward=parsed needs none"
            raise self._missing(self._candidates["target"], advice)
        self.tags = {name: header.named(name, "tag_columns") for name in arguments.tag_columns}
        self.fields = {name: header.named(name, "target_columns") for name in arguments.target_columns}
        """The parts of a target object, by their names in it."""
        self.options = [header.named(name, "choice_columns") for name in dict.fromkeys(arguments.choice_columns)]
        self.cluster = self._named("cluster_column")
        self.choices = self._named("choices_column")
        self.criteria = self._named("criteria_column")
        self.context = self._named("context_column")
        self.tools = self._named("tools_column")
        self.targets = [self.target] if self.target else list(self.fields.values())
        sent = [self.prompt, self.messages, self.image, self.choices, self.tools, *self.options]
        self.with_a_role = {path for path in (*sent, *self.targets, *self.ids) if path}
        """The columns that are sent, are the target or tell the rows apart."""

    def _named(self, argument: str) -> str | None:
        name = getattr(self._arguments, argument)
        return self.header.named(name, argument) if name else None

    def _found(self, role: str) -> str | None:
        """The column of a role that has usual names."""
        present = [name for name in self._candidates[role] if self.header.has(name)]
        if len(present) > 1:
            raise InputError(f"{self.header.place} has both {present[0]!r} and {present[1]!r}; {_naming(role)}")
        if not present and getattr(self._arguments, f"{role}_column"):
            raise self._missing(self._candidates[role], _naming(role))
        return present[0] if present else None

    def _id_columns(self) -> list[str]:
        names = self._candidates["id"]
        if self._arguments.id_column is None:
            return list(filter(self.header.has, names))
        if len(names) == 1 and not self.header.has(names[0]):  # a list, as it is typed in a shell
            names = names[0].strip("[]").split(",")
        return [self.header.named(name.strip(), "id_column") for name in names]

    def _require_template_and_ids(self) -> None:
        """Raises InputError unless these two stand in for a column of prompts."""
        arguments = self._arguments
        if not (arguments.template or arguments.template_file):
            fix = f"{_naming('prompt')}, or give a template and an id_column"
            if self.header.is_grid and not self.target and not arguments.columns:
                fix += ". If the file has no header, name its columns with the argument columns, as in question,answer"
            raise self._missing(self._candidates["prompt"], fix)
        if not self.ids:
            advice = "a template needs one of them, or the argument id_column, to tell the rows apart"
            raise self._missing(["id", *self._candidates["prompt"]], advice)

    def _missing(self, names: Sequence[str], advice: str) -> InputError:
        return InputError(f"there is no column {' or '.join(map(repr, names))}: {self.header.listing}; {advice}")


def header_search(arguments: TableArguments, read_by_template: Sequence[str]) -> HeaderSearch:
    """How to know this table's header: it names something to ask, and a target."""
    candidates = _candidates(arguments)
    prompts = [*candidates["prompt"], *candidates["messages"]]
    required = [
        [*prompts, *map(fold, read_by_template), *candidates["id"]] if read_by_template else prompts,
        [*map(fold, arguments.target_columns)] or candidates["target"],
    ]
    with_heads = [{*paths, *(head for path in paths for head, _ in splits(path))} for paths in required]
    return HeaderSearch(with_heads, given=arguments.columns, preferred=candidates["prompt"])


def _candidates(arguments: TableArguments) -> dict[str, list[str]]:
    """The folded names that each role's column may have: the given one, or else the usual ones that are still free."""
    named = {role: getattr(arguments, f"{role}_column") for role in _USUAL_NAMES}
    given = {role: fold(name) for role, name in named.items() if isinstance(name, str)}
    taken = {*given.values(), *map(fold, (*arguments.choice_columns, *arguments.target_columns))}
    usual = {role: [name for name in names if name not in taken] for role, names in _USUAL_NAMES.items()}
    rivals = {"prompt": arguments.messages_column, "target": arguments.target_columns, "messages": named["prompt"]}
    usual |= {role: [] for role, rival in rivals.items() if rival}
    if isinstance(arguments.id_column, tuple):
        usual["id"] = list(map(fold, arguments.id_column))
    return usual | {role: [name] if name else [] for role, name in given.items()}


def _naming(role: str) -> str:
    return f"name the right one with the argument {role}_column"
