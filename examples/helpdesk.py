"""The code under test. Rules stand in for a model here, so that the example runs with no key."""

import re

TEAMS = {
    "billing": ("charge", "invoice", "refund", "payment", "card"),
    "shipping": ("parcel", "deliver", "arrive", "tracking", "courier"),
}


def route(ticket):
    for team, words in TEAMS.items():
        if any(word in ticket.lower() for word in words):
            return team
    return "technical"


def find_orders(ticket):
    return re.findall(r"\b[A-Z]-\d{5}\b", ticket)


def respond(messages):
    """What `--eval-model=python:helpdesk:respond` calls: chat messages in, text out."""
    instruction, ticket = messages[0]["content"], messages[-1]["content"]
    if "order number" in instruction:
        return f"<answer>{' '.join(find_orders(ticket))}</answer>"
    return route(ticket)
