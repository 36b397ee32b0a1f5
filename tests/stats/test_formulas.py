import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.stats.formulas import Formula

CLASSES = ("Rise", "Fall")
LABELS = [("Rise", "Rise"), ("Rise", "Rise"), ("Rise", "Fall"), ("Fall", None)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2", 2),
        (" right / asked\n", 0.75),
        ("-right + 2 ** asked * +2 - 1", 28),
        ("absent", 0),
        ("absent / absent", 0),
        ("0 / 0", 0),
        ("right / absent", math.inf),
        ("1 / 0", math.inf),
        ("9 ** 9 ** 9 ** 9", math.inf),
        ("sqrt(-asked)", math.nan),
        ("(-8) ** 0.5", math.nan),
        ("sqrt(asked) + exp(log(absent))", 2),
        ("min(right, asked) * 10 + max(right, asked)", 34),
        ("tp['Rise']", 2),
        ("fp['Fall'] + fp['Rise']", 1),
        ("sum(fn)", 2),
        ("mean(tp / (tp + fp))", 0.5),
        ("sum(max(tp, 1))", 3),
        ("sum(tp * asked) + right", 11),
    ],
)
def test_values(text, expected):
    formula = Formula(text, CLASSES)
    row = formula.row(LABELS, {"right": 3, "asked": 4, "unused": 5})
    np.testing.assert_array_equal(formula(np.array([row, row])), [expected, expected])


def test_a_row_holds_only_what_the_formula_uses():
    formula = Formula("b / (a + b)", CLASSES)
    assert formula.counts == ("b", "a")
    assert formula.row(LABELS, {"a": 1, "c": 7}) == [0, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not an arithmetic expression"),
        ("a +", "not an arithmetic expression"),
        ("a\0", "null bytes"),
        ("1if a else 2", "not an arithmetic expression"),
        ("tp", "a number for each class"),
        ("sum(tp) / fp", "a number for each class"),
        ("tp['Flat']", "'Flat' is not one of the classes"),
        ("sum(right)", "a count is a total already"),
        ("tp[0]", "Subscript at column 1"),
        ("a['Rise']", "Subscript"),
        ("1 + open('file')", "Call at column 5"),
        ("min(a)", "Call"),
        ("sum(tp, start=1)", "Call"),
        ("a.real", "Attribute"),
        ("a // b", "BinOp"),
        ("a > b", "Compare"),
        ("'text'", "Constant"),
        ("True", "Constant"),
        ("1j", "Constant"),
        ("1e999", "Constant"),
        pytest.param("9" * 400, "Constant", id="huge"),
        pytest.param("-" * 100 + "1", "operations deep", id="deep"),
        pytest.param("(" * 900 + "1" + ")" * 900, "not an arithmetic expression", id="nested"),
        pytest.param("1" + "+1" * 5000, "longer than 2000 characters", id="long"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(ValueError, match=cause):
        Formula(text, CLASSES)


def test_class_totals_need_classes():
    with pytest.raises(ValueError, match="tp needs classes"):
        Formula("sum(tp)", ())


@pytest.mark.parametrize("label", [("Flat", "Rise"), ("Rise", "Flat")])
def test_a_label_must_be_a_class(label):
    with pytest.raises(ValueError, match="'Flat' is not one of the classes"):
        Formula("sum(tp)", CLASSES).row([label], {})


@given(st.lists(st.sampled_from([*"a0 2+-*/(),[]", "**", "tp", "sum(", "min(", "log(", "'Rise'"]), max_size=8))
def test_any_text_is_refused_or_gives_a_number_for_each_row(pieces):
    try:
        formula = Formula("".join(pieces), CLASSES)
    except ValueError:
        return
    assert formula(np.array([formula.row(LABELS, {"a": 1})] * 3)).shape == (3,)


def test_checking_a_formula_imports_no_numpy():
    code = "import sys; from cutscore.stats.formulas import Formula; Formula('a / b', ()); print(sorted(sys.modules))"
    assert "'numpy'" not in subprocess.check_output([sys.executable, "-c", code], text=True)
