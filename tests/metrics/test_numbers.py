from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.numbers import is_bare_number, last_number, number_in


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


@pytest.mark.slow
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


OTHER_VALUES = r"""
    \pm 7; ±7; +/-7; \mp7; \sqrt{7}; √7; sqrt(7); \sqrt{x + 7}; \geq 7; x \le 7; >= 7; x > 7; <7; ≠ 7; x != 7; 7 < x
    \ln 7; \boxed{7!}; 7 hundredths; 7-million; 7+; 4:30; 1:7
    log(7); \sin\left(7\right); \frac{7}{x}; \frac{\pi}{7}; x/7; 7/x; 7\pi; 7π; 7 \times n; 7^n; e^{7}; x_7; 7x^2; 7x²
    x - 7; 7 - x; x*7; -(7); |-7|; \lfloor 7 \rfloor; at least 7; more than $7; minus 7; 7 squared; 7 or more
    7 million; 7 Billion people; 7 \text{ thousand}; 7k; $7M; $7m; 7bn; 7 dozen; 7 lakh; 7 万; 7 Mio.
"""
SEVENS = r"""
    x = 7; \theta=7^\circ; 7^{\circ}C; 7°; 7 \text{ cm}^2; 7\,\mathrm{m/s^2}; 7 m s^{-1}; 7 cm²; 7 square units; 7!
    - 7; * 7; 7 MB; 7m; a *7*
    Answer - 7; \(7\); $7$; \boxed{7}; \[ \boxed{\textbf{7}} \]; <answer>7</answer>; -> 7; \approx 7; ~7; 7 km; 7 K
    $7/day; 7 km/h; 7\%; 7 miles; 7 millimetres; *7*; It is (7).; a 7-day week; | 7 |; 7 \mu m; 7 pies; 7 - a prime
"""


def cases(text):
    return [case for line in text.strip().splitlines() for case in line.strip().split("; ")]


@pytest.mark.parametrize("text", cases(OTHER_VALUES))
def test_a_number_inside_another_value_is_not_read(text):
    assert number_in(text) is None
    assert last_number(f"Of 3, it is {text}") is None


@pytest.mark.parametrize("text", cases(SEVENS))
def test_what_leaves_a_number_as_it_is(text):
    assert number_in(text) == 7
    assert last_number(f"Not 3.\n{text}") == "7"


@pytest.mark.parametrize(("text", "expected"), [("- 5", -5), ("x = - 5", -5), ("5!", None), (r"31,\!400", 31400)])
def test_in_a_box(text, expected):
    assert number_in(text, boxed=True) == number_in(rf"So \boxed{{{text}}}.") == expected


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["{", " ", "\\", "a", "m^", "-", "<a", "\\boxed{"])
def test_a_megabyte_around_a_number(unit):
    padding = unit * (500_000 // len(unit))
    assert number_in(f"{padding}. 7 .{padding}") == 7


@pytest.mark.parametrize("text", ["Of 12 slices he ate ¾.", "It takes 2 ½ hours"])
def test_a_fraction_sign_is_not_passed_over(text):
    assert (last_number(text), number_in(text)) == (None, None)


def test_negative_is_a_sign():
    assert (last_number("¾ of 8, less 20. The result is negative 14."), number_in("Negative 14")) == ("-14", -14)


@pytest.mark.parametrize("dash", ["\u2010", "\u2011", "\uff0d"])
def test_any_hyphen_is_a_sign(dash):
    assert (last_number(f"It is {dash}14."), number_in(f"{dash}14"), last_number(f"5{dash}7")) == ("-14", -14, None)
