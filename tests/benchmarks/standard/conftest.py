import pytest

import cutscore
from tests.benchmarks.standard.rows import jsonl


@pytest.fixture
def local(tmp_path):
    """Loads a benchmark from a folder with these rows as its splits."""

    def load(name, splits, **args):
        for split, rows in splits.items():
            (tmp_path / f"{split}.jsonl").write_bytes(jsonl(rows))
        return cutscore.load(name, source=str(tmp_path), **args)

    return load
