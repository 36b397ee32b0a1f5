from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.ordering import interleave

ITEMS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xy")), max_size=60)


@given(ITEMS, st.integers())
def test_every_prefix_holds_each_stratum_in_proportion(items, seed):
    ordered = interleave(items, lambda item: item, seed)
    assert sorted(ordered) == sorted(items)
    assert ordered == interleave(items, lambda item: item, seed)
    sizes = Counter(first for first, _ in items)
    for length in range(1, len(items)):
        seen = Counter(first for first, _ in ordered[:length])
        assert all(abs(seen[value] - length * size / len(items)) <= 1.5 for value, size in sizes.items())


def test_the_seed_decides_the_order():
    assert interleave(range(20), lambda _: (), 1) != interleave(range(20), lambda _: (), 2)
