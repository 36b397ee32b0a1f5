"""The same task as an ordinary pytest suite, in which each case makes its own request."""

import json
from pathlib import Path

import openai
import pytest

EXAMPLES = [json.loads(line) for line in Path("examples.jsonl").read_text().splitlines()]


@pytest.fixture(scope="session")
def client():
    return openai.OpenAI()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["id"])
def test_copy(client, example):
    completion = client.chat.completions.create(model="bench", messages=example["messages"])
    assert completion.choices[0].message.content == f"<answer>{example['target']}</answer>"
