from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.numbers import is_bare_number, number_in


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("42", "42"),
        ("The answer is **42**.", "42"),
        ("答案是42。", "42"),
        ("08001", "8001"),
        (".5", "0.5"),
        ("−1.2 %", "-1.2"),
        ("+3", "3"),
        ("-$5", "-5"),
        ("$-5", "-5"),
        ("- 5", "5"),
        ("x=-5", "-5"),
        ("1.5e-3", "0.0015"),
        ("12 kg of CO2", "12"),
        ("1,234", "1234"),
        ("1.234", "1.234"),
        ("1,5", "1.5"),
        ("0,125", "0.125"),
        ("1234,567", "1234.567"),
        ("1,234,567.8", "1234567.8"),
        ("1.234.567,8", "1234567.8"),
        ("1\u202f234,5", "1234.5"),
        ("1'234.5", "1234.5"),
        ("12,34,567", "1234567"),
        (r"\$1{,}234", "1234"),
        ("12345678901234567890123", "12345678901234567890123"),
    ],
)
def test_spellings(text, expected):
    assert number_in(text) == Fraction(expected)


@pytest.mark.parametrize(("text", "expected"), [("1,234", "1.234"), ("1.234", "1234"), ("1.5", "1.5")])
def test_a_decimal_comma_settles_only_what_is_ambiguous(text, expected):
    assert number_in(text, ",") == Fraction(expected)


@pytest.mark.parametrize(
    "text",
    ["", ".", "NaN", "3 or 4", "5-7", "1/2", "1,2,3", "1.2.3", "1,234.567,8", "10²", "1½", "3万", "1h30", "1e9999"],
)
def test_no_single_number(text):
    assert number_in(text) is None


@pytest.mark.parametrize("unit", ["9", "1,", "1 ", "-$", "1.000 "])
def test_a_megabyte_is_no_number(unit):
    assert number_in(unit * (1_000_000 // len(unit))) is None


@pytest.mark.parametrize(
    ("text", "bare"),
    [("1.50", True), ("-12 %", True), ("1.234,50 €", True), ("1.5 million", False), ("(5)", False), ("5-", False)],
)
def test_bare_numbers(text, bare):
    assert is_bare_number(text) is bare


@given(st.integers(-(10**15), 10**15), st.integers(0, 6), st.sampled_from(["f", ",f"]))
def test_a_number_is_read_back_under_either_mark(digits, places, style):
    value = Decimal(digits).scaleb(-places)
    text = format(value, style)
    assert number_in(f"It is {text}.") == number_in(text.translate(str.maketrans(".,", ",.")), ",") == value


@given(st.text("0123٣.,' -−+$e²x") | st.text())
def test_no_text_raises(text):
    assert isinstance(number_in(text), Fraction | None)
