"""The real loading code, against a hub on loopback."""

import gzip
import io
import json
import re
import shlex
from pathlib import Path

import pytest

import cutscore
from cutscore.benchmarks.table import hub_table
from cutscore.data.formats.data_file import Limits
from tests.benchmarks.standard.rows import GSM8K, IFEVAL, MATH, MMLU_PRO, card, jsonl, parquet
from tests.support.hub import MockHub
from tests.support.server import last_text

COMMIT = "a" * 40
ROWS = [{"prompt": "08001", "target": "08001"}, {"prompt": "NA", "target": "NA"}]


@pytest.fixture
def hub():
    with MockHub() as running:
        splits = ("test", "train")
        files = {
            f"{s}/{split}-00000-of-00001.parquet": parquet(GSM8K) for s in ("main", "socratic") for split in splits
        }
        subsets = {subset: {split: f"{subset}/{split}-*" for split in splits} for subset in ("main", "socratic")}
        running.publish("openai/gsm8k", {"README.md": card(**subsets), **files})
        yield running


def arrow(rows):
    import pyarrow as pa

    table = pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(buffer := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return buffer.getvalue()


@pytest.mark.slow
def test_a_run_fetches_its_split_once_and_records_the_commit(project, server, hub, workers):
    outcome = project.command("run", "gsm8k", "-m", "m", "-b", server.url, "--", *workers, process=True)
    assert (outcome.code, len(server.bodies)) == (0, 4), outcome.text
    assert hub.downloads == ["README.md", "main/test-00000-of-00001.parquet"]
    assert outcome.text.count("downloading main/test-00000-of-00001.parquet of openai/gsm8k") == 1
    assert COMMIT in (outcome.folder / "run.json").read_text()


def test_shots_fetch_their_split_and_a_cached_commit_needs_no_hub(hub):
    examples = cutscore.load("gsm8k", shots=2).examples()
    assert [name for name in hub.downloads if name != "README.md"] == [
        f"main/{split}-00000-of-00001.parquet" for split in ("test", "train")
    ]
    hub.refuse_connections()
    assert cutscore.load("gsm8k", shots=2, revision=COMMIT).examples() == examples


@pytest.mark.parametrize(
    ("name", "repo", "rows", "files"),
    [
        ("math-500", "HuggingFaceH4/MATH-500", MATH, {"README.md": b"# MATH-500", "test.jsonl": jsonl}),
        ("ifeval", "google/IFEval", IFEVAL, {"ifeval_input_data.jsonl": jsonl}),
        ("ifeval", "google/IFEval", IFEVAL, {"data/train-00000-of-00001.parquet": parquet}),
        (
            "mmlu-pro",
            "TIGER-Lab/MMLU-Pro",
            MMLU_PRO,
            {
                "README.md": card(default={"test": "data/test-*", "validation": "data/validation-*"}),
                "data/test-00000-of-00001.parquet": parquet,
                "data/validation-00000-of-00001.parquet": None,
                "run_gpt4o.py": None,
            },
        ),
    ],
)
def test_the_hub_gives_what_a_local_copy_does(hub, local, name, repo, rows, files):
    hub.publish(repo, {file: content(rows) if callable(content) else content for file, content in files.items()})
    assert cutscore.load(name).examples() == local(name, {"rows": rows}).examples()


@pytest.mark.parametrize(
    "files",
    [
        lambda: {"test.csv": b"prompt,target\n08001,08001\nNA,NA\n", "train.csv": None},
        lambda: {"test.jsonl.gz": gzip.compress(jsonl(ROWS))},
        lambda: {f"data/test-0000{at}-of-00002.parquet": parquet([row]) for at, row in enumerate(ROWS)},
        lambda: {"test/data-00000-of-00001.arrow": arrow(ROWS), "train/data-00000-of-00001.arrow": None},
    ],
    ids=["csv", "gzip", "shards", "arrow"],
)
def test_any_dataset_is_a_table_whose_cells_stay_text(hub, files):
    hub.publish("o/d", files())
    assert sorted(example.target for example in cutscore.load("hf:o/d").examples()) == ["08001", "NA"]


def test_gates_and_the_inis_arguments_find_a_dataset_by_its_name(project, server, hub, workers):
    hub.publish(
        "o/Codes_v1.2",
        {"README.md": card(a={"dev": "a.jsonl"}, b={"dev": "b.jsonl"}), "a.jsonl": None, "b.jsonl": jsonl(ROWS)},
    )
    project.ini("eval_arg =", "  Codes_v1-2.subset=b", "  Codes_v1-2.split=dev", "eval_gate = Codes_v1-2.reward >= 1")
    gate = "--eval-gate=Codes_v1-2.unparsed_rate <= 0"
    outcome = project.command("run", "hf:o/Codes_v1.2", "-m", "m", "-b", server.url, gate, "--", *workers)
    assert (outcome.code, len(outcome.gates.keys() & {"Codes_v1-2.reward >= 1", gate.partition("=")[2]})) == (0, 2)
    assert COMMIT in (outcome.folder / "report.md").read_text()


def test_options_are_shuffled_where_one_column_always_holds_the_right_one(hub):
    rows = [{"Question": f"Q{n}?", "Correct Answer": "1", "Incorrect Answer 1": "2"} for n in range(20)]
    hub.publish("o/d", {"test.jsonl": jsonl(rows)})
    columns = ["Correct Answer", "Incorrect Answer 1"]
    examples = cutscore.load("hf:o/d", choice_columns=columns, target_column=columns[0]).examples()
    assert {example.target for example in examples} == {"A", "B"}
    assert all(f"\n{example.target}. 1" in example.messages[0]["content"] for example in examples)


@pytest.mark.parametrize(
    ("reference", "args", "message"),
    [
        ("hf:gsm8k", {}, "hf:OWNER/NAME"),
        ("hf:o/..", {}, "hf:OWNER/NAME"),
        ("hf:openai/gsm8k", {}, "needs the argument subset, which is one of 'main', 'socratic'"),
        ("hf:openai/gsm8k", {"subset": "mian"}, "no subset 'mian'; it has 'main', 'socratic'"),
        ("hf:openai/gsm8k", {"subset": "main", "split": "dev"}, "no split 'dev'; it has 'test', 'train'"),
        ("hf:openai/gsm8k", {"subset": "main", "revision": "v9"}, "at revision v9 from the hub"),
        ("hf:openai/gsm8k", {"subset": "main", "delimiter": ";"}, "delimiter has no effect"),
        ("hf:o/empty", {}, "cannot find the data files of o/empty"),
        ("hf:o/script", {}, "runs no dataset's code"),
        ("hf:o/elsewhere", {}, "not a file of the dataset"),
        ("hf:o/pictures", {}, "images are read only beside a local table"),
    ],
)
def test_what_cannot_be_loaded_is_one_message(hub, tmp_path, reference, args, message):
    (tmp_path / "own.jsonl").write_bytes(jsonl(ROWS))
    hub.publish("o/empty", {"README.md": b"Soon."})
    hub.publish("o/script", {"script.py": b"raise SystemExit", "test.jsonl": jsonl(ROWS)})
    hub.publish("o/elsewhere", {"README.md": card(default={"test": str(tmp_path / "own.jsonl")})})
    hub.publish("o/pictures", {"test.jsonl": jsonl([{**ROWS[0], "image": "a.png"}])})
    with pytest.raises(cutscore.InputError, match=message):
        cutscore.load(reference, **args).examples()
    assert "script.py" not in hub.downloads


def test_a_split_past_the_limit_is_not_downloaded(hub, monkeypatch):
    monkeypatch.setattr(hub_table, "LIMITS", Limits(most_bytes=10, most_rows=10))
    with pytest.raises(cutscore.InputError, match="split test of openai/gsm8k is over the limit"):
        cutscore.load("hf:openai/gsm8k", subset="main").examples()
    assert hub.downloads == ["README.md"]


@pytest.mark.parametrize(
    ("name", "trouble", "cause"),
    [
        ("gsm8k", lambda hub: hub.gated.add("openai/gsm8k"), "it is gated"),
        ("hf:o/absent", lambda hub: None, "it does not exist"),
        ("gsm8k", MockHub.refuse_connections, "refused"),
    ],
    ids=["gated", "missing", "unreachable"],
)
def test_a_dataset_out_of_reach_is_one_message_before_any_request(project, server, hub, name, trouble, cause):
    trouble(hub)
    outcome = project.command("run", name, "-m", "m", "-b", server.url, "-a", json.dumps({"seed": 1}))
    assert (outcome.code, server.bodies, outcome.text.count("cannot get")) == (4, [], 1)
    assert cause in outcome.text
    assert "Traceback" not in outcome.text


def test_the_manuals_recipes_run(project, server, hub):
    aime = [{"ID": "2024-I-1", "Problem": "How many?", "Solution": "Count.", "Answer": 33}]
    hub.publish("Maxwell-Jia/AIME_2024", {"aime_2024_problems.parquet": parquet(aime)})
    gpqa = b"Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3\nWhich?,iron,b2,c3,d4\n"
    subsets = {name: {"train": f"{name}.csv"} for name in ("gpqa_main", "gpqa_diamond")}
    hub.publish("Idavidrein/gpqa", {"README.md": card(**subsets), "gpqa_main.csv": None, "gpqa_diamond.csv": gpqa})
    replies = {row["question"]: row["answer"] for row in GSM8K} | {"How many?": r"\boxed{033}"}
    server.reply = lambda body: replies.get(last_text(body), "The answer is iron.")
    manual = (Path(__file__).parents[3] / "docs/standard-benchmarks.md").read_text()
    recipes = re.findall(r"^cutscore (run hf:.*?}')$", manual, re.MULTILINE | re.DOTALL)
    assert len(recipes) == 2
    reading = {"subset": "main", "target_pattern": "#### (.*)", "parser": "last_number", "decimal_mark": "."}
    recipes.append(f"run hf:openai/gsm8k -m MODEL --eval-gate='gsm8k.reward >= 0.8' -a '{json.dumps(reading)}'")
    for recipe in recipes:
        outcome = project.command(*shlex.split(recipe), "-b", server.url)
        assert (outcome.code, {result["reward"] for result in outcome.results}) == (0, {1}), outcome.text
