"""The one place where secrets are taken out of what any model says, or fails with."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote_plus

from cutscore.core.escaping import one_line
from cutscore.core.types import Response, ToolCall
from cutscore.models.address import HIDDEN
from cutscore.models.environment import environment_now
from cutscore.models.model import AttemptError, FatalError, Model, Prompt

_SECRET_FIELD = re.compile("key|token|secret|auth|cookie", re.IGNORECASE)
_SECRET_VARIABLE = re.compile("key|token|secret|password", re.IGNORECASE)
_SHORTEST_IN_ERROR = 4
# A shorter one is a setting, as in MAX_TOKENS=1024 or TOKENIZERS_PARALLELISM=false.
_SHORTEST_VARIABLE = 8
# A shorter one is a placeholder such as EMPTY, or a word, which a response may rightly contain.
_SHORTEST_IN_RESPONSE = 16
_LONGEST_CAUSE = 500
_SAID = ("text", "reasoning", "finish_reason", "tool_calls", "messages")


class Secrets:
    """An error loses all that might be secret. A response is scored, so it loses only what surely is."""

    def __init__(self, key: str, fields: Iterable[tuple[str, str]] = ()) -> None:
        """`fields` are the names and values of what is sent beside the key, such as headers."""
        named = [("key", key), *fields]
        self._sent = [value for _, value in named if value != "application/json"]
        self._sure = _forms((value for name, value in named if _SECRET_FIELD.search(name)), _SHORTEST_IN_RESPONSE)

    def out_of_error(self, text: str) -> str:
        # Read each time, for a function may load a .env file when it is first called.
        variables = (value.strip() for name, value in environment_now().items() if _SECRET_VARIABLE.search(name))
        forms = _forms(self._sent, _SHORTEST_IN_ERROR) | _forms(variables, _SHORTEST_VARIABLE)
        return _without(forms, text)

    def out_of_response(self, response: Response) -> Response:
        if not self._sure:
            return response
        said = {name: value for name in _SAID if (value := getattr(response, name))}
        clean = {name: self._out_of(value) for name, value in said.items()}
        return response if clean == said else replace(response, **clean)

    def _out_of(self, value: Any) -> Any:
        if isinstance(value, str):
            return _without(self._sure, value)
        if isinstance(value, ToolCall):
            return ToolCall(*self._out_of([value.name, value.arguments, value.id]))
        if isinstance(value, Mapping):
            return {self._out_of(key): self._out_of(each) for key, each in value.items()}
        return [self._out_of(each) for each in value] if isinstance(value, list | tuple) else value


class RedactedModel:
    """Also gives an error its final wording: a cause may be shortened only now, or half a secret would stay."""

    def __init__(self, model: Model, secrets: Secrets) -> None:
        self._model, self._secrets = model, secrets

    async def respond(self, prompt: Prompt) -> Response:
        try:
            response = await self._model.respond(prompt)
        except AttemptError as error:
            raise self._worded(error) from None
        except Exception as error:
            raise self._worded(FatalError(f"the request raised {error!r}")) from None
        return self._secrets.out_of_response(response)

    async def close(self) -> None:
        await self._model.close()

    def _worded(self, error: AttemptError) -> AttemptError:
        message = one_line(self._secrets.out_of_error(str(error)), _LONGEST_CAUSE)
        message += f" ({error.advice})" if error.advice else ""
        message += f"\n{self._secrets.out_of_error(error.details)}" if error.details else ""
        error.args, error.advice, error.details = (message,), "", ""
        return error


def _forms(values: Iterable[str], shortest: int) -> set[str]:
    """Each value as it may come back: whole, without a word such as Bearer, or escaped."""
    bare = {form for value in values for form in (value, value.rpartition(" ")[2]) if len(form) >= shortest}
    return {
        form
        for value in bare
        for form in (value, json.dumps(value)[1:-1], repr(value)[1:-1], quote_plus(value, errors="replace"))
    }


def _without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text
