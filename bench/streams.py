"""Times a whole run of streams against the loopback server, and compares its time to the first token with the server's.

Usage: streams.py [CASES]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = int(sys.argv[1]) if sys.argv[1:] else 3840
LATENCY = 2.0
FIRST_TOKEN = 0.1 * LATENCY  # as server.py sends it
CONCURRENCY = 128


def run(url, folder):
    """Seconds that the process took. The gate makes sure that a fast run was also a right one."""
    arguments = {"content_type": "words", "num_samples": CASES, "seed": 1}
    words = [sys.executable, "-m", "cutscore", "run", "verbatim-copy", "-a", json.dumps(arguments), "-m", "bench"]
    words += ["-b", url, "-c", str(CONCURRENCY), "-o", "run", "--eval-stream", "--eval-gate=verbatim-copy.reward>=1"]
    started = time.perf_counter()
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"the run failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return time.perf_counter() - started


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an editable install would compile itself at every start
    words = [sys.executable, Path(__file__).with_name("server.py"), str(LATENCY)]
    with (
        subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        seconds = run(server.stdout.readline().strip(), folder)
        results = Path(folder, "run/results.jsonl").read_text().splitlines()
    measured = statistics.median(json.loads(line)["ttft"] for line in results)
    limit = CASES * LATENCY / CONCURRENCY
    print(f"\n{CASES} streams of 200 chunks over {LATENCY:g} s, {CONCURRENCY} in flight: the limit is {limit:g} s")
    print(f"| cutscore run | {seconds:.1f} s | {seconds / limit:.2f} x |")
    print(f"| Median time to the first token | {measured * 1000:.0f} ms | {(measured - FIRST_TOKEN) * 1000:+.0f} ms |")


main()
