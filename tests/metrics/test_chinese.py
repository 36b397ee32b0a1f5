import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutscore.metrics.tokens import chinese_words

# Words that overlap, names that the dictionary lacks, characters that the Markov model lacks, and every other kind.
PIECES = st.sampled_from(
    [
        *[
            "研究",
            "生命",
            "研究生",
            "起源",
            "南京市",
            "长江",
            "大桥",
            "市长",
            "杭研",
            "大厦",
            "小明",
            "哈哈",
            "T恤",
            "C++",
            "AT&T",
            "3.5%",
            "a-b",
            "1.2.3",
        ],
        *"的了是我他很好不哈龘鿕丂鑫，。 \n\r\t_é\\{\ud800",
        "\r\n",
    ]
)
TEXTS = st.lists(PIECES | st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF) | st.characters(), max_size=40)


@pytest.fixture(scope="module")
def jieba_cut(tmp_path_factory):
    with warnings.catch_warnings(action="ignore"):
        import jieba
    tokenizer = jieba.Tokenizer()
    tokenizer.tmp_dir = tmp_path_factory.mktemp("jieba")
    return tokenizer.lcut


@settings(max_examples=100)
@given(TEXTS.map("".join), st.integers(1, 3))
def test_the_words_are_jiebas(jieba_cut, text, repeats):
    text *= repeats
    assert chinese_words(text) == jieba_cut(text)


@pytest.mark.parametrize("unit", ["的", "哈", "龘", "鿕", "我的了是", "天气", "a", "\\boxed{", "今天天气很好，"])
def test_a_loop_is_cut_as_jieba_cuts_it(jieba_cut, unit):
    text = unit * (600 // len(unit))
    assert chinese_words(text) == jieba_cut(text)


def test_a_run_of_4000_characters_is_cut_on_its_own(jieba_cut):
    assert chinese_words("天气" * 2100) == jieba_cut("天气" * 2000) + jieba_cut("天气" * 100)
