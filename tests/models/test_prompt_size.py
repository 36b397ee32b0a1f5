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


def saying(sentence, times, tools=()):
    return Prompt([{"role": "user", "content": f"{sentence} " * times}], tools)


HINDI, TAMIL = "दिल्ली में आज मौसम कैसा रहेगा?", "சென்னையில் இன்று வானிலை எப்படி இருக்கும்?"
# Each count is one token a word or sign, which no tokenizer goes under.
ROWS = {
    "Hindi": (saying(HINDI, 100), 700, 0, None),
    "Hindi, cut": (saying(HINDI, 1000), 2048, 0, "has cut it"),
    "Hindi with tools": (saying(HINDI, 10, WEATHER.tools), 70 + 50, 0, None),
    "Tamil": (saying(TAMIL, 100), 600, 0, None),
    "Tamil with tools": (saying(TAMIL, 10, WEATHER.tools), 60 + 50, 0, None),
    "Arabic with vowels": (saying("كَتَبَ الوَلَدُ الدَّرْسَ", 200), 600, 0, None),
    "Persian with joiners": (saying("می\u200cخواهم کتاب\u200cها", 300), 600, 0, None),
    "accents apart": (saying("re\u0301sume\u0301s", 600), 600, 0, None),
    "Chinese, cut": (saying("今天\uff0c天气很好。" * 2000, 1), 2048, 0, "has cut it"),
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
    assert ask(server, web.json_response(body), prompt, trusts_server=True).text == "4"
    outcome = ask(server, web.json_response(body), prompt)
    assert not cause or "--eval-trust-server" in outcome.advice
    assert (type(outcome) is AttemptError and cause in str(outcome)) if cause else outcome.text == "4"
