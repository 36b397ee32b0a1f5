"""`make demo`: real models on the CPU, and gates that catch a broken scenario and a worse model.

It exits with 1 if any step ends otherwise than it says. Nothing here knows a score.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import pytest

from cutscore.models.embedded.server import serve

PROGRAMS = Path(sys.executable).parent
SHOP = Path(__file__).parents[1] / "examples/shop"
RUNS = Path("eval-runs", f"demo-{datetime.now():%Y%m%d-%H%M%S}")
LARGER, SMALLER = "local", "local:SmolLM2-135M-Instruct"
CODES = ["verbatim-copy", "-n", "20", "-t", "40", "-a", '{"content_type": "codes", "target_length": 20, "seed": 1}']
# Models this small cannot keep to these answer forms unaided, so llama.cpp's grammars hold them to it.
MOOD = r'root ::= ("Rise\n+" | "Fall\n-" | "Neutral\n") [0-9] "." [0-9] "%"'
DIGIT = r'root ::= "\\boxed{" ("normal" | "adversarial") "_" [0-9] "}"'


def say(text: str) -> None:
    print(f"\n>>> {text}\n", flush=True)


def summary_of(command: list[str], out: Path, exits: int, folder: Path = Path(), shown: bool = True) -> dict[str, Any]:
    """Run a command as a user would, and return the summary in `out`. If not `shown`, print only its verdict."""
    if shown:
        print("$", shlex.join(command), flush=True)
    program, *words = command
    # pytest-asyncio, which our own tests need, warns in a project that does not configure it.
    quiet = {**os.environ, "PYTEST_ADDOPTS": "-q --tb=no -rN -p no:asyncio"}
    # A first download shows its progress on standard error.
    done = subprocess.run([PROGRAMS / program, *words], cwd=folder, env=quiet, stdout=subprocess.PIPE, text=True)
    lines = re.split(r"=+ cutscore =+\n", done.stdout)[-1].splitlines()[:-1]
    verdict = [f"{out.name}: {line}" for line in lines if line.startswith(("PASSED", "FAILED"))]
    print(*(lines if shown or done.returncode != exits else verdict), sep="\n", flush=True)
    summary = folder / out / "summary.json"
    if done.returncode != exits or not summary.exists():
        sys.exit(f"The demo expected exit code {exits} and a summary from this run; its code was {done.returncode}.")
    return json.loads(summary.read_text())


def accept(*words: str, folder: Path = Path()) -> None:
    print("\n$ cutscore", shlex.join(["accept", *words]), flush=True)
    subprocess.run([PROGRAMS / "cutscore", "accept", *words], cwd=folder, check=True)


def run(name: str, model: str, *words: str, exits: int = 0, shown: bool = False) -> dict[str, Any]:
    out = RUNS / name
    return summary_of(["cutscore", "run", *words, "-m", model, "-o", str(out)], out, exits, shown=shown)


def run_sample(benchmark: str, model: str, *words: str, **arguments: object) -> None:
    gate = f"--eval-gate={benchmark}.unparsed_rate <= 0"
    run(benchmark, model, benchmark, "-a", json.dumps({"source": "sample", **arguments}), *words, gate)


def break_a_scenario() -> None:
    shop = RUNS / "shop"
    (shop / "evals").mkdir(parents=True)
    # Without the stand-in in its conftest.py, the shop asks a real model. A third of the suite keeps that quick.
    for name in ("pytest.ini", "assistant.py", "evals/test_shipping.py"):
        shutil.copy(SHOP / name, shop / name)
    with serve(SMALLER.removeprefix("local:")) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", server.base_url)
        patch.setenv("OPENAI_API_KEY", server.key)
        say("1. A suite: ten plain tests of a shop's assistant, on SmolLM2-135M. With no baseline yet, it fails.")
        summary_of(["pytest", "--cutscore", "--eval-out=before"], Path("before"), 1, shop, shown=False)
        accept(folder=shop)

        say("2. An edit drops the 3 days from the policy on delivery. The gate should name that scenario alone.")
        app = shop / "assistant.py"
        app.write_text(app.read_text().replace("takes 3 days", "takes a while"))
        edited = summary_of(["pytest", "--cutscore", "--eval-out=after"], Path("after"), 1, shop)
    if edited["benchmarks"]["evals"]["broken"] != ["test_delivery_time"]:
        sys.exit("The run failed, but not on that scenario alone.")


def swap_the_model() -> None:
    say("3. A benchmark: SmolVLM-500M copies 20 short codes, and becomes the baseline.")
    run("larger", LARGER, *CODES, shown=True)
    accept(str(RUNS / "larger"), "-o", str(RUNS / "baseline"))

    say("4. The model of 135M takes its place. The gate should catch that.")
    changed = run("smaller", SMALLER, *CODES, f"--eval-baseline={RUNS / 'baseline'}", exits=1, shown=True)
    # Failed requests would fail the run too, and would be no regression.
    if changed["problems"] or not any(gate.get("p_value") and not gate["passed"] for gate in changed["gates"]):
        sys.exit("The run failed, but not on a significant drop.")


def main() -> None:
    break_a_scenario()
    swap_the_model()

    say("5. Three more benchmarks are too hard for models this small, so their gates ask only for answers that parse.")
    run_sample("fox", LARGER, "-n", "1", "-t", "60", subtasks=["caption"], languages=["en"])
    run_sample("market-mood", SMALLER, "-n", "3", "-S", json.dumps({"grammar": MOOD}), use_think=False)
    run_sample("mnist-adversarial", SMALLER, "-S", json.dumps({"grammar": DIGIT}), size=1)

    say(f"The gates caught both. Open {RUNS / 'shop/after/report.html'} and {RUNS / 'smaller/report.html'}")


if __name__ == "__main__":
    main()
