"""`make demo`: real models on the CPU, a baseline, and a regression that a gate catches.

It exits with 1 if any step ends otherwise than it says. Nothing here knows a score.
"""

import json
import re
import shlex
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

CUTSCORE = Path(sys.executable).with_name("cutscore")
RUNS = Path("eval-runs", f"demo-{datetime.now():%Y%m%d-%H%M%S}")
LARGER, SMALLER = "local", "local:SmolLM2-135M-Instruct"
CODES = ["verbatim-copy", "-n", "20", "-t", "40", "-a", '{"content_type": "codes", "target_length": 20, "seed": 1}']
# Models this small cannot keep to these answer forms unaided, so llama.cpp's grammars hold them to it.
MOOD = r'root ::= ("Rise\n+" | "Fall\n-" | "Neutral\n") [0-9] "." [0-9] "%"'
DIGIT = r'root ::= "\\boxed{" ("normal" | "adversarial") "_" [0-9] "}"'


def say(text: str) -> None:
    print(f"\n>>> {text}\n", flush=True)


def run(name: str, model: str, *words: str, exits: int = 0, shown: bool = False) -> dict[str, Any]:
    """Run cutscore as a user would, and return its summary. Unless it is `shown`, only its verdict is printed."""
    command = ["run", *words, "-m", model, "-o", str(RUNS / name)]
    if shown:
        print("$ cutscore", shlex.join(command), flush=True)
    # A first download shows its progress on standard error.
    done = subprocess.run([CUTSCORE, *command, "--", "-q", "--tb=no", "-rN"], stdout=subprocess.PIPE, text=True)
    lines = re.split(r"=+ cutscore =+\n", done.stdout)[-1].splitlines()[:-1]
    verdict = [f"{name}: {line}" for line in lines if line.startswith(("PASSED", "FAILED"))]
    print(*(lines if shown or done.returncode != exits else verdict), sep="\n", flush=True)
    code = done.returncode
    summary = RUNS / name / "summary.json"
    if code != exits or not summary.exists():
        sys.exit(f"The demo expected exit code {exits} and a summary from this run; its code was {code}.")
    return json.loads(summary.read_text())


def run_sample(benchmark: str, model: str, *words: str, **arguments: object) -> None:
    gate = f"--eval-gate={benchmark}.unparsed_rate <= 0"
    run(benchmark, model, benchmark, "-a", json.dumps({"source": "sample", **arguments}), *words, gate)


def main() -> None:
    say("1. The baseline: SmolVLM-500M copies 20 short codes.")
    run("larger", LARGER, *CODES, shown=True)
    command = ["accept", str(RUNS / "larger"), "-o", str(RUNS / "baseline")]
    print("\n$ cutscore", shlex.join(command), flush=True)
    subprocess.run([CUTSCORE, *command], check=True)

    say("2. The change: a model of 135M takes its place. The gate should catch that.")
    changed = run("smaller", SMALLER, *CODES, f"--eval-baseline={RUNS / 'baseline'}", exits=1, shown=True)
    # Failed requests would fail the run too, and would be no regression.
    if changed["problems"] or not any(gate.get("p_value") and not gate["passed"] for gate in changed["gates"]):
        sys.exit("The run failed, but not on a significant drop.")

    say("3. Three more benchmarks are too hard for models this small, so their gates ask only for answers that parse.")
    run_sample("fox", LARGER, "-n", "1", "-t", "60", subtasks=["caption"], languages=["en"])
    run_sample("market-mood", SMALLER, "-n", "3", "-S", json.dumps({"grammar": MOOD}), use_think=False)
    run_sample("mnist-adversarial", SMALLER, "-S", json.dumps({"grammar": DIGIT}), size=1)

    say(f"The gate caught the smaller model. To see what broke, open {RUNS / 'smaller/report.html'}")


if __name__ == "__main__":
    main()
