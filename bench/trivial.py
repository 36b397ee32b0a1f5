"""What pytest alone costs for each case."""

import pytest


@pytest.fixture
def example():
    return 1


@pytest.fixture
def response():
    return 1


@pytest.fixture
def grade():
    return int.__eq__


@pytest.mark.parametrize("number", range(10_000))
def test_trivial(number, example, response, grade):
    assert grade(example, response)
