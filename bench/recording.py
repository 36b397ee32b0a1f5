"""Conversations of TURNS calls through `openai`, CALLS in all, for measure.py to run with and without recording."""

import os

import openai
import pytest

TURNS, CALLS, STREAM = (int(os.environ[name]) for name in ("TURNS", "CALLS", "STREAM"))
client = openai.DefaultHttpxClient(base_url=os.environ["OPENAI_BASE_URL"])
if os.environ["RECORDS"] == "0":
    from cutscore.plugin.ordinary.watching import CallWatcher

    CallWatcher.install = lambda _: None


@pytest.mark.cutscore
@pytest.mark.parametrize("number", range(CALLS // TURNS))
def test_talk(number):
    """It posts by itself, since the noise in the time of the client's typed calls would hide ours."""
    messages = [{"role": "system", "content": "Repeat what follows the blank line. " * 30}]
    for turn in range(TURNS):
        text = f"{number} {turn} " + "word " * 40
        messages.append({"role": "user", "content": f"Repeat:\n\n{text}"})
        body = {"model": "bench", "messages": messages, "stream": bool(STREAM)}
        with client.stream("POST", "/chat/completions", json=body) as answer:
            assert b"".join(answer.iter_bytes())
        messages.append({"role": "assistant", "content": f"<answer>{text}</answer>"})
