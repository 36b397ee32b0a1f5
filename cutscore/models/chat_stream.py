"""Joins the chunks of a streamed chat completion."""

from collections import defaultdict
from typing import Any

from cutscore.models.json_paths import at, list_at

_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")
_TOKENS = (*_TEXTS, "reasoning_details", "function_call")


class ChatStream:
    """A `StreamJoiner`."""

    def __init__(self) -> None:
        self.size, self.has_token = 0, False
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
        reason = next(filter(None, (choice.get("finish_reason") for choice in choices)), None)
        if not (reason or self._error):
            return None
        # A gateway that sends the calls as a second choice ends only one of them.
        return {
            "choices": [{"finish_reason": reason, **choice} for choice in choices],
            "model": self._model,
            "usage": self._usage,
            "error": self._error,
        }


def _has_token(delta: Any) -> bool:
    calls = (at(call, "function", part) for call in list_at(delta, "tool_calls") for part in ("name", "arguments"))
    return any(at(delta, name) for name in _TOKENS) or any(calls)


class _StreamedChoice:
    def __init__(self) -> None:
        self._ending: dict[str, Any] = {}
        self._message: dict[str, Any] = {"role": "assistant", "content": None}
        self._texts: defaultdict[str, list[Any]] = defaultdict(list)
        self._calls: list[dict[str, Any]] = []
        self._call_at_index: dict[str, dict[str, Any]] = {}
        self._details: list[dict[str, Any]] = []

    def add(self, choice: dict[str, Any]) -> int:
        """Returns the size of what it keeps."""
        for name in ("finish_reason", "native_finish_reason"):
            if choice.get(name):
                self._ending[name] = choice[name]
        size, delta = 0, choice.get("delta")
        for name, value in delta.items() if isinstance(delta, dict) else ():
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
            else:
                self._message[name] = value
        return size

    def whole(self) -> dict[str, Any]:
        lists = {"tool_calls": self._calls, "reasoning_details": self._details}
        joined = {name: _joined(pieces) for name, pieces in self._texts.items()}
        message = {name: value for name, value in lists.items() if value} | self._message | joined
        return {"message": message, **self._ending}

    def _add_to_call(self, piece: dict[str, Any]) -> None:
        call = self._call_of(piece)
        call |= {key: value for key, value in piece.items() if value and key not in ("index", "id", "function")}
        call["id"] = call["id"] or piece.get("id")
        function = call["function"]
        if (name := at(piece, "function", "name")) and name != function["name"]:  # some repeat it in every piece
            function["name"] += str(name)
        if (arguments := at(piece, "function", "arguments")) is not None:
            are_text = isinstance(arguments, str) and isinstance(function["arguments"], str)
            function["arguments"] = function["arguments"] + arguments if are_text else arguments

    def _call_of(self, piece: dict[str, Any]) -> dict[str, Any]:
        """Gemini gives no index, or the same for all. There a further name, under no id or a new one, opens a call."""
        index, given_id = piece.get("index"), piece.get("id")
        call = self._call_at_index.get(str(index)) if index is not None else next(reversed(self._calls), None)
        if call and call["function"]["name"] and at(piece, "function", "name"):
            ends_whole = str(call["function"]["arguments"]).rstrip().endswith("}")
            starts_anew = str(at(piece, "function", "arguments")).lstrip().startswith("{")
            if given_id != call["id"] if given_id else index is None or (ends_whole and starts_anew):
                call = None
        if call is None:
            call = {"id": None, "type": "function", "function": {"name": "", "arguments": ""}}
            self._calls.append(call)
            self._call_at_index[str(index)] = call
        return call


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
    """A piece of text continues the part before it, if that has its type and index. Any other piece is a part."""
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
