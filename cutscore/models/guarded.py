"""Keeps secrets out of whatever a model of any kind says or fails with."""

from cutscore.core.escaping import one_line
from cutscore.core.redaction import redacted_error, secret_in
from cutscore.core.types import Response
from cutscore.models.model import AttemptError, FatalError, Model, Prompt, UnreachableError, with_url

_LONGEST_CAUSE = 500


async def guarded_response(model: Model, prompt: Prompt) -> Response:
    """One attempt's response. Its `AttemptError` has the final wording, and only here may a cause be shortened."""
    try:
        response = await model.respond(prompt)
    except AttemptError as error:
        raise _worded(error, model) from None
    except Exception as error:
        raise _worded(FatalError(f"the request raised {error!r}"), model) from None
    if cause := leak_in(response):
        raise AttemptError(cause, usage=response.usage)
    return response


def leak_in(response: Response) -> str | None:
    """The error of a response that holds a known secret, whether a model gave it, a test recorded it or it was saved.

    It would be scored and judged with the secret hidden, and a check for the leak would pass.
    """
    own = [message for message in response.messages if message.get("role") == "assistant"]
    secret = secret_in([response.text, response.tool_calls, *(message.get("content") for message in own)])
    return secret and f"the response holds {secret}, so it can be neither saved nor scored"


def _worded(error: AttemptError, model: Model) -> AttemptError:
    message = one_line(redacted_error(str(error)), _LONGEST_CAUSE)
    message += f" ({error.advice})" if error.advice else ""
    if not isinstance(error, UnreachableError):  # which says where it tried
        message = with_url(message, model)
    message += f"\n{redacted_error(error.details)}" if error.details else ""
    error.args, error.advice, error.details = (message,), "", ""
    return error
