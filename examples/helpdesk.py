"""The code under test. Rules stand in for a model here, so that the example runs with no key."""

import json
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


def reply(ticket):
    team = route(ticket)
    return f"Thank you for telling us. Our {team} team {'is aware' if team == 'technical' else 'will write today'}."


def handle_refund(messages):
    """One turn of the agent: a tool call, or its answer to the customer."""
    results = [json.loads(message["content"]) for message in messages if message["role"] == "tool"]
    if results and results[-1].get("done"):
        return "Your refund is on its way."
    if results and results[-1]["days_ago"] > 30:
        return "I am sorry, that order is too old to refund."
    arguments = json.dumps({"order": find_orders(messages[1]["content"])[0]})
    function = {"name": "refund" if results else "look_up", "arguments": arguments}
    return {
        "role": "assistant",
        "tool_calls": [{"id": f"call{len(results)}", "type": "function", "function": function}],
    }


def respond(messages):
    """What `--eval-model=python:helpdesk:respond` calls: chat messages in, text or a chat message out."""
    instruction, ticket = messages[0]["content"], messages[-1]["content"]
    if instruction.startswith("Look the order up"):
        return handle_refund(messages)
    if instruction.startswith("Reply"):
        return reply(ticket)
    if "order number" in instruction:
        return f"<answer>{' '.join(find_orders(ticket))}</answer>"
    return route(ticket)
