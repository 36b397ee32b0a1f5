import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.json_values import last_json

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('{"a": 0} no: {"a": "}"} [1]', {"a": "}"}),
        ('a 5" nail, {x}, in [0, 1) is {"a": 1}', {"a": 1}),
        (r'\boxed{{"a": 1}}', {"a": 1}),
        ('[{"a": 1}]', None),
        ('{"b": {"a": 1}, "c": ', None),
        ('{"b": {"a": 1},}', None),
        ("{'a': 1}", None),
        ('{"a": NaN}', None),
        ('{"a": 1e999}', None),
        ('{"a": [[[1]]]}', None),
        ('{"a": [[1]]}', {"a": [[1]]}),
    ],
)
def test_the_last_outermost_object(text, found):
    assert last_json(text, dict, deepest=3) == found


@pytest.mark.parametrize("unit", ["{", "[", '{"a":', '{"a"}', '{"\\', "{ ", "{a"])
def test_a_megabyte(unit):
    assert last_json(unit * (1_000_000 // len(unit)), (dict, list), 64) is None
    assert last_json("[" * 50_000 + "]" * 50_000, list, 64) is None


@given(st.text(st.characters(exclude_characters="[{")), st.dictionaries(st.text(), VALUES), st.sampled_from([None, 1]))
def test_an_object_is_found_in_any_prose(prose, value, indent):
    assert last_json(prose + json.dumps(value, indent=indent, ensure_ascii=False) + prose, dict, 64) == value


@given(st.text('{}[]":,\\1a \n'))
def test_no_text_raises(text):
    assert isinstance(last_json(text, list, 64), list | None)
