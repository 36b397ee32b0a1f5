"""An ordinary test, which the marker turns into a benchmark. One ticket goes astray, and the gate allows for that."""

import pytest
from helpdesk import route

TICKETS = [
    ("billing", "I was charged twice"),
    ("billing", "Please send my invoice again"),
    ("billing", "My card was declined"),
    ("billing", "Why did the price go up?"),
    ("shipping", "My parcel is late"),
    ("shipping", "The courier left it in the rain"),
    ("shipping", "When will it arrive?"),
    ("technical", "The app closes when I log in"),
    ("technical", "The screen flickers"),
    ("technical", "I cannot reset my password"),
]


@pytest.mark.cutscore(gate="reward >= 0.9", tags=["team"])
@pytest.mark.parametrize(("team", "ticket"), TICKETS)
def test_routing(team, ticket):
    assert route(ticket) == team
