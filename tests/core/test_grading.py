from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore import Metric, Score
from cutscore.core.escaping import printable
from cutscore.core.grading import checked_score

METRICS = {"reward": Metric(range=(0, 1.7)), "hit": Metric(binary=True)}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"reward": None}, "reward is None"),
        ({"reward": "1"}, "reward is '1'"),
        ({"reward": float("inf")}, "range of 0 to 1.7"),
        ({"metrics": {"hit": 0.5}}, "declared binary"),
        ({"metrics": {"hti": 1}}, "Did you mean 'hit'"),
        ({"labels": [("a", "z")]}, "'z' is not one of class_names"),
        ({"counts": {"word": 1}}, "Did you mean 'words'"),
        ({"counts": {"words": float("nan")}}, "the count words is nan"),
        ({"answer": {1, 2}}, "must be a JSON value"),
    ],
)
def test_a_score_that_breaks_its_declaration_is_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        checked_score(Score(**{"reward": 1, "answer": ""} | fields), METRICS, ["a"], ["words"])


def test_rounding_past_the_end_of_a_range_is_forgiven():
    score = checked_score(Score(reward=1.7 + 1e-15, answer="", metrics={"hit": True}), METRICS, [], [])
    assert (score.reward, score.metrics) == (1.7, {"hit": 1.0})


@given(st.text(st.characters()))
def test_printable_text_survives_xml_and_holds_no_escape(text):
    element = ElementTree.Element("a")
    element.text = safe = printable(text)
    assert (ElementTree.fromstring(ElementTree.tostring(element)).text or "") == safe
    assert "\x1b" not in safe
