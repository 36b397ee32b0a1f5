"""An example pairs while its parameters' values are the same."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.plugin.ordinary.stable_values import stable_form

TEST = """
CASES = [{{"n": n, "topic": "tax"}} for n in {numbers}]

@pytest.mark.cutscore
@pytest.mark.parametrize("case", CASES, ids={ids})
def test_echo(case):
    assert not is_wrong(case["n"]){edit}
"""


@pytest.mark.parametrize("ids", ["None", "lambda case: case['topic']", "[f'q{n}' for n in range(len(CASES))]"])
def test_inserting_sorting_and_deleting_sets_leaves_the_others_paired(suite, project, ids):
    suite.write(TEST.format(numbers=list(range(10)), ids=ids, edit=""))
    suite.run(out="base", wrong=[2, 3])
    suite.write(TEST.format(numbers=[77, *range(9, 0, -1)], ids=ids, edit=""))
    run = suite.run("--eval-baseline=base", wrong=[2, 3])
    edited = int(ids.startswith("["))  # the new set has the explicit id of the one that was deleted
    assert (run.code, run.echo["pairing"]["paired"], run.echo["pairing"]["edited"]) == (0, 9 + edited, edited)
    assert run.echo["flips"] == {"worse": 0, "better": 0, "same": 9 + edited}
    assert len(run.summary["baseline"]["differences"]) == edited
    assert project.command("report", run.folder).summary == run.summary


def test_an_edited_body_still_pairs_and_the_report_says_so(suite):
    suite.write(TEST.format(numbers=[1, 2], ids=None, edit=""))
    suite.run(out="base")
    suite.write(TEST.format(numbers=[1, 2], ids=None, edit=", 'a message'"))
    run = suite.run("--eval-baseline=base")
    assert (run.echo["pairing"]["paired"], run.summary["baseline"]["differences"]) == (
        2,
        ["echo: the test's body was edited"],
    )


@pytest.mark.parametrize("value", ["lambda: 1", "object()", "{'check': len}"])
def test_a_value_with_no_stable_form_needs_an_id(suite, value):
    test = "@pytest.mark.cutscore\n@pytest.mark.parametrize('x', [{}])\ndef test_echo(x): pass"
    suite.write(test.format(value))
    refused = suite.run()
    assert (refused.code, 'pytest.param(..., id="name")' in refused.text) == (4, True)
    suite.write(test.format(f"pytest.param({value}, id='mine')"))
    assert suite.run(out="base").results[0]["id"] == "mine"
    assert suite.run("--eval-baseline=base").echo["pairing"]["paired"] == 1


@dataclass
class Row:
    value: object


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.dates() | st.uuids()
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.builds(Row, inner) | st.dictionaries(st.text(), inner) | st.frozensets(SCALARS),
    max_leaves=8,
)


@given(VALUES)
def test_a_stable_form_is_json(value):
    form = stable_form(value, Path("/project"))
    assert json.loads(json.dumps(form, allow_nan=False)) == form


@given(st.lists(st.integers() | st.text(), unique=True), st.randoms())
def test_it_does_not_depend_on_a_sets_order_or_the_projects_place(members, random):
    shuffled = random.sample(members, len(members))
    here, there = Path("/home/a"), Path("/ci/b")
    assert stable_form([set(members), here / "x.txt"], here) == stable_form([set(shuffled), there / "x.txt"], there)
