"""Ordinary unit tests, which run with or without a model."""

from helpdesk import find_orders, route


def test_an_unknown_topic_goes_to_technical():
    assert route("The screen flickers") == "technical"


def test_every_order_number_is_found():
    assert find_orders("A-10001 came, B-10002 did not") == ["A-10001", "B-10002"]
