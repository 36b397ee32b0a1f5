import json
from dataclasses import replace

import pytest

import cutscore


def lines(*rows):
    return "\n".join(map(json.dumps, rows)), "t.jsonl"


def asked(benchmark):
    """Its examples without their inputs, whose keys are spelt as in the file."""
    return [replace(example, inputs={}) for example in benchmark.examples()]


@pytest.fixture
def table(tmp_path):
    """Loads a file's content, which is text, bytes or a function that writes it, as a benchmark."""

    def load(content, name="tickets.csv", **args):
        path = tmp_path / name
        if callable(content):
            content(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return cutscore.load(path, **args)

    return load


@pytest.fixture
def targets(table):
    return lambda *given, **args: {example.data: example.target for example in table(*given, **args).examples()}


@pytest.fixture
def refusal(table):
    def message(*given, **args):
        with pytest.raises(cutscore.InputError) as caught:
            table(*given, **args).examples()
        return str(caught.value)

    return message


@pytest.fixture
def scored(table):
    """The score of a response, in a table of one row."""

    def score(row, text, **args):
        benchmark = table(*lines({"prompt": "q", **row}), **args)
        return benchmark.score(benchmark.examples()[0], text)

    return score
