"""A count of prompt tokens that shows a loss fails the case, and one that is only odd does not."""

import base64
import io

import pytest
from aiohttp import web
from PIL import Image

from cutscore.models.model import AttemptError, Prompt
from tests.models.attempts import ask

CITY = {"description": "The weather now in a city", "parameters": {"properties": {"city": {"type": "string"}}}}
WEATHER = Prompt(
    [{"role": "user", "content": "Is it wet in Oslo?"}],
    [{"type": "function", "function": {"name": name, **CITY}} for name in ("rain", "wind", "sun")],
)
LONG = Prompt([{"role": "user", "content": "word " * 4000}])
THOUGHTFUL = Prompt([{"role": "assistant", "content": "<think>" + "word " * 4000}, {"role": "user", "content": "On"}])


def picture(side):
    Image.new("L", (side, side)).save(file := io.BytesIO(), "PNG")
    image = {
        "type": "image_url",
        "image_url": {"url": "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()},
    }
    return Prompt([{"role": "user", "content": [image, {"type": "text", "text": "Read this page."}]}])


ROWS = {
    "cut": (LONG, 2048, 0, "has cut it"),
    "whole": (LONG, 4010, 0, None),
    "the cached part is counted apart": (LONG, 2100, 1910, None),
    "the cached part is not counted": (LONG, 90, 0, None),
    "earlier reasoning is left out": (THOUGHTFUL, 600, 0, None),
    "no image": (picture(1000), 33, 0, "the image"),
    "an image": (picture(1000), 118, 0, None),
    "a small image": (picture(56), 33, 0, None),
    "no tools": (WEATHER, 37, 0, "the tools"),
    "terse tools": (WEATHER, 70, 0, None),
    "a placeholder": (WEATHER, 10, 0, None),
}


@pytest.mark.parametrize("row", ROWS)
def test_a_count(server, row):
    prompt, counted, cached, cause = ROWS[row]
    usage = {"prompt_tokens": counted, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": cached}}
    body = {"choices": [{"message": {"content": "4"}, "finish_reason": "stop"}], "usage": usage}
    outcome = ask(server, web.json_response(body), prompt)
    assert (type(outcome) is AttemptError and cause in str(outcome)) if cause else outcome.text == "4"
