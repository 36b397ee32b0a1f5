"""Reads a JSON Lines file of responses that the user collected elsewhere."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError, suggest
from cutscore.core.finish_reasons import why_unscorable
from cutscore.core.messages import read_tool_call
from cutscore.core.plurals import counted
from cutscore.runs.lines import LineFile
from cutscore.runs.records import MOST_RESPONSE_BYTES, CaseKey, Reply, unflattened

MOST_FILE_BYTES = 2**30
_IGNORED_KEYS = ("call", "outcome", "earlier_score", "met_tool_failure", "judgements", "judge_requests")
"""Fields of a reply that only a run can give. In a user's file they mean something else, or cannot be trusted."""


class ResponsesFile:
    """Checks every line of the file, and then reads a case's reply on demand. `ids` are each benchmark's examples."""

    def __init__(self, path: Path, ids: Mapping[str, Collection[str]], *, trusts_server: bool) -> None:
        self._path, self._ids, self._trusts_server = path, ids, trusts_server
        self.spans: dict[CaseKey, tuple[int, int]] = {}
        self._numbers: dict[CaseKey, int] = {}
        unselected: Counter[str] = Counter()
        for span, number, line in self._lines():
            reply = self._parse(line, number)
            if reply.benchmark not in ids:
                unselected[reply.benchmark] += 1
            elif reply.key in self.spans:
                raise InputError(
                    f"{path}, line {number}: the id {reply.id!r} repeats line {self._numbers[reply.key]}. "
                    'Further responses to one example need a "rollout", counted from 0.'
                )
            else:
                self.spans[reply.key], self._numbers[reply.key] = span, number
        if not self.spans:
            others = f", only for {', '.join(unselected)}" if unselected else ""
            raise InputError(f"{path} holds no responses for {', '.join(ids)}{others}")
        self.warnings = [
            f"ignored {counted(n, 'saved response')} for {name}, which is not selected"
            for name, n in unselected.items()
        ]

    def reply(self, key: CaseKey) -> Reply:
        return self._parse(LineFile(self._path).read_bytes(self.spans[key]), self._numbers[key])

    def _lines(self) -> Iterator[tuple[tuple[int, int], int, bytes]]:
        if self._path.stat().st_size > MOST_FILE_BYTES:
            raise InputError(f"{self._path} is larger than the limit of {MOST_FILE_BYTES >> 30} GiB")
        offset = 0
        with self._path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MOST_RESPONSE_BYTES + 1), b""), 1):
                if len(line) > MOST_RESPONSE_BYTES:
                    raise InputError(
                        f"{self._path}, line {number} is past the limit of {MOST_RESPONSE_BYTES >> 20} MiB"
                    )
                if line.strip(b"\xef\xbb\xbf \t\r\n"):
                    yield (offset, len(line)), number, line
                offset += len(line)

    def _parse(self, line: bytes, number: int) -> Reply:
        where = f"{self._path}, line {number}"
        try:
            value = json.loads(line.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(f"{where} is not UTF-8 text. Save the file as UTF-8.") from None
        except ValueError as error:
            cause = getattr(error, "msg", error)
            raise InputError(f"{where} is not one JSON object ({cause}). The file must be JSON Lines.") from None
        if not isinstance(value, dict):
            raise InputError(f"{where} is not a JSON object. The file must be JSON Lines: one object on each line.")
        value = _with_plain_keys(value)
        if isinstance(value.get("usage"), dict):
            value["usage"] = _with_plain_keys(value["usage"])
        fields = {key: item for key, item in value.items() if item is not None and (item != "" or key == "response")}
        if _means_no_error(fields.get("error")):
            fields.pop("error", None)
        if "id" not in fields or ("response" not in value and not fields.keys() & {"error", "tool_calls"}):
            raise InputError(f'{where} needs an "id", and a "response" or an "error"; it has {", ".join(value)}')
        if "error" in fields:
            fields["error"] = str(fields["error"])
        elif cause := why_unscorable(fields.get("finish_reason"), trusts_server=self._trusts_server):
            fields["error"] = f"the saved response cannot be scored: {cause}"
        elif "response" not in fields and "finish_reason" not in fields and not fields.get("tool_calls"):
            fields["error"] = "the saved response is null"
        if "error" in fields:
            fields.pop("response", None)
        for key in _IGNORED_KEYS:
            fields.pop(key, None)
        if isinstance(fields.get("context"), str):
            fields["context"] = [fields["context"]]
        if isinstance(calls := fields.get("tool_calls"), list):
            fields["tool_calls"] = [read_tool_call(call) if isinstance(call, dict) else call for call in calls]
        fields["id"] = str(fields["id"]).strip()
        fields["benchmark"] = self._owner(fields["id"], fields.get("benchmark"), where)
        reply = unflattened(Reply, {"rollout": 0} | fields, where)
        if reply.rollout < 0:
            raise InputError(f"{where}: rollouts are counted from 0")
        return reply

    def _owner(self, example: str, benchmark: object, where: str) -> str:
        if benchmark is not None and str(benchmark) not in self._ids:
            return str(benchmark)
        names = list(self._ids) if benchmark is None else [str(benchmark)]
        owners = [name for name in names if example in self._ids[name]]
        if not owners:
            known = (other for name in names for other in self._ids[name])
            raise InputError(f"{where}: {' or '.join(names)} has no example {example!r}. {suggest(example, known)}")
        if len(owners) > 1:
            raise InputError(f'{where}: {" and ".join(owners)} both have an example {example!r}; add "benchmark"')
        return owners[0]


def _means_no_error(value: object) -> bool:
    """As programs and spreadsheets write it: false, 0, {}, NaN or their spellings."""
    return not value or str(value).strip().casefold() in ("", "0", "false", "nan", "none", "null")


def _with_plain_keys(members: Mapping[str, Any]) -> dict[str, Any]:
    return {key.strip().casefold(): value for key, value in members.items()}
