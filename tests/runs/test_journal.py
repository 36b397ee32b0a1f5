"""The journal alone: its lines, a kill at any byte, and readers beside its writer."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore import InputError, Judgement, Response, ToolCall, Usage
from cutscore.runs.journal import Journal
from cutscore.runs.records import CaseKey, Reply

FULL = Response(
    text="a \ud800 b",
    reasoning="so",
    finish_reason="stop",
    usage=Usage(prompt_tokens=3, completion_tokens=4, cost=0.5),
    latency=1.5,
    tool_calls=[ToolCall("f", {"x": [1]}, "id")],
    messages=[{"role": "assistant", "content": None}],
    judgements={"kind": Judgement(True, "why")},
    context=["a passage"],
    ttft=0.5,
    served_model="m-2",
    is_json=True,
    retried_tool_failure=True,
)


def reply(number, text=None, **others):
    return Reply(benchmark="b", id=str(number), rollout=0, response=text and Response(text=text), **others)


def test_every_field_of_a_response_comes_back(tmp_path):
    assert all(getattr(FULL, field.name) for field in fields(Response))
    with closing(Journal(tmp_path / "responses.jsonl", writable=True)) as journal:
        journal.add(Reply(benchmark="b", id="0", rollout=0, response=FULL))
    assert Journal(tmp_path / "responses.jsonl").reply(CaseKey("b", "0", 0)).response == FULL


@given(st.lists(st.tuples(st.integers(0, 3), st.text(max_size=5), st.booleans()), max_size=6), st.data())
def test_a_kill_at_any_byte_loses_only_the_line_being_written(tmp_path_factory, lines, data):
    path, ends = tmp_path_factory.mktemp("journal") / "responses.jsonl", []
    with closing(Journal(path, writable=True)) as journal:
        for number, text, failed in lines:
            journal.add(reply(number, error="no") if failed else reply(number, f"={text}"))
            ends.append(path.stat().st_size)
    size = data.draw(st.integers(0, path.stat().st_size))
    path.write_bytes(path.read_bytes()[:size])
    with closing(Journal(path, writable=True)) as journal:
        journal.add(reply(9, "after"))
    last = {
        n: None if failed else f"={text}" for (n, text, failed), end in zip(lines, ends, strict=True) if end - 1 <= size
    }
    journal = Journal(path)
    found = {int(key.id): journal.reply(key).response.text if journal.answered(key) else None for key in journal}
    assert found == last | {9: "after"}


def test_damage_before_the_last_line_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "responses.jsonl").write_text('{"benchm\n{}\n')
    with pytest.raises(InputError, match="line 1 is damaged"):
        Journal(path, writable=True)
    assert path.read_text() == '{"benchm\n{}\n'


def test_an_episode_is_billed_by_its_turns_and_the_judge_apart(tmp_path):
    def paid(tokens, call):
        response = Response(text="", usage=Usage(prompt_tokens=tokens))
        return Reply(benchmark="b", id="0", rollout=0, call=call, response=response)

    with closing(Journal(path := tmp_path / "responses.jsonl", writable=True)) as written:
        for each in (paid(1, "turn 0"), paid(10, "turn 1"), paid(11, ""), paid(100, "judge x")):
            written.add(each)
    for journal in (written, Journal(path)):
        assert (journal.spending["b"].prompt_tokens, journal.judge_spending["b"].prompt_tokens) == (11, 100)


def test_a_reader_never_takes_a_failure_or_half_a_line_for_an_answer(tmp_path):
    done, interval = threading.Event(), sys.getswitchinterval()

    def read():
        seen = 0
        while not done.is_set() or seen < 1500:
            if journal.answered(key := CaseKey("b", str(seen), 0)):
                assert journal.reply(key).response.text == f"text {seen}"
                seen += 1

    sys.setswitchinterval(1e-6)
    try:
        with closing(Journal(tmp_path / "responses.jsonl", writable=True)) as journal, ThreadPoolExecutor(2) as pool:
            readers = [pool.submit(read) for _ in range(2)]
            for number in range(1500):
                journal.add(reply(number, error="no"))
                journal.add(reply(number, f"text {number}"))
            done.set()
            for reader in readers:
                reader.result()
    finally:
        sys.setswitchinterval(interval)
