"""Times whole processes against a loopback server, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).absolute().parent
BIN = Path(sys.executable).parent
LOADS = [(1000, 0.2, 32), (2560, 1.0, 256)]
LONG_LOAD = (7680, 2.0, 256)
STREAM_LOAD = (3840, 2.0, 128)
PLAIN_SECONDS = 10
REPEATS = 3
OTHER_BINS = []


@contextmanager
def serving(latency):
    words = [sys.executable, HERE / "server.py", str(latency)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        os.environ.update(OPENAI_BASE_URL=server.stdout.readline().strip(), OPENAI_API_KEY="none")
        yield


def measure(*words):
    """Seconds, and the peak memory in MB of the largest process."""
    with Path("output.txt").open("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{words} failed:\n{Path('output.txt').read_text()[-3000:]}")
    shutil.rmtree("eval-runs", ignore_errors=True)
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def median_run(*words, repeats=REPEATS):
    """Other installations take turns with ours, since a machine's speed drifts. Their figures are printed at once."""
    program, *rest = words
    programs = [program, *(other / program.name for other in OTHER_BINS if Path(program).parent == BIN)]
    rounds = [[measure(each, *rest) for each in programs] for _ in range(repeats)]
    ours, *others = (sorted(runs)[repeats // 2] for runs in zip(*rounds, strict=True))
    for seconds, peak in others:
        print(f"  (the other: {seconds:.1f} s, {peak:.0f} MB; ours takes {ours[0] / seconds:.2f} of that time)")
    return ours


def median_seconds(*words):
    return median_run(*words)[0]


def lines_of(path):
    return path.read_bytes().splitlines()


def copy_arguments(cases):
    return {"content_type": "words", "num_samples": cases, "seed": 1}


def copy_options(cases, concurrency):
    """The gate makes sure that a fast run was also a right one."""
    args = [f"--eval-arg={key}={value}" for key, value in copy_arguments(cases).items()]
    return ["--eval-model=bench", f"--eval-concurrency={concurrency}", "--eval-gate=verbatim-copy.reward>=1", *args]


def through_pytest(cases, concurrency):
    return [BIN / "pytest", "--pyargs", "cutscore.benchmarks.verbatim_copy", *copy_options(cases, concurrency)]


def fronts(cases, concurrency):
    return {
        "cutscore run": [BIN / "cutscore", "run", "verbatim-copy", *copy_options(cases, concurrency)],
        "pytest": through_pytest(cases, concurrency),
        "pytest -n auto": [*through_pytest(cases, concurrency), "-n", "auto"],
    }


def export(cases):
    words = [BIN / "cutscore", "export", "verbatim-copy", "-a", json.dumps(copy_arguments(cases))]
    Path("examples.jsonl").write_bytes(subprocess.check_output(words))


def speed(options):
    for cases, latency, concurrency in LOADS:
        limit = cases * latency / concurrency
        print(f"\n{cases} cases, {latency} s each, {concurrency} in flight: the limit is {limit} s")
        with serving(latency):
            for name, words in fronts(cases, concurrency).items():
                seconds = median_seconds(*words)
                print(f"| {name} | {seconds:.1f} s | {seconds / limit:.2f} x |")
            if options.vf_eval:
                export(cases)
                shutil.copy(HERE / "copy_words.py", ".")
                flags = ["-m", "bench", "-b", os.environ["OPENAI_BASE_URL"], "-k", "OPENAI_API_KEY", "-s"]
                counts = ["-n", cases, "-r", 1, "-c", concurrency]
                seconds = median_seconds("env", "PYTHONPATH=.", options.vf_eval, "copy_words", *flags, *counts)
                if not re.search(r"reward: avg - 1\.000", Path("output.txt").read_text()):
                    sys.exit("vf-eval did not score every copy as right")
                print(f"| vf-eval | {seconds:.1f} s | {seconds / limit:.2f} x |")


def long(_):
    """One run each, since start-up and noise are a small part of a minute."""
    cases, latency, concurrency = LONG_LOAD
    limit = cases * latency / concurrency
    print(f"\n{cases} cases, {latency} s each, {concurrency} in flight: the limit is {limit} s")
    with serving(latency):
        for name, words in fronts(cases, concurrency).items():
            seconds, _ = median_run(*words, repeats=1)
            print(f"| {name} | {seconds:.1f} s | {seconds / limit:.3f} x |")


def ordinary(_):
    print("\nOrdinary tests")
    shutil.copy(HERE / "waiting.py", ".")
    limit = 1000 * 0.2 / 32
    for workers in ("0", "auto"):
        seconds = median_seconds(BIN / "pytest", "waiting.py", "--cutscore", "-n", workers)
        print(f"| 1,000 bodies of 0.2 s, limit {limit} s, -n {workers} | {seconds:.1f} s | {seconds / limit:.2f} x |")
    marked = (HERE / "empty.py").read_text()
    Path("marked.py").write_text(marked)
    Path("unmarked.py").write_text(re.sub(r"@pytest.mark.cutscore.*\n", "", marked))
    alone, seconds = (
        median_seconds(BIN / "pytest", *words) for words in (["unmarked.py"], ["marked.py", "--cutscore"])
    )
    print(f"| 10,000 empty tests, {alone:.1f} s unmarked | {seconds:.1f} s | {seconds / alone:.2f} x |")


def suite(_):
    print("\nA suite of empty functions, a hundred to a file")
    for functions in (3_000, 30_000):
        (folder := Path(f"evals{functions}")).mkdir()
        for start in range(0, functions, 100):
            tests = (f"def test_scenario_{number}():\n    assert True\n" for number in range(start, start + 100))
            (folder / f"test_topic_{start}.py").write_text("\n\n".join(tests))
        scored = [BIN / "pytest", folder, "--cutscore", f"--eval-suite={folder}"]
        measure(*scored, f"--eval-out=base{functions}")
        runs = [[BIN / "pytest", folder], scored, [*scored, f"--eval-baseline=base{functions}"]]
        rounds = [[measure(*words) for words in runs] for _ in range(REPEATS)]
        figures = [sorted(repeats)[REPEATS // 2] for repeats in zip(*rounds, strict=True)]
        cells = (f"{seconds:.1f} s ({seconds / figures[0][0]:.2f} x), {peak:.0f} MB" for seconds, peak in figures)
        print(f"| {functions} functions: alone, scored, and with a baseline | {' | '.join(cells)} |")


def calls(_):
    """The CPU time of a whole process, reports included. The least of three runs, since noise only adds."""

    def cpu_seconds(*settings):
        shutil.rmtree("recorded", ignore_errors=True)
        before = sum(os.times()[2:4])
        measure("env", *settings, BIN / "pytest", "recording.py", "--cutscore", "--eval-out=recorded")
        return sum(os.times()[2:4]) - before

    print("\nRecording an app's calls")
    shutil.copy(HERE / "recording.py", ".")
    with serving(0):
        for turns, count, stream in ((1, 1000, 0), (20, 1000, 0), (200, 1000, 0), (20, 200, 1)):
            load = [f"TURNS={turns}", f"CALLS={count}", f"STREAM={stream}"]
            pairs = [[cpu_seconds(*load, f"RECORDS={records}") for records in (0, 1)] for _ in range(REPEATS)]
            without, recording = map(min, zip(*pairs, strict=True))
            size = Path("recorded/results.jsonl").stat().st_size * turns / count
            what = f"{turns} turns, streamed" if stream else f"{turns} turns"
            print(f"| {what} | {(recording - without) / count * 1000:.2f} ms a call | {size / 1000:.1f} kB a case |")


def chains(_):
    """The judge has 32 places of its own, and the last case's second call follows its first."""
    print("\nCalls of 0.2 s, 32 in flight")
    shutil.copy(HERE / "chains.py", ".")
    with serving(0.2):
        for name, limit in {"judged": 1000 * 0.2 / 32 + 0.2, "episodes": 250 * 4 * 0.2 / 32}.items():
            options = ["--eval-model=bench", "--eval-judge=judge", f"--eval-gate={name}.reward>=1"]
            for workers in ("0", "auto"):
                seconds = median_seconds(BIN / "pytest", f"chains.py::test_{name}", *options, "-n", workers)
                print(f"| {name}, limit {limit} s, -n {workers} | {seconds:.1f} s | {seconds / limit:.2f} x |")


def overhead(_):
    print("\n10,000 cases with no latency, 256 in flight")
    shutil.copy(HERE / "trivial.py", ".")
    alone = median_seconds(BIN / "pytest", "trivial.py")
    with serving(0):
        seconds = median_seconds(*through_pytest(10_000, 256))
    print(f"| pytest alone, {alone:.1f} s | {seconds:.1f} s | {seconds / alone:.2f} x |")


def plain(_):
    """The whole of either load would take many minutes, so this times a part and says so."""
    print("\nA plain fixture under pytest -n auto")
    shutil.copy(HERE / "plain_fixture.py", ".")
    for cases, latency, _ in LOADS:
        part = min(int(PLAIN_SECONDS / latency) * os.cpu_count(), cases)
        with serving(latency):
            export(part)
            seconds, _ = measure(BIN / "pytest", "plain_fixture.py", "-n", "auto")
        print(f"| {part} of {cases} cases at {latency} s | {seconds:.1f} s | {part / seconds:.1f} a second |")


def scale(_):
    print("\nNo latency, 256 in flight, with junit")
    with serving(0):
        for cases in (5_000, 20_000, 50_000):
            for workers in ("0", "auto"):
                words = [*through_pytest(cases, 256), "--junitxml=junit.xml", "-n", workers]
                seconds, peak = median_run(*words, repeats=1)
                print(f"| {cases} cases, -n {workers} | {seconds:.1f} s | {peak:.0f} MB |")


def images(_):
    from PIL import Image

    print("\nFox pages of 0.6 MB, all different")
    (pages := Path("fox/en_pdf_png")).mkdir(parents=True)
    turns = [{"from": "human", "value": "<image>\nOCR this image: "}, {"from": "gpt", "value": "a page"}]
    records = [{"image": f"{number}.png", "conversations": turns} for number in range(1000)]
    for record in records:
        Image.frombytes("L", (768, 768), os.urandom(768 * 768)).save(pages / record["image"], compress_level=0)
    Path("fox/en_page_ocr.json").write_text(json.dumps(records))
    args = json.dumps({"source": "fox", "subtasks": ["page_ocr"], "languages": ["en"]})
    with serving(0.05):
        for count in (100, 1000):
            for workers in ("0", "auto"):
                words = [BIN / "cutscore", "run", "fox", "-m", "bench", "-n", count, "-a", args, "--", "-n", workers]
                print(f"| {count} pages, -n {workers} | {median_run(*words, repeats=1)[1]:.0f} MB |")


def fox(_):
    if not (folder := os.environ.get("CUTSCORE_REFERENCE_DATA")):
        print("\nFox's 112 real pages are left out: CUTSCORE_REFERENCE_DATA is not set")
        return
    source = Path(folder, "fox/focus_benchmark_test")
    names = [record["image"] for record in json.loads((source / "en_page_ocr.json").read_text())]
    outputs = map(json.loads, Path(folder, "fox/ocr_large.jsonl").read_text().splitlines())
    lines = ({"id": f"en_page_ocr-{names.index(line['image']) + 1}", "response": line["response"]} for line in outputs)
    Path("saved.jsonl").write_text("\n".join(map(json.dumps, lines)))
    args = json.dumps({"source": str(source), "subtasks": ["page_ocr"], "languages": ["en"]})
    seconds = median_seconds(BIN / "cutscore", "run", "fox", "-a", args, "--eval-responses=saved.jsonl")
    print(f"\nScoring saved responses to Fox's {len(names)} real pages: {seconds:.1f} s")


def streams(_):
    cases, latency, concurrency = STREAM_LOAD
    limit, first_token = cases * latency / concurrency, latency / 10  # as server.py sends it
    print(f"\n{cases} streams of 200 chunks over {latency} s, {concurrency} in flight: the limit is {limit} s")
    with serving(latency):
        for name, words in fronts(cases, concurrency).items():
            seconds, _ = measure(*words, "--eval-stream", "--eval-out=streamed")
            ttft = statistics.median(json.loads(line)["ttft"] for line in lines_of(Path("streamed/results.jsonl")))
            shutil.rmtree("streamed")
            late = (ttft - first_token) * 1000
            print(f"| {name} | {seconds:.1f} s | {seconds / limit:.2f} x | first token {late:+.0f} ms |")


def mmlu(_):
    """The published responses, each twelve times under a new id."""
    if not (folder := os.environ.get("CUTSCORE_REFERENCE_DATA")):
        print("\nMMLU-Pro's saved responses are left out: CUTSCORE_REFERENCE_DATA is not set")
        return
    published = list(map(json.loads, lines_of(Path(folder, "mmlu_pro/llama.jsonl"))))
    rows = [row | {"question_id": f"{row['question_id']}-{copy}"} for copy in range(12) for row in published]
    saved = [{"id": row["question_id"], "response": row.pop("generated_text")} for row in rows]
    for name, lines in {"questions.jsonl": rows, "saved.jsonl": saved}.items():
        Path(name).write_text("\n".join(map(json.dumps, lines)))
    Path("trivial.py").write_text((HERE / "trivial.py").read_text().replace("10_000", str(len(rows))))
    alone = median_seconds(BIN / "pytest", "trivial.py")
    gates = ["--eval-gate=mmlu-pro.reward >= 0.4455", "--eval-gate=mmlu-pro.reward <= 0.4465"]
    options = ["--eval-arg=source=questions.jsonl", "--eval-responses=saved.jsonl", *gates]
    seconds = median_seconds(BIN / "cutscore", "run", "mmlu-pro", *options)
    print(f"\nScoring {len(rows):,} saved MMLU-Pro responses")
    print(f"| pytest alone, {alone:.1f} s | {seconds:.1f} s | {seconds / alone:.2f} x |")


def startup(_):
    code = "import time, pytest; t = time.perf_counter(); import cutscore.plugin.entry; print(time.perf_counter() - t)"
    seconds = statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(11))
    print(f"\nImporting the plugin after pytest: {seconds * 1000:.1f} ms")


def main():
    parts = {
        part.__name__: part
        for part in (
            speed,
            long,
            streams,
            ordinary,
            suite,
            calls,
            chains,
            overhead,
            plain,
            scale,
            images,
            fox,
            mmlu,
            startup,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Any of {', '.join(parts)}; all by default")
    parser.add_argument("--vf-eval", type=lambda path: Path(path).absolute(), help="The vf-eval to time beside us")
    parser.add_argument("--beside", type=Path, metavar="BIN", help="The bin folder of another cutscore, to time too")
    options = parser.parse_args()
    OTHER_BINS.extend([options.beside.absolute()] if options.beside else [])
    sys.stdout.reconfigure(line_buffering=True)
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an editable install would compile itself at every start
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.parts or parts:
            parts[name](options)


main()
