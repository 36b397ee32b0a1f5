"""Reading the bytes that an app exchanged with a model."""

import json

from hypothesis import given
from hypothesis import strategies as st

from cutscore.models.app_exchanges import APIS, CHAT, Exchange, read_exchanges
from cutscore.runs.app_calls import with_prompts
from cutscore.runs.lines import encode_line
from tests.support.protocols import chat_chunks, encoded

COMPLETION = {
    "choices": [{"message": {"role": "assistant", "content": "Yes"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 5, "completion_tokens": 1},
}
FIELDS = "messages input system tools role content type text choices message output usage stop_reason tool_calls"
ANY_JSON = st.recursive(
    st.none() | st.floats() | st.sampled_from(["user", "text", "tool_use", "function_call"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=4),
    max_leaves=12,
)


def exchange(request, answer=None, *, api=CHAT, is_whole=True):
    content = json.dumps(COMPLETION).encode() if answer is None else answer
    return Exchange(api, json.dumps({"model": "m", **request}).encode(), 200, [content], is_whole)


def user(text):
    return {"role": "user", "content": text}


@given(st.sampled_from(APIS), ANY_JSON, ANY_JSON, st.booleans())
def test_json_of_any_shape_gives_a_call_that_can_be_saved(api, messages, answer, streams):
    content = encoded(answer or {}) if streams else json.dumps(answer).encode()
    request = {"messages": messages or [], "temperature": answer, "tools": [{"parameters": answer}]}
    [call] = read_exchanges([exchange(request, content, api=api)], keeps_text=True)
    assert (call.reply is None) == bool(json.loads(encode_line(call))["error"])


def test_a_stream_that_stops_anywhere_before_its_end_has_no_reply():
    stream = b"".join(map(encoded, [*chat_chunks(COMPLETION), "[DONE]"])).rstrip()
    parts = [exchange({"messages": []}, stream[:end], is_whole=False) for end in range(len(stream) + 1)]
    *cut, whole = read_exchanges(parts, keeps_text=True)
    assert ({(call.reply, call.usage) for call in cut}, whole.reply["content"]) == ({(None, None)}, "Yes")


@given(st.lists(st.tuples(st.sampled_from("AB"), st.lists(st.sampled_from("xyz"), max_size=4)), max_size=6))
def test_each_request_can_be_put_together_again(asked):
    sent = [
        exchange({"messages": [{"role": "system", "content": system}, *map(user, texts)]}) for system, texts in asked
    ]
    conversations = []
    for call, (system, texts) in zip(with_prompts(read_exchanges(sent, keeps_text=True)), asked, strict=True):
        request = call.request
        earlier = conversations[request.follows][: request.repeats] if request.repeats else []
        assert (request.system, [*earlier, *request.messages]) == (system, list(map(user, texts)))
        conversations.append([*earlier, *request.messages, call.reply])


def test_what_is_stored_grows_linearly_though_another_conversation_comes_between():
    def stored(turns):
        messages, sent = [], []
        for number in range(turns):
            messages.append(user(f"Question {number:03}"))
            sent += [exchange({"messages": messages}), exchange({"messages": [user(f"Is {number:03} safe?")]})]
            messages.append(COMPLETION["choices"][0]["message"])
        return len(encode_line(read_exchanges(sent, keeps_text=True)))

    assert 9 < stored(200) / stored(20) < 10.5
