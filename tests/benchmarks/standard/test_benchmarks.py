import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cutscore
from cutscore.benchmarks.gsm8k.answers import final_number
from tests.benchmarks.standard.rows import GSM8K, IFEVAL, MATH, MMLU_PRO, jsonl

EACH = [
    ("gsm8k", GSM8K[0], "The answer is 2"),
    ("math-500", MATH[0], r"\boxed{0.5}"),
    ("mmlu-pro", MMLU_PRO[0], "The answer is (B)"),
    ("ifeval", IFEVAL[0], "two words"),
]


@pytest.mark.parametrize(("name", "row", "right"), EACH, ids=[each[0] for each in EACH])
def test_reasoning_is_never_scored(local, name, row, right):
    benchmark = local(name, {"rows": [row]})
    (example,) = benchmark.examples()
    assert benchmark.score(example, f"<think>Well, no.</think>\n\n{right}").reward == 1
    for text in (f"<think>{right}</think>", f"<think>{right}"):
        score = benchmark.score(example, text)
        assert (score.reward, score.answer) == (0, None)


def test_each_runs_by_marker_on_a_column(project, workers):
    tests = ""
    for number, (name, row, right) in enumerate(EACH):
        rows = [{**row, "id": "a", "reply": right}, {**row, "id": "b", "reply": "no"}]
        (project.path / f"{number}.jsonl").write_bytes(jsonl(rows))
        tests += f"@pytest.mark.cutscore({name!r}, source='{number}.jsonl')\n"
    project.write(
        f"{tests}def test_it(eval_example, eval_response, eval_grade): eval_grade(eval_example, eval_response)"
    )
    outcome = project.run("--eval-model=column:reply", *workers, model=False)
    assert outcome.code == 0, outcome.text
    rewards = {(result["benchmark"], result["id"]): result["reward"] for result in outcome.results}
    assert rewards == {(name, id_): id_ == "a" for name, _, _ in EACH for id_ in "ab"}


def test_the_package_collects_only_the_first_four(project):
    outcome = project.run("--pyargs", "cutscore.benchmarks", "--collect-only", "-q", model=False)
    modules = {line.partition("::")[0].rpartition("/")[2] for line in outcome.text.splitlines() if "::test_" in line}
    assert modules == {"test_fox.py", "test_market_mood.py", "test_mnist_adversarial.py", "test_verbatim_copy.py"}


def test_finding_one_imports_no_other_and_listing_all_imports_nothing_heavy():
    code = """
import sys
from cutscore import catalog
catalog.find("gsm8k")
assert not [name for name in sys.modules if any(part in name for part in ("ifeval", "mmlu_pro", "math_500", "fox"))]
for name in ("math-500", "mmlu-pro", "ifeval"):
    catalog.find(name)
assert not {"datasets", "huggingface_hub", "nltk", "langdetect", "sympy", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_order_of_the_file_changes_nothing(local):
    assert local("gsm8k", {"test": GSM8K}).examples() == local("gsm8k", {"test": GSM8K[::-1]}).examples()


def test_tags_may_be_absent(local):
    assert local("math-500", {"test": MATH}).examples()[0].tags == {"subject": "Algebra", "level": "1"}
    assert local("math-500", {"test": [{"problem": "p", "answer": "1"}]}).examples()[0].tags == {}


def test_gsm8k_shots_are_solved_problems_of_the_train_split(local):
    splits = {"test": GSM8K[:1], "train": GSM8K[1:2]}
    (example,), (plain,) = local("gsm8k", splits, shots=1).examples(), local("gsm8k", splits).examples()
    question, solution, asked = example.messages
    assert question["content"].endswith("What is 2 and 2?")
    assert solution == {"role": "assistant", "content": "2 + 2 = 4\nThe answer is 4"}
    assert ([asked], example.data, example.target) == (plain.messages, plain.data, "2")


def test_mmlu_pro_shots_are_of_the_same_category(local):
    solved = [
        {**row, "question": "Solved?", "options": ["a", "b", "N/A"], "cot_content": f"A: Of {row['category']}."}
        for row in MMLU_PRO
    ]
    examples = local("mmlu-pro", {"test": MMLU_PRO, "validation": solved * 2}, shots=1).examples()
    assert len(examples) == 2
    for example in examples:
        question, solution, asked = (message["content"] for message in example.messages)
        assert question.endswith("Solved?\nA. a\nB. b")
        assert solution == f"Of {example.tags['category']}."
        assert asked.endswith("?\nA. red\nB. green")


@pytest.mark.parametrize(
    ("name", "splits", "args", "message"),
    [
        ("gsm8k", {"test": GSM8K * 2}, {}, "line 5, the column 'question' repeats line 1.*`id`"),
        ("gsm8k", {"test": [{"question": "q"}]}, {}, "no column 'answer'"),
        ("gsm8k", {"test": [{"question": "q", "answer": "Two."}]}, {}, "end it with #### and a number"),
        ("gsm8k", {"test": []}, {}, "no rows"),
        ("gsm8k", {"rows": GSM8K}, {"shots": 1}, "shots from the split train"),
        ("gsm8k", {"test": GSM8K, "train": GSM8K}, {"shots": 5}, "only 4 rows"),
        ("math-500", {"test": MATH}, {"shots": 1}, "no argument 'shots'"),
        ("mmlu-pro", {"test": [{**MMLU_PRO[0], "answer": "C"}]}, {}, "not the letter of one of 2 options"),
        ("mmlu-pro", {"test": MMLU_PRO, "validation": MMLU_PRO[:1]}, {"shots": 1}, "0 rows of the category 'art'"),
        ("ifeval", {"train": [{**IFEVAL[0], "kwargs": [{}]}]}, {}, "list of 2 objects"),
        ("ifeval", {"train": [{**IFEVAL[0], "kwargs": [{}, {"num_words": 2}]}]}, {}, "number_words: relation"),
        ("ifeval", {"train": [{**IFEVAL[0], "instruction_id_list": ["a", "b"]}]}, {}, "not an instruction"),
    ],
)
def test_bad_input_is_one_message(local, name, splits, args, message):
    with pytest.raises(cutscore.InputError, match=message):
        local(name, splits, **args).examples()


@pytest.mark.parametrize(("column", "message"), [("answer", "of gsm8k itself"), ("reply", "no column 'reply'")])
def test_a_column_of_responses_is_there_and_is_not_the_target(local, column, message):
    with pytest.raises(cutscore.InputError, match=message):
        local("gsm8k", {"test": GSM8K}).logged_responses(column)


@pytest.mark.parametrize(("name", "args"), [("math-500", {"source": "m.jsonl"}), ("m.jsonl", {"reward": "math"})])
def test_without_the_extra_math_nothing_is_asked(project, server, monkeypatch, name, args):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    (project.path / "m.jsonl").write_bytes(jsonl([{**MATH[0], "prompt": "Halve 1."}]))
    outcome = project.command("run", name, "-m", "m", "-b", server.url, "-a", json.dumps(args))
    assert (outcome.code, server.bodies, outcome.text.count("pip install 'pytest-cutscore[math]'")) == (4, [], 1)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("The answer is **$1,800**. That took 3 steps.", "1,800"),
        ("The answer is 18 eggs over 7 days.", "18"),
        ("The answer is 17. No, the answer is -18.", "-18"),
        ("Final answer:\n18\nCheck: 9 + 9 is twice 9", "18"),
        ("#### 18\nI checked it 2 times.", "18"),
        ("<answer>18</answer> after 3 steps", "18"),
        (r"$\boxed{\$18 \text{ a day}}$ for 7 days", "18"),
        ("The answer is 9 * 2 = 18", "18"),
        ("#### 1. Count the eggs\nShe makes 18.", "18"),
        ("Answer: 16 eggs are laid on each day.\nShe makes 18.", "18"),
        ("Answer: First she has 16 eggs.\nShe makes 18.", "18"),
        ("The answer is 18 or 19.", None),
        ("The answer is either 18 or 19.", None),
        ("The answer is between 18 and 19.", None),
        ("The answer is about 18 (rounded from 17.6).", "18"),
        ("The answer is *18*, after 2 steps.", "18"),
        ('The answer is "18", after 2 steps.', "18"),
        ("The answer is 1/2", None),
        ("The answer is 3 million", None),
        (r"2 halves: \boxed{\frac{1}{2}}", None),
        ("I cannot say.", None),
        ("The answer is 18\n\nQuestion: Tom has 3 and gets 4. How many?\nThe answer is 7", "18"),
        ("The answer is 18. Question: Tom has 3 and gets 4. The answer is 7", "18"),
        ("**Problem:** Eggs.\n#### 18\n\n**Problem 2:** Tom has 3 and gets 4.\n#### 7", "18"),
        ("The answer is 18\n\nSolve the problem step by step.\n\nAdd 3 and 4.\nThe answer is 7", "18"),
        ("The answer is 18<|im_end|>\n<|im_start|>user\nAnd 3 + 4?\nThe answer is 7", "18"),
        ("A: 18\n\nQ: Tom has 3 and gets 4.\nA: 7", "18"),
        ("\\boxed{18}\nUser: And 3 + 4?\n\\boxed{7}", "18"),
        ("The answer is 18\n\nTom has 3 and gets 4. How many has he?\nThe answer is 7", None),
        ("Given: 16 eggs\nQuestion: How much does she make?\nThe answer is 18", "18"),
        ("Question 1: Eggs left.\nAnswer: 9\nQuestion 2: Their price.\nAnswer: 18", "18"),
        ("Q1: How many are left?\nAnswer: 9\nQ2: How much is that?\nThe answer is 18", "18"),
        ("**Answer:** Ida runs **540 meters** in 1 week.", "540"),
        ("**Final Answer**\n\nIda runs __540__ meters in 1 week.\nI checked it 2 times.", "540"),
        ("**Step 2:** Add.\nIda runs **540 meters** in 1 week.", "540"),
        ("Answer: In 1 week Ida runs 3 * 180 = 540 meters.", "540"),
        ("Answer: Ida runs 540 meters in 1 week.", None),
        ("Answer: Ida runs **540 meters** in **1 week**.", None),
        ("Answer: First she has **16** eggs.\nShe makes **18**.", "18"),
        ("Answer: 18 dollars (9 times 2)", "18"),
        (r"The answer is \(\mathbf{12}\) over 3 days.", "12"),
        (r"The answer is $\text{12}$ over 3 days.", "12"),
        (r"The answer is \(12 \text{ miles}\) over 3 days.", "12"),
        ("A: 5 dollars\nB: 7 dollars\nThe total is 12.", "12"),
        ("B: 7 dollars\nA: 5\n\nThe total is 12.", "12"),
        (r"\boxed{17} or \boxed{18}", None),
        (r"\boxed{18}, in 1 \boxed{}", "18"),
    ],
)
def test_gsm8k_reads_the_stated_number_or_else_the_last(text, number):
    assert final_number(text, is_whole=True) == number


@pytest.mark.parametrize(
    ("text", "number"), [("She has 18 eggs and", None), ("The answer is 18", None), ("The answer is 18\nSo", "18")]
)
def test_gsm8k_reads_only_a_finished_statement_of_a_response_that_broke_off(text, number):
    assert final_number(text, is_whole=False) == number


@given(st.text(st.sampled_from("0123456789 .,\n=+-#$abA:"), max_size=60), st.integers(-(10**9), 10**9))
def test_gsm8k_reads_the_requested_form_after_any_working(working, number):
    assert final_number(f"{working}\nThe answer is {number}", is_whole=True) == str(number)
