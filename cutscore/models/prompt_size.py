"""Fails a response whose count of prompt tokens shows that the server left out a part of the prompt."""

import base64
import io
from typing import Any

from cutscore.core.server_warnings import FEWEST_IMAGE_TOKENS, missing_part
from cutscore.core.types import Usage
from cutscore.models.json_paths import at
from cutscore.models.model import AttemptError, Prompt

_MOST_PIXELS_IN_A_TOKEN = 64 * 64


def check_prompt_size(prompt: Prompt, usage: Usage | None) -> None:
    """Raises `AttemptError`: the response answers another question than the one that it would be scored on."""
    # Images are opened only where the count looks too low without knowing their size.
    if missing_part(prompt.messages, prompt.tools, usage) and (
        cause := missing_part(prompt.messages, prompt.tools, usage, _fewest_tokens)
    ):
        failure = AttemptError(cause)
        failure.usage = usage
        raise failure


def _fewest_tokens(part: Any) -> int:
    """Some models spend only a few tokens on a small image."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(str(at(part, "image_url", "url")).partition(",")[2]))) as image:
            return min(image.width * image.height // _MOST_PIXELS_IN_A_TOKEN, FEWEST_IMAGE_TOKENS)
    except (OSError, ValueError, Image.DecompressionBombError):  # such as a link, whose size we cannot know
        return 0
