from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.squad import squad_f1, squad_words


def test_words():
    assert squad_words("The  U.S., an ant's theory") == ["us", "ants", "theory"]


@given(st.text("ab the.A"), st.text("ab the.A"))
def test_f1_is_symmetric_and_1_only_for_the_same_words(a, b):
    first, second = squad_words(a), squad_words(b)
    assert 0 <= squad_f1(first, second) == squad_f1(second, first) <= 1
    assert (squad_f1(first, second) == 1) == (sorted(first) == sorted(second))
