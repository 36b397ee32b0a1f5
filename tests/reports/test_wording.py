import math
from dataclasses import replace

import pytest

from cutscore.reports import wording
from tests.reports.folders import case, judged, write_run


@pytest.mark.parametrize(
    ("value", "plain", "signed"),
    [
        (0.5, "0.500", "+0.500"),
        (1.0, "1.000", "+1.000"),
        (0.9996, "0.9996", "+0.9996"),
        (1 / 50_000, "0.00002", "+0.00002"),
        (-0.0004, "-0.0004", "-0.0004"),
        (-1e-17, "0.000", "+0.000"),
        (math.nan, "n/a", "n/a"),
    ],
)
def test_a_number_is_never_rounded_to_perfect_or_to_nothing(value, plain, signed):
    assert (wording.number(value), wording.number(value, signed=True)) == (plain, signed)


@pytest.mark.parametrize(
    ("gates", "changes", "expected"),
    [
        (["task.reward >= 0.5"], {}, ("Passed", "1 of 1 gate passed", "good")),
        ([], {}, ("Scored", "no gate applied, so no score could fail the run", "plain")),
        (["task.reward >= 0.5", "task.reward > 0.5"], {}, ("Failed", "1 of 2 gates failed", "bad")),
        (
            ["task.reward >= 0.5"],
            {"passed": False, "problems": ["interrupted"], "complete": False},
            ("Failed", "the run has 1 problem; it is incomplete", "bad"),
        ),
        (
            [],
            {"passed": None, "shard": "1/3"},
            ("No verdict", "shard 1/3 decides no gates; cutscore merge does", "warning"),
        ),
    ],
)
def test_the_verdict_is_the_summarys(tmp_path, gates, changes, expected):
    summary = judged(write_run(tmp_path, [case(1), case(2, 0.0)]), *gates)
    assert wording.verdict(replace(summary, **changes)) == wording.Verdict(*expected)


def test_settings_leave_out_unset_values_and_this_machines_folders(tmp_path):
    values = {
        "seed": 0,
        "length": None,
        "tags": [],
        "criteria": {},
        "languages": ["en", "cn"],
        "think": False,
        "source": str(tmp_path / "fox.zip"),
    }
    assert wording.settings(values) == ["seed=0", "languages=en,cn", "think=false", "source=.../fox.zip"]


def test_a_clipped_text_keeps_both_ends_and_counts_the_rest():
    assert wording.clipped("abcdefghijkl", 12) == "abcdefghijkl"
    assert wording.clipped("abcdefghijkl", 6) == "abc[... 7 characters left out ...]kl"
