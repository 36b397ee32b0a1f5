"""Times scoring 12,000 saved MMLU-Pro responses, beside what pytest alone takes for as many cases.

The responses are the published ones in CUTSCORE_REFERENCE_DATA, each used twelve times under a new id.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).absolute().parent
BIN = Path(sys.executable).parent
COPIES = 12
REPEATS = 3
# So that a fast run was also a right one.
GATES = ["--eval-gate=mmlu-pro.reward >= 0.4455", "--eval-gate=mmlu-pro.reward <= 0.4465"]


def seconds_of(*words):
    started = time.perf_counter()
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{words} failed:\n{done.stdout[-3000:]}")
    return time.perf_counter() - started


def write_load(published):
    """The questions, their saved responses and as many trivial tests. Gives their number."""
    questions, responses = [], []
    for copy in range(COPIES):
        for row in map(json.loads, published.read_bytes().splitlines()):
            row["question_id"] = f"{row['question_id']}-{copy}"
            responses.append({"id": row["question_id"], "response": row.pop("generated_text")})
            questions.append(row)
    for name, rows in {"questions.jsonl": questions, "saved.jsonl": responses}.items():
        Path(name).write_text("\n".join(map(json.dumps, rows)))
    before, count, after = (HERE / "trivial.py").read_text().partition("10_000")
    assert count, "trivial.py no longer says how many cases it has"
    Path("trivial.py").write_text(f"{before}{len(questions)}{after}")
    return len(questions)


def main():
    if not (reference := os.environ.get("CUTSCORE_REFERENCE_DATA")):
        print("\nScoring MMLU-Pro's saved responses is left out: CUTSCORE_REFERENCE_DATA is not set")
        return
    published = Path(reference, "mmlu_pro/llama.jsonl").absolute()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an editable install would compile itself at every start
    scoring = ["run", "mmlu-pro", "--eval-arg=source=questions.jsonl", "--eval-responses=saved.jsonl", *GATES]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(f"\nScoring {write_load(published):,} saved MMLU-Pro responses")
        alone = statistics.median(seconds_of(BIN / "pytest", "trivial.py") for _ in range(REPEATS))
        seconds = statistics.median(seconds_of(BIN / "cutscore", *scoring) for _ in range(REPEATS))
    print(f"| pytest alone, {alone:.1f} s | {seconds:.1f} s | {seconds / alone:.2f} x |")


if __name__ == "__main__":
    main()
