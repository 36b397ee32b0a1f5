"""Ids and pairing in a suite, whatever is moved, renamed or given a namesake."""

from hypothesis import given
from hypothesis import strategies as st

from cutscore.plugin.ordinary.grouping import labels_of
from cutscore.runs.aligning import aligned_examples
from cutscore.runs.records import ExampleOfTest, PlannedExample

FILES = st.sampled_from(["a/test_x.py", "a/test_y.py", "b/test_x.py"])
FUNCTIONS = st.builds("{}::{}test_{}".format, FILES, st.sampled_from(["", "TestA::", "TestB::"]), st.integers(0, 5))
SUITES = st.lists(FUNCTIONS, min_size=2, max_size=12, unique=True)


def name(function):
    return function.rpartition("::")[2]


def examples(functions):
    return [
        PlannedExample(
            id=f"{label}[{value}]",
            tags={},
            cluster=None,
            digest=value,
            prompt_digest=value,
            test=ExampleOfTest(function=function, set_digest=value),
        )
        for function, label in labels_of(functions).items()
        for value in "12"
    ]


def pairs(functions, earlier):
    """Each earlier function whose examples pair, with the function that they pair with."""
    now, before = (
        {each.id: each for each in examples(functions)},
        aligned_examples(examples(functions), examples(earlier)),
    )
    assert len({each.id for each in before}) == len(before)
    assert all(now[each.id].prompt_digest == each.prompt_digest for each in before if each.id in now)
    return {each.test.function: now[each.id].test.function for each in before if each.id in now}


@given(SUITES)
def test_ids_are_distinct_and_are_the_plain_name_unless_that_clashes(functions):
    labels, names = labels_of(functions), list(map(name, functions))
    assert len(set(labels.values())) == len(functions)
    assert all((label == name(function)) == (names.count(name(function)) == 1) for function, label in labels.items())


@given(SUITES, SUITES)
def test_a_function_that_stayed_pairs_with_itself_and_none_pairs_with_another_name(functions, earlier):
    found = pairs(functions, earlier)
    assert all(found[each] == each for each in earlier if each in functions)
    assert all(name(old) == name(new) for old, new in found.items())
    assert len(set(found.values())) == len(found)


@given(SUITES, st.data())
def test_a_function_that_moved_still_pairs_and_one_that_was_renamed_does_not(earlier, data):
    old = data.draw(st.sampled_from(earlier))
    rest, moved = [each for each in earlier if each != old], f"c/test_z.py::{name(old)}"
    assert pairs([moved, *rest], earlier)[old] == moved
    assert old not in pairs([f"{old}_renamed", *rest], earlier)
