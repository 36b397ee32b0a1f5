"""Joins the chunks of a streamed chat completion."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from cutscore.core.finish_reasons import graver
from cutscore.models.bodies import StreamJoiner
from cutscore.models.json_paths import at, list_at, parsed
from cutscore.models.refusals import CONTRADICTION

_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")
# Any other field of a delta, such as `channel` or `token_id`, is about the chunk, and may be refused in a message.
_OF_A_MESSAGE = re.compile("reasoning|think|thought|signature|extra_content|provider_specific|annotations|audio|images")


class ChatStream(StreamJoiner):
    def __init__(self) -> None:
        super().__init__()
        self._choices: defaultdict[str, _StreamedChoice] = defaultdict(_StreamedChoice)
        self._model = self._usage = self._error = None

    def add(self, event: Any) -> None:
        if not isinstance(event, dict):
            return
        self._model = event.get("model") or self._model
        self._usage = event.get("usage") or self._usage  # vLLM may repeat running totals
        self._error = self._error or event.get("error")
        for choice in list_at(event, "choices"):
            if not isinstance(choice, dict):
                continue
            self._error = self._error or choice.get("error")
            self.size += self._choices[str(choice.get("index") or 0)].add(choice)
            self.has_token = self.has_token or _has_token(choice.get("delta"))

    def body(self) -> Any:
        choices = [choice.whole() for _, choice in sorted(self._choices.items())]
        reason = reduce(graver, [choice["finish_reason"] for choice in choices], None)
        error: Any = self._error
        if not (reason or error or (self.is_done and self.has_token)):
            return None
        if any(call.was_resent() for choice in self._choices.values() for call in choice.calls):
            error = error or f"{CONTRADICTION}: it sent a tool call's arguments more than once"
        # A gateway that sends the calls as a second choice ends only one of them.
        choices = [choice | {"finish_reason": choice["finish_reason"] or reason} for choice in choices]
        return {"choices": choices, "model": self._model, "usage": self._usage, "error": error}


def _has_token(delta: Any) -> bool:
    functions = [at(delta, "function_call"), *(at(call, "function") for call in list_at(delta, "tool_calls"))]
    has_call = any(at(function, part) for function in functions for part in ("name", "arguments"))
    return has_call or any(at(delta, name) for name in (*_TEXTS, "reasoning_details"))


@dataclass
class _StreamedCall:
    fields: dict[str, Any] = field(default_factory=lambda: {"id": None, "type": "function"})
    name: str = ""
    pieces: list[Any] = field(default_factory=list)

    def add(self, piece: dict[str, Any]) -> None:
        self.fields |= {key: value for key, value in piece.items() if value and key not in ("index", "id", "function")}
        self.fields["id"] = self.fields["id"] or piece.get("id")
        if (name := at(piece, "function", "name")) and name != self.name:  # some repeat it in every piece
            self.name += str(name)
        if (arguments := at(piece, "function", "arguments")) not in (None, ""):
            self.pieces.append(arguments)

    @property
    def arguments(self) -> Any:
        return "".join(self.pieces) if all(isinstance(each, str) for each in self.pieces) else self.pieces[-1]

    def is_followed_by(self, piece: dict[str, Any]) -> bool:
        """Whether the piece opens another call. Gemini gives no index, or the same for all, and at times no id."""
        if not (self.name and at(piece, "function", "name")):
            return False
        if piece.get("id"):
            return bool(piece["id"] != self.fields["id"])
        whole, further = parsed(self.arguments), str(piece["function"].get("arguments"))
        if self.fields["id"] and piece["function"]["name"] == self.name:  # the same again is no second call
            return bool(whole) and parsed(further) not in (None, whole)
        return piece.get("index") is None or (whole is not None and further.lstrip().startswith("{"))

    def was_resent(self) -> bool:
        """Whether the pieces add up to no JSON, because from one of them on they hold the whole arguments anew."""
        if not isinstance(self.arguments, str) or parsed(self.arguments) is not None:
            return False
        for start, piece in enumerate(self.pieces):
            if piece.lstrip().startswith("{") and (whole := parsed("".join(self.pieces[start:]))) is not None:
                earlier = self.pieces[:start]
                return parsed("".join(earlier)) in (whole, {}) or all(each in piece for each in earlier)
        return False


class _StreamedChoice:
    def __init__(self) -> None:
        self.calls: list[_StreamedCall] = []
        self._call_at_index: dict[str, _StreamedCall] = {}
        self._reasons: dict[str, Any] = {"finish_reason": None, "native_finish_reason": None}
        self._message: dict[str, Any] = {"role": "assistant", "content": None}
        self._texts: defaultdict[str, list[Any]] = defaultdict(list)
        self._details: list[dict[str, Any]] = []

    def add(self, choice: dict[str, Any]) -> int:
        """Add one chunk's part of this choice, and return the size of what is kept of it."""
        for name, earlier in self._reasons.items():
            if choice.get(name) != "null":  # Alibaba sends the word
                self._reasons[name] = graver(choice.get(name), earlier)
        if not isinstance(delta := choice.get("delta"), dict):
            return 0
        size = 0
        for name, value in delta.items():
            if value is None or name == "role":
                continue
            size += len(str(value))
            if name in _TEXTS:
                self._texts[name].append(value)
            elif name == "tool_calls" and isinstance(value, list) and all(isinstance(each, dict) for each in value):
                for piece in value:
                    self._add_to_call(piece)
            elif name == "function_call":
                self._add_to_call({"function": value})
            elif name == "reasoning_details" and isinstance(value, list):
                for piece in value:
                    _add_part(self._details, piece)
            elif name == "tool_calls" or _OF_A_MESSAGE.search(name):
                self._message[name] = value
        return size

    def whole(self) -> dict[str, Any]:
        calls = [call.fields | {"function": {"name": call.name, "arguments": call.arguments}} for call in self.calls]
        lists = {"tool_calls": calls, "reasoning_details": self._details}
        joined = {name: _joined(pieces) for name, pieces in self._texts.items()}
        message = {name: value for name, value in lists.items() if value} | self._message | joined
        return {"message": message, **self._reasons}

    def _add_to_call(self, piece: dict[str, Any]) -> None:
        index = piece.get("index")
        call = self._call_at_index.get(str(index)) if index is not None else next(reversed(self.calls), None)
        if call is None or call.is_followed_by(piece):
            call = self._call_at_index[str(index)] = _StreamedCall()
            self.calls.append(call)
        call.add(piece)


def _joined(pieces: list[Any]) -> Any:
    """Text, or a list of parts if any piece was one, as Mistral's thinking is."""
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    parts: list[Any] = []
    for piece in filter(None, pieces):
        for part in piece if isinstance(piece, list) else [{"type": "text", "text": piece}]:
            _add_part(parts, part)
    return parts


def _add_part(parts: list[Any], piece: Any) -> None:
    """Add a piece to the parts. Text continues the part before it, if that has its type and index."""
    last = parts[-1] if parts else None
    grows = [name for name in ("text", "summary", "thinking") if isinstance(at(last, name), str | list)]
    if not (grows and isinstance(piece, dict) and all(at(last, key) == piece.get(key) for key in ("type", "index"))):
        parts.append(dict(piece) if isinstance(piece, dict) else piece)
        return
    for name, value in piece.items():
        if name in grows and type(value) is type(parts[-1][name]):
            parts[-1][name] = parts[-1][name] + value
        elif value:
            parts[-1][name] = value
