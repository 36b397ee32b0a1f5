"""Prints what a template adds to the cost of loading and planning a table of 100,000 rows.

Each run reads the same file. With no template, the prompt is one of the three columns that a template reads.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS = 100_000
REPEATS = 5
TEMPLATES = {
    "None": None,
    "Text and columns": "Route this ticket from a {{ plan }} customer.\nSubject: {{ subject }}\n\n{{ prompt }}",
    "With a condition and a filter": '{% if plan == "paid" %}Urgent: {% endif %}{{ subject | upper }}\n\n{{ prompt }}',
}
LOAD = """
import json, sys
import cutscore
from cutscore.runs.planning import load_benchmark

_, examples = load_benchmark("t", cutscore.load(sys.argv[1], **json.loads(sys.argv[2])), None, list_other_ids=False)
assert examples[0].messages[0]["content"].endswith(examples[0].inputs["prompt"])
"""


def write_table(path):
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["plan", "subject", "prompt", "target"])
        for number in range(ROWS):
            text = f"I was charged twice for order {number}, and the app closes when I try to see the invoice."
            table.writerow([("free", "paid")[number % 2], f"Order {number}", text, "billing"])


def measure(path, arguments):
    """CPU seconds and peak memory in MB of a whole process."""
    process = subprocess.Popen([sys.executable, "-c", LOAD, path, json.dumps(arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"loading with {arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder) / "tickets.csv")
        # In turns, so that all meet the same load on the machine.
        turns = [[measure(path, {"template": template}) for template in TEMPLATES.values()] for _ in range(REPEATS)]
    least = [list(map(min, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)]
    print(f"| Template (least of {REPEATS} runs) | CPU seconds | Ratio | Peak MB | Ratio |\n|---|---|---|---|---|")
    for title, (seconds, memory) in zip(TEMPLATES, least, strict=True):
        print(f"| {title} | {seconds:.1f} | {seconds / least[0][0]:.2f} | {memory:.0f} | {memory / least[0][1]:.2f} |")


if __name__ == "__main__":
    main()
