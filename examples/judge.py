"""Stands in for a judge, so that the example runs with no key. `--eval-judge=MODEL` asks a real one."""

import re


def judge(messages):
    material, _, criterion = messages[-1]["content"].rpartition("Criterion: ")
    response = re.search(r"<(response-\w+)>(.*)</\1>", material, re.DOTALL)[2]
    word = "Thank you" if "polite" in criterion else "will"
    found = word in response
    return {"reason": f"It {'says' if found else 'does not say'} {word!r}.", "verdict": "yes" if found else "no"}
