import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.parsers import boxed, final_text, matched, tagged

PIECES = ["<think>", "</think>", "<answer>", "</answer>", "\\boxed{", "\\text{", "{", "}", "\\", " ", "a"]
MARKUP = st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)
PLAIN = st.text(st.characters(exclude_characters="<\\{}"), min_size=1).filter(str.strip)


@pytest.mark.parametrize(
    ("parser", "text", "answer"),
    [
        (final_text, "maybe Rise</think>Fall", "Fall"),
        (final_text, "<think>Rise", None),
        (final_text, "<think>a</think> b ", " b "),
        (final_text, " \n", None),
        (tagged, "<answer>a</answer> <answer> b\n</answer>", "b"),
        (tagged, "in <answer> tags: <answer>a</answer></answer>", "a"),
        (tagged, "<answer></answer>", ""),
        (tagged, "</answer><answer>a", None),
        (boxed, "maybe normal_3", None),
        (boxed, r"\boxed{normal_1} no: \boxed{\text{normal\_3}}", "normal_3"),
        (boxed, r"\boxed{\frac{1}{2}} \boxed{3", r"\frac{1}{2}"),
        (boxed, r"\boxed{\boxed{a}}", "a"),
        (boxed, r"\boxed{\{a}", r"\{a"),
        (boxed, "\\boxed{" * 150_000, None),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)[:30]),
)
def test_answers(parser, text, answer):
    assert parser(text) == answer


@pytest.mark.parametrize(
    ("pattern", "answer"), [(r"\d+", "34"), (r"is (\d)", "3"), (r"\d*", "34"), (r"x", None), (r"(x)?is", None)]
)
def test_patterns(pattern, answer):
    assert matched("99</think>it is 12, no, it is 34.", pattern) == answer


@given(MARKUP)
def test_no_text_raises_and_reasoning_is_never_read(text):
    for parser in (final_text, tagged, boxed, lambda response: matched(response, ".+")):
        assert parser(text + "</think>") is None
        assert parser("<answer>x</answer>\\boxed{x}</think>" + text) == parser(text)


@given(MARKUP, PLAIN)
def test_the_last_answer_is_read_whatever_came_before(noise, answer):
    before = noise.replace("<think>", "") + " "
    assert tagged(f"{before}<answer>{answer}</answer>") == answer.strip()
    assert boxed(f"{before}\\boxed{{{answer}}}") == answer.strip()
