"""What providers are documented or reported to send, served on loopback."""

import gzip
import socket

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from cutscore.core.types import Response, Usage
from cutscore.models import transport
from cutscore.models.address import Address
from cutscore.models.completions import read_answer
from cutscore.models.model import (
    AttemptError,
    FatalError,
    NoEndingError,
    Prompt,
    RateLimitError,
    RefusedError,
    TemporaryError,
    TimedOutError,
)
from tests.models.attempts import ask
from tests.support.server import completion, refusal

QUOTA = "You exceeded your current quota, please check your plan and billing details."
IN_FLIGHT = {"limit_source": "openrouter_in_flight_budget"}


def in_choice(**choice):
    return web.json_response({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 2}})


ERRORS = {
    "OpenRouter budget": (RateLimitError, refusal(402, "words", metadata=IN_FLIGHT, headers={"Retry-After": "2"})),
    "OpenRouter budget, no wait": (FatalError, refusal(402, "words", metadata=IN_FLIGHT)),
    "OpenRouter reasons": (AttemptError, refusal(403, "words", metadata={"reasons": ["violence"]})),
    "OpenRouter flagged": (AttemptError, refusal(403, "words", metadata={"flagged_input": "insufficient_quota"})),
    "OpenRouter patterns": (AttemptError, refusal(403, "words", metadata={"patterns": ["x"]})),
    "OpenRouter 402 in a 200": (FatalError, refusal(200, "words", code=402)),
    "OpenRouter 429 in a 200": (RateLimitError, refusal(200, "words", code=429)),
    "OpenRouter 400 in a 200": (RefusedError, refusal(200, "words", code=400)),
    "OpenRouter 502 in a choice": (TemporaryError, in_choice(message={}, error={"code": 502, "message": "words"})),
    "OpenRouter 401 in a choice": (FatalError, in_choice(message={}, error={"code": 401, "message": "words"})),
    "Alibaba tokens": (
        RateLimitError,
        refusal(429, f"words {QUOTA} See /model-studio/error-code#token-limit", code="insufficient_quota"),
    ),
    "Alibaba free": (FatalError, refusal(429, "words Free allocated quota exceeded. error-code#token-limit")),
    "OpenAI quota": (FatalError, refusal(429, f"words {QUOTA}", code="insufficient_quota")),
    "Groq": (RateLimitError, refusal(498, "words", code="capacity_exceeded")),
    "Gemini": (
        FatalError,
        web.json_response([{"error": {"code": 400, "message": "words Please pass a valid API key"}}], status=400),
    ),
    "Anthropic": (FatalError, refusal(400, "words Your credit balance is too low")),
    "LiteLLM 400": (FatalError, refusal(400, "words", type="budget_exceeded")),
    "LiteLLM 429": (FatalError, refusal(429, "words", type="budget_exceeded")),
    "OpenAI parameter": (FatalError, refusal(400, "words", code="unknown_parameter", param="top_k")),
    "OpenAI argument": (FatalError, refusal(400, "words Unrecognized request argument supplied: top_k")),
    "OpenAI message field": (AttemptError, refusal(400, "words", code="unknown_parameter", param="messages[0].x")),
    "LM Studio": (FatalError, web.json_response({"error": "words Unexpected endpoint or method. (POST /chat)"})),
    "Ollama": (AttemptError, refusal(500, "words prediction aborted, token repeat limit reached")),
    "llama.cpp": (FatalError, refusal(500, "words tools param requires --jinja flag")),
    "a model in a 5xx": (TemporaryError, refusal(500, "words invalid model output")),
    "Cloudflare": (TimedOutError, web.Response(status=524, text="words")),
    "too long": (AttemptError, refusal(400, "words prompt is too long")),
    "unknown": (RefusedError, refusal(400, "words")),
}


@pytest.mark.parametrize("row", ERRORS)
def test_an_error_is_of_its_kind_and_keeps_its_words(server, row):
    kind, reply = ERRORS[row]
    error = ask(server, reply)
    assert type(error) is kind
    assert str(error).partition(": ")[2].startswith("words")
    assert ("/v1" in error.advice) == (row == "LM Studio")


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("Function tools with reasoning_effort are not supported. Please use /v1/responses instead.", "responses:NAME"),
        ("This model only support stream mode, please enable the stream parameter.", "--eval-stream"),
        ("parameter.enable_thinking must be set to false for non-streaming calls", "--eval-stream"),
    ],
)
def test_a_model_that_needs_another_protocol_stops_the_run_and_names_it(server, words, fix):
    error = ask(server, refusal(400, words, code="unsupported_value"))
    assert type(error) is FatalError
    assert fix in error.advice


def test_a_connection_that_is_closed_after_a_long_silence_has_timed_out(server, monkeypatch):
    monkeypatch.setattr("cutscore.models.endpoint._GATEWAY_PATIENCE_SECONDS", 0.05)
    server.latency = 0.1
    error = ask(server, None)
    assert (type(error), "--eval-stream" in error.advice) == (TimedOutError, True)


def test_openais_400_for_a_response_that_ran_out_of_tokens_is_a_cut_off_response(server):
    words = "Could not finish the message because max_tokens or model output limit was reached."
    response = ask(server, refusal(400, words))
    assert (response.text, response.ending, response.tool_calls) == ("", "cut off", ())


@pytest.mark.parametrize(("reason", "kind"), [(None, NoEndingError), ("", AttemptError), ("tired", AttemptError)])
def test_a_response_that_may_be_unfinished_is_not_scored(server, reason, kind):
    error = ask(server, completion("text", finish_reason=reason))
    assert (type(error), error.usage.prompt_tokens) == (kind, 5000)
    assert ("may be unfinished" in str(error), "--eval-trust-server" in str(error)) == (True, True)
    assert ask(server, completion("text", finish_reason=reason), trusts_server=True).text == "text"


def test_milliseconds_outrank_seconds(server):
    assert ask(server, refusal(429, "", headers={"retry-after-ms": "250", "Retry-After": "9"})).retry_after == 0.25


def test_azures_header_keeps_the_default_key_at_home(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    error = ask(server, refusal(401, "no"), headers=["api-key: for-azure"])
    assert (server.headers[0]["api-key"], server.headers[0].get("Authorization")) == ("for-azure", None)
    assert error.advice == "the key came from --eval-header"
    ask(server, "", headers=["api-key: for-azure"], key_variable="OPENAI_API_KEY")
    assert server.headers[1]["Authorization"] == "Bearer for-openai"


def test_the_accounts_ids_go_to_openai_alone(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project")
    ask(server, "", headers=["OpenAI-Project: mine"])
    assert (server.headers[0].get("OpenAI-Organization"), server.headers[0].getall("OpenAI-Project")) == (
        None,
        ["mine"],
    )
    assert "OpenAI-Project" not in transport.headers_for(Address(url="https://api.openai.com/v1", key="k"))


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted", "abort", "error"])
def test_a_broken_off_response_is_retried_and_its_usage_kept(server, reason):
    error = ask(server, completion("half", finish_reason=reason))
    assert (type(error), error.usage) == (TemporaryError, Usage(prompt_tokens=5000, completion_tokens=7))


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("stop", "finished"),
        ("length", "cut off"),
        ("repetition", "cut off"),
        ("model_length", "cut off"),
        ("max_tokens", "cut off"),
        ("model_context_window_exceeded", "cut off"),
        ("refusal", "filtered"),
        ("content_filter: RECITATION", "filtered"),
    ],
)
def test_a_finish_reason_is_kept_and_understood(server, reason, ending):
    response = ask(server, completion("text", finish_reason=reason))
    assert (response.text, response.finish_reason, response.ending) == ("text", reason, ending)


def test_a_filtered_choice_needs_no_message(server):
    assert ask(server, in_choice(finish_reason="content_filter: PROHIBITED_CONTENT")).text == ""


def test_thinking_parts_are_kept_as_reasoning(server):
    thinking = [
        {"type": "text", "text": "Hm"},
        {"type": "reference", "reference_ids": [1]},
        {"type": "text", "text": "m"},
    ]
    response = ask(server, completion([{"type": "thinking", "thinking": thinking}, {"type": "text", "text": "4"}]))
    assert (response.text, response.reasoning) == ("4", "Hmm")


COUNTS = {"prompt_tokens": 10, "completion_tokens": 5}
CHOICE = {"message": {"content": "4"}, "finish_reason": "stop"}
BILLED_ELSEWHERE = {"is_byok": True, "cost_details": {"upstream_inference_cost": 2}}
USAGES = {
    "OpenAI": (
        COUNTS
        | {
            "total_tokens": 15,
            "prompt_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 2},
            "completion_tokens_details": {"reasoning_tokens": 3},
        },
        Usage(**COUNTS, cached_tokens=4, reasoning_tokens=3),
    ),
    "DeepSeek": (
        COUNTS | {"prompt_cache_hit_tokens": 6, "prompt_tokens_details": None},
        Usage(**COUNTS, cached_tokens=6),
    ),
    "Gemini": (COUNTS | {"total_tokens": 115}, Usage(prompt_tokens=10, completion_tokens=105, reasoning_tokens=100)),
    "OpenRouter": (COUNTS | {"cost": 0.25, "cost_details": {"upstream_inference_cost": 9}}, Usage(**COUNTS, cost=0.25)),
    "OpenRouter, own key": (COUNTS | {"cost": 0.25} | BILLED_ELSEWHERE, Usage(**COUNTS, cost=2.25)),
    "OpenRouter, own key, no bill": (COUNTS | {"cost": 0, "is_byok": True}, Usage(**COUNTS)),
    "Perplexity": (COUNTS | {"cost": {"request_cost": 0.1, "total_cost": 0.5}}, Usage(**COUNTS, cost=0.5)),
    "cached apart": (
        COUNTS | {"prompt_tokens_details": {"cached_tokens": 90}},
        Usage(prompt_tokens=100, completion_tokens=5, cached_tokens=90),
    ),
    "free": (COUNTS | {"cost": 0}, Usage(**COUNTS, cost=0.0)),
    "no number": (COUNTS | {"cost": float("nan")}, Usage(**COUNTS)),
    "empty": ({}, None),
    "nulls": ({"prompt_tokens": None, "completion_tokens": None}, None),
}


@pytest.mark.parametrize("row", USAGES)
def test_usage(server, row):
    sent, read = USAGES[row]
    assert ask(server, web.json_response({"choices": [CHOICE], "usage": sent})).usage == read


def test_litellms_cost_is_in_a_header(server):
    reply = web.json_response({"choices": [CHOICE], "usage": COUNTS}, headers={"x-litellm-response-cost": "2.5e-05"})
    assert ask(server, reply).usage == Usage(**COUNTS, cost=0.000025)


NAMES = [
    "choices",
    "message",
    "content",
    "error",
    "code",
    "usage",
    "type",
    "text",
    "thinking",
    "finish_reason",
    *COUNTS,
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "text", "stop", "abort"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
    max_leaves=8,
)


@given(st.sampled_from([200, 204, 302, 400, 429, 500]), VALUES, VALUES, VALUES)
def test_any_json_is_a_response_or_a_failure(status, anything, content, usage):
    for body in (anything, {"choices": [{"message": {"content": content}, "finish_reason": anything}], "usage": usage}):
        outcome = read_answer(status, {}, body, Prompt([]), answered_before=False)
        assert isinstance(outcome, AttemptError) or (status < 300 and isinstance(outcome.text, str))


@pytest.mark.parametrize("status", [400, 429, 500])
def test_an_errors_body_is_not_read_whole(server, status):
    sent = []

    async def megabytes():
        while len(sent) < 200:
            sent.append(1)
            yield b"x" * 2**20

    assert str(ask(server, web.Response(status=status, body=megabytes()))).startswith(f"HTTP {status}: xxx")
    assert len(sent) < 50


def test_a_packed_body_is_unpacked_and_counts_at_its_real_size(server):
    def packed(text):
        body = gzip.compress(completion(text).body)
        return web.Response(body=body, content_type="application/json", headers={"Content-Encoding": "gzip"})

    assert ask(server, packed("4")).text == "4"
    assert "limit of 16 MiB" in str(ask(server, packed("x" * (17 << 20))))


def test_the_connection_is_kept_alive(server, monkeypatch):
    options, connect = [], socket.socket.connect

    def noting(self, address):
        options.append(self.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", noting)
    assert isinstance(ask(server, "4"), Response)
    assert [bool(option) for option in options] == [True]
