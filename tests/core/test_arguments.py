from typing import ClassVar, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cutscore
from cutscore.core.arguments import build
from cutscore.core.escaping import as_text


class Typed(cutscore.Benchmark):
    name: ClassVar[str] = "typed"
    size: int | None = 1
    flag: bool = False
    text: str | None = ""
    kinds: tuple[Literal["a", "b"], ...] = ()
    numbers: list[int] | None = None
    weights: dict[str, float] | None = None
    seed: int | None = None

    def examples(self):
        return []

    def score(self, example, text):
        return cutscore.Score(reward=0, answer=None)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("size", "7", 7),
        ("size", "None", None),
        ("flag", "True", True),
        ("flag", "no", False),
        ("text", "007, none", "007, none"),
        ("text", "none", "none"),
        ("text", "[1]", "[1]"),
        ("kinds", "a, b", ("a", "b")),
        ("kinds", '["b"]', ("b",)),
        ("kinds", "[a,b]", ("a", "b")),
        ("numbers", "3", [3]),
        ("weights", '{"a": 1}', {"a": 1}),
        ("seed", "none", 99),
        ("seed", "0", 0),
    ],
)
def test_text_is_read_by_the_fields_type(key, text, value):
    assert getattr(build(Typed, {key: text}, seed=99), key) == value


@given(
    st.fixed_dictionaries(
        {
            "size": st.none() | st.integers(),
            "flag": st.booleans(),
            "text": st.none() | st.text().filter(lambda text: text.strip() != "null"),
            "numbers": st.none() | st.lists(st.integers()),
        }
    )
)
def test_json_arguments_survive_the_command_line(args):
    typed = {key: as_text(value) for key, value in args.items()}
    assert build(Typed, typed, seed=0) == Typed(**args, seed=0)
