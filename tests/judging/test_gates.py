import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore import InputError
from cutscore.judging.gates import Bound, parse_gate

NAMES = st.from_regex(r"[a-z][a-z0-9_-]{0,8}", fullmatch=True)
VALUES = st.from_regex(r"[a-z0-9]([a-z0-9 ./\]]{0,6}[a-z0-9])?", fullmatch=True)


@given(
    NAMES,
    st.dictionaries(NAMES, VALUES, max_size=3),
    NAMES,
    st.booleans(),
    st.sampled_from(["value", "low", "high"]),
    st.sampled_from([">=", ">", "<=", "<"]),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(["", " "]),
)
def test_a_gate_reads_back_as_it_was_written(benchmark, tags, metric, paired, end, operator, threshold, space):
    chosen = "[" + f",{space}".join(f"{tag}={value}" for tag, value in tags.items()) + "]" if tags else ""
    suffix = ".delta" * paired + ("" if end == "value" else f".{end}")
    gate = parse_gate(f"{benchmark}{chosen}.{metric}{suffix}{space}{operator}{space}{threshold}")
    assert (gate.benchmark, gate.slice, gate.metric, gate.paired) == (benchmark, tags, metric, paired)
    assert gate.bound == Bound(operator=operator, threshold=threshold, end=end)


@given(st.lists(st.sampled_from([*"a[]=,.<> 1", ".low", ".no_drop", ">="])).map("".join))
def test_any_text_is_a_gate_with_a_meaning_or_one_message(text):
    with contextlib.suppress(InputError):
        gate = parse_gate(text)
        assert gate.bound or text.strip().endswith(".no_drop")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.reward == 1", "The operators are"),
        ("a.reward => 1", "The operators are"),
        ("a.reward >= 90%", "not a number"),
        ("a.reward >= 0,9", "not a number"),
        ("a.reward >= nan", "not a number"),
        ("a.reward.nodrop", "Did you mean '.no_drop'"),
        ("a.reward.no_drop >= 0", "takes no number"),
        ("a[].reward >= 1", "a slice is"),
        ("a[x=1,x=2].reward >= 1", "each tag once"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        parse_gate(text)


@pytest.mark.parametrize(
    ("comparison", "value", "admitted"),
    [
        (">= -0.02", 0.88 - 0.9, True),
        ("> 0.9", 0.9 + 1e-10, False),
        (">= 0.9", 0.8999, False),
        ("<= 0.3", 0.1 + 0.2, True),
        ("< 1", math.nan, False),
        ("> 0", math.inf, False),
    ],
)
def test_bounds(comparison, value, admitted):
    assert parse_gate(f"a.reward {comparison}").bound.admits(value) is admitted
