import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.mathematics import same_mathematics

# Prints each text that sympy evaluates as Python while it compares the answers.
WATCHING_EVAL = """
import json, logging, sys
from sympy.parsing import sympy_parser
from cutscore.metrics.mathematics_child import are_equal
logging.disable()
import sympy.physics.units  # which evaluates the names of its own units
evaluate = sympy_parser.stringify_expr
sympy_parser.stringify_expr = lambda text, *rest, **named: print(text) or evaluate(text, *rest, **named)
for answer in json.loads(sys.argv[1]):
    for target in ("2", "x = 2", "(1, 2)"):
        are_equal(answer, target)
"""


@pytest.mark.parametrize(
    ("answer", "target", "same"),
    [
        ("0.5", r"$\dfrac12$", True),
        (r"2\sqrt{2}", r"\sqrt{8}", True),
        ("x^2 + 2x + 1", "(x+1)^2", True),
        (r"90^\circ", "90", True),
        ("33", "033", True),
        ("x = 5", "5", True),
        (r"\text{(B)}", "B", True),
        (r"1\,002", "1002", True),
        ("1 002", "1002", True),
        (r"0.000\;067\;2", "0.0000672", True),
        (r"\frac{30,000}{\pi}", r"\frac{30000}{\pi}", True),
        (r"(30,000, 2)", r"(30000, 2)", True),
        (r"10,\!080", "10080", True),
        ("[1,100]", "[1, 100]", True),
        ("2 1/2", "2.5", True),
        (r"\log_2 8", "3", True),
        ("90°", r"90^\circ", True),
        ("90°", "90", True),
        ("90º", "90", True),
        (r"1\thinspace002", "1002", True),
        ("2√3", r"2\sqrt{3}", True),
        ("√12", r"2\sqrt{3}", True),
        ("√(x+1)", r"\sqrt{x+1}", True),
        ("−2π", r"-2\pi", True),
        ("x²", "x^2", True),
        ("1½", "1.5", True),
        ("6.72×10⁻⁵", "0.0000672", True),
        (r"\bigl(1,2\bigr)", "(1,2)", True),
        (r"\Big[1,\;\infty\Big)", r"[1,\infty)", True),
        (r"\left\{1, 2\right\}", "2, 1", True),
        ("12.", "12", True),
        (r"\frac{1}{2}.", "0.5", True),
        (r"5\,\text{cm}^2", "5", True),
        (r"5\text{ meters}", r"5\text{ m}", True),
        ("12 square units", "12", True),
        ("5 cm", "5", True),
        (r"\textbf{5 cm}", "5", True),
        ("45°C", "45", True),
        (r"\$18.90", "18.9", True),
        (r"2\pi\text{ cm}", r"2\pi", True),
        (r"30^\circ\text{C}", "30", True),
        (r"\text{Evelyn}", "Evelyn", True),
        (r"10\%", "10", True),
        (r"10\%", "0.1", True),
        ("0.333333", r"\frac13", True),
        ("2m+5", "5+2m", True),
        (r"\sin^2 1 + \cos^2 1", "1", True),
        (r"1\,002", "3", False),
        ("7", "5+2m", False),
        ("3", "3t", False),
        ("3 h", "3", False),
        ("2", "2ab", False),
        ("4s", "4m", False),
        (r"4\text{ s}", r"4\text{ m}", False),
        (r"3\text{ million}", "3", False),
        (r"2\mathrm{i}", "2", False),
        (r"6.7\times10^{-5}", "0.0000672", False),
        (r"x = 6.7\times10^{-25}", r"6.72\times10^{-25}", False),
        ("(0.0000001, 1)", "(0.0000002, 1)", False),
        (r"10^{-9}", "0.0", False),
        ("3.14", r"\pi", False),
        ("(2, 1)", "(1, 2)", False),
        ("[1, 2)", "(1, 2)", False),
        ("2 or 3", "3", False),
        ("0.0000001", "0.0000002", False),
        ("0+" * 500 + "1", "1", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_equality(answer, target, same):
    assert same_mathematics(answer, target) is same


@given(st.integers(-999, 999), st.integers(1, 99), st.integers(2, 9))
def test_a_fraction_equals_its_multiples_and_not_its_neighbour(top, bottom, factor):
    answer = rf"\frac{{{top * factor}}}{{{bottom * factor}}}"
    assert same_mathematics(answer, f"{top}/{bottom}")
    assert not same_mathematics(answer, f"{top + 1}/{bottom}")


@pytest.mark.slow
def test_threads_get_their_own_verdicts_beside_an_answer_that_never_ends():
    answers = ["9^{9^{9^{9^{9}}}}", "1+2", "1+3", "6/2"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(same_mathematics, answers, ["3"] * 4)) == [False, True, False, True]


@pytest.mark.slow
def test_only_numerals_of_an_answer_reach_pythons_eval():
    forms = ["CODE", r"\text{CODE}", r"\variable{CODE}", r"\operatorname{CODE}(1)", r"\{CODE, 1\}", "x_{CODE} = 2"]
    forms += [r"\begin{pmatrix} \text{CODE} \end{pmatrix}", r"\text{CODE} < 2", r"(\text{CODE}, 2)", "1.5 + CODE"]
    answers = [form.replace("CODE", code) for form in forms for code in ("print(7)", "().__class__")] + ["2.5"]
    seen = subprocess.check_output([sys.executable, "-c", WATCHING_EVAL, json.dumps(answers)], text=True).splitlines()
    assert "2.5" in seen
    assert [text for text in seen if not text.replace(".", "").isdecimal()] == []
