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
        (boxed, r"\boxed{3 \boxed{\frac{1}{2}} {", r"\frac{1}{2}"),
        (boxed, r"\boxed{5} no wait \boxed{6", None),
        (boxed, r"\boxed{5} no wait \boxed{\frac{1}{2}", None),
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


THOUGHTS = [
    ("<think>", "</think>", ""),
    ("[THINK]", "[/THINK]", ""),
    ("◁think▷", "◁/think▷", ""),
    ("<mm:think>", "</mm:think>", ""),
    ("<|channel>thought\n", "<channel|>", ""),
    ("<seed:think>", "</seed:think>", ""),
    ("<thinking>", "</thinking>", ""),
    ("<thought>", "</thought>", ""),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>", "<|close|>response<|sep|>"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>", "<|close|>message<|sep|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", "<|return|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", "<|end|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_TEXT|>", "<|END_TEXT|>"),
]


@pytest.mark.parametrize(("opens", "closes", "ends"), THOUGHTS)
def test_each_models_thoughts_are_skipped(opens, closes, ends):
    wrong, right = (rf"<answer>{city}</answer>\boxed{{{city}}}" for city in ("Bergen", "Oslo"))
    for text in (f"{opens}{wrong}{closes}{right}{ends}", f"{wrong}{closes}{right}"):
        assert final_text(text) == right
        assert tagged(text) == boxed(text) == matched(text, "Bergen|Oslo") == "Oslo"
    assert final_text(f"{opens}{right}") is None
    assert final_text((opens + closes) * 20_000 + "Oslo") == "Oslo"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("analysisBergen?assistantfinalAn analysis: Oslo", "An analysis: Oslo"),
        ("analysis of <|end|> Oslo", "analysis of <|end|> Oslo"),
        ("<|channel|>analysis<|message|>Bergen<|end|>Oslo", "Oslo"),
        ("<|channel|>analysis<|message|>Oslo<|end|><|start|>assistant<|channel|>commentary<|message|>x", None),
        ("<think>a <thought>b</thought> Oslo", None),
        ("<think>no <thinking> tags</think>Oslo", "Oslo"),
        ("no <thinking> tags</think>Oslo", "Oslo"),
    ],
)
def test_thoughts_that_hold_other_markers(text, answer):
    assert final_text(text) == answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<reasoning>Cusco?</reasoning>Lima", "Lima"),
        ("<reasoning>Cus</reasoning><reasoning>co?\n</reasoning>Lima", "Lima"),
        ("Cusco?</reasoning>Lima", "Lima"),
        ("Lima<reasoning>It is not Cusco.</reasoning>", "Lima"),
        ("<reasoning>Lima", None),
        ("<reasoning>Lima</reasoning>", None),
    ],
)
def test_a_block_of_reasoning_is_no_part_of_the_answer(text, answer):
    assert final_text(text) == answer
    assert tagged("<reasoning>why</reasoning>Lima", "reasoning") == "why"


def test_the_tag_that_is_read_is_no_thought():
    text = "<think><thought>a</thought></think><thought>b</thought>"
    assert tagged(text, "thought") == matched(text, r"<thought>(.*)<\/thought>") == "b"


@given(st.lists(st.sampled_from([part for row in THOUGHTS for part in row] + ["a", " "])).map("".join))
def test_an_answer_is_a_part_of_the_text_that_holds_no_thought(text):
    answer = final_text(text) or ""
    assert answer in text
    assert not any(opens in answer for opens, _, _ in THOUGHTS)
