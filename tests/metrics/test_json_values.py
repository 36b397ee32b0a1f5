import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.json_values import stated_json

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('{"a": "}"} and not {"a": 0} [1]', {"a": "}"}),
        ('Not {"a": 0}, but:\n{"a": 1}\nas {x} shows', {"a": 1}),
        ('Either {"a": 0} or {"a": 1}', None),
        ('In [0, x) it is\n```json\n{"a": 0}\n```\nor rather\n```\n{"a": 1}\n```\n{"a": 2}', {"a": 1}),
        ('```json\n{"a": 1,}\n```\nIt is like {"a": 0}.', None),
        ('```json\n{"a": 0}\n```\nNo:\n```json\n{"a": 1, "b', None),
        ('{ // note\n"b": {"a": 1}}', None),
        ('Here: { // note\n"b":\n{"a": 1}\n', None),
        ('[ // note\n{"a": 1}\n]', None),
        ('a 5" nail, {x}, in [0, 1) is {"a": 1}', {"a": 1}),
        (r'\boxed{{"a": 1}}', {"a": 1}),
        ('[{"a": 1}]', None),
        ('{"b": {"a": 1}, "c": ', None),
        ('{"b": {"a": 1},}', None),
        ("{'a': 1}", None),
        ('{"a": NaN}', None),
        ('{"a": 1e999}', None),
        pytest.param('{"a": ' + "[" * 64 + "]" * 64 + "}", None, id="too deep"),
        ('{"a": [[1]]}', {"a": [[1]]}),
    ],
)
def test_the_object_that_is_stated(text, found):
    assert stated_json(text, dict) == found


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["{", "[", '{"a":', '{"a"}', '{"\\', "{ ", "{a", "```\n{\n", "```\n"])
def test_a_megabyte(unit):
    assert stated_json(unit * (1_000_000 // len(unit)), (dict, list)) is None
    assert stated_json("[" * 50_000 + "]" * 50_000, list) is None


@given(st.text(st.characters(exclude_characters="[{")), st.dictionaries(st.text(), VALUES), st.sampled_from([None, 1]))
def test_an_object_is_found_in_any_prose(prose, value, indent):
    assert stated_json(prose + json.dumps(value, indent=indent, ensure_ascii=False) + prose, dict) == value


@given(st.text('{}[]":,\\1a \n'))
def test_no_text_raises(text):
    assert isinstance(stated_json(text, list), list | None)


@pytest.mark.parametrize(
    "text", ["```json\n[2, 3]\n```\nSee the survey [1].", "[2, 3], says [1]", "So:\n[2, 3]\n[1] Ng"]
)
def test_a_citation_does_not_outrank_the_list(text):
    assert stated_json(text, list) == [2, 3]


@pytest.mark.parametrize("text", ["- [ ] Call Ann", '[None, ["a"]]', "[True, [1]]"])
def test_a_check_box_or_a_part_of_a_python_list_is_no_list(text):
    assert stated_json(text, list) is None


@pytest.mark.parametrize("text", ["See the survey [1].", "[1] Ng says no.", "No idea [1].\n[1] Ng", "[1], not [2, 3]"])
def test_what_may_be_a_citation_is_no_answer(text):
    assert stated_json(text, list) is None


@pytest.mark.parametrize("text", ["[1]", "[1]\nOnly it fits [2].", "So:\n[1]", "```json\n[1]\n```", "[2] says:\n[1]"])
def test_a_list_of_one_number_is_read_where_it_stands_apart(text):
    assert stated_json(text, list) == [1]
