"""Rows in the layouts of the four datasets."""

import io
import json

GSM8K = [
    {"question": f"What is {n} and {n}?", "answer": f"{n} + {n} = <<{n}+{n}={2 * n}>>{2 * n}\n#### {2 * n}"}
    for n in range(1, 5)
]
MATH = [{"problem": "Halve 1.", "answer": r"\frac{1}{2}", "subject": "Algebra", "level": 1, "unique_id": "test/1.json"}]
MMLU_PRO = [
    {"question_id": n, "question": f"Q{n}?", "options": ["red", "green"], "answer": "B", "category": category}
    for n, category in enumerate(["law", "art"])
]
IFEVAL = [
    {
        "key": 7,
        "prompt": "Say two words, with no comma.",
        "instruction_id_list": ["punctuation:no_comma", "length_constraints:number_words"],
        "kwargs": [{"relation": None, "num_words": None}, {"relation": "at least", "num_words": 2}],
    }
]


def jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def parquet(rows):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO())
    return buffer.getvalue()


def card(**subsets):
    """A dataset's README, with each subset's pattern of files for each split."""
    configs = [
        {"config_name": name, "data_files": [{"split": split, "path": path} for split, path in splits.items()]}
        for name, splits in subsets.items()
    ]
    return f"---\n{json.dumps({'configs': configs})}\n---\n".encode()


def read(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]
