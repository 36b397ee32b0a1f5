import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore import InputError
from cutscore.core.types import Metric, SetMetric
from cutscore.runs.records import PlannedBenchmark, PlannedExample
from cutscore.verdict.gates import Bound, check_gate, parse_gate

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
    text = f"a.b{text}"  # or hardly any would be a gate
    try:
        gate = parse_gate(text)
    except InputError as error:
        outcome = str(error).startswith(f"gate {text.strip()!r}: ")
    else:
        outcome = (gate.bound is None) == text.strip().endswith(".no_drop")
    assert outcome


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.reward == 1", "The operators are"),
        ("a.reward => 1", "The operators are"),
        ("a.reward >= 90%%", "not a number"),
        ("a.reward >= 0,9", "not a number"),
        ("a.reward >= nan", "not a number"),
        ("a.reward.nodrop", "Did you mean '.no_drop'"),
        ("a.reward.no_drop >= 0", "takes no number"),
        ("a.reward", "compares nothing"),
        ("a.reward <= inf", "not a number"),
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
        (">= 0.9", 0.9 - 1e-7, False),
        ("> 0.9", 0.91, True),
        ("< 0.9", 0.89, True),
        ("< 0.9", 0.9, False),
        ("<= 0.9", 0.91, False),
        ("<= 5%", 0.05, True),
        ("<= 5 %", 0.06, False),
        (">= \u22122%", -0.02, True),
        ("< 1", math.nan, False),
        ("> 0", math.inf, False),
    ],
)
def test_bounds(comparison, value, admitted):
    assert parse_gate(f"a.reward {comparison}").bound.admits(value) is admitted


PLANNED = PlannedBenchmark(
    name="a",
    args={},
    signature="",
    metrics={"reward": Metric(), "stars": Metric(range=(1, 5))},
    set_metrics={"f1": SetMetric(formula="x / y", range=(-1, 1), not_by=("x",))},
    classes=(),
    notes=(),
    examples=[PlannedExample(id=n, tags={"x": n, "y": n}, cluster=None, digest="", prompt_digest="") for n in "12"],
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.truncated_rate <= 5", r"from 0 to 1, .* Did you mean 0.05 or 5%\?"),
        ("a.reward.low >= 90", r"Did you mean 0.9 or 90%\?"),
        ("a.reward.delta >= -2", r"a change in reward runs from -1 to 1, .* Did you mean -0.02 or -2%\?"),
        ("a.reward >= -0.02", r"always fail\.$"),
        ("a.reward <= 500%", r"always fail\.$"),
        ("a.stars >= 0.9", r"from 1 to 5, .* always fail\.$"),
        ("a.stars.delta <= 4.5", "from -4 to 4"),
        ("a.stars.delta >= -5%", "without %"),
        ("a.f1 >= -1.5", "from -1 to 1"),
        ("a.rewards >= 1", "Did you mean 'reward'"),
        ("a.error_rate.no_drop", "good news"),
        ("a[z=1].reward >= 1", "has no tag 'z'"),
        ("a[x=3].reward >= 1", "no example of this run has x=3"),
        ("a[x=1,y=2].reward >= 1", "is in that slice"),
        ("a[x=1].f1 >= 1", "not defined within a slice"),
    ],
)
def test_a_gate_that_means_nothing_in_the_plan(text, message):
    with pytest.raises(InputError, match=message):
        check_gate(parse_gate(text), PLANNED, has_baseline=True)


@pytest.mark.parametrize("text", ["a.reward.delta >= -100%", "a.stars.delta <= 4", "a[y=1].f1.delta >= -2"])
def test_a_change_may_span_the_range_and_needs_a_baseline(text):
    check_gate(parse_gate(text), PLANNED, has_baseline=True)
    with pytest.raises(InputError, match="needs --eval-baseline"):
        check_gate(parse_gate(text), PLANNED, has_baseline=False)
