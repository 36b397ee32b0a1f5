"""How many failures in a row show that an example has broken, and is not merely unlucky.

An example passed k of its m tries in the baseline. If its true rate is p and nothing has changed, the chance that it
did so and now fails n times is C(m, k) p^k (1 - p)^(m - k + n). Its chance of having failed some try in the baseline
is 1 - p^m. So if the first is never more than `luck` times the second, a run's false alarms are at most `luck` times
the number of examples expected to fail in a baseline. That number, plus one, takes the place of the count of examples
in Bonferroni's bound, and a suite of steady examples pays nothing for its size.
"""

import math
from functools import cache

import numpy as np

from cutscore.stats.significance import ALPHA

FEWEST_TRIES, MOST_TRIES = 4, 20
_MOST_FAILING_FOR_FALLBACK = 50
_RATES = np.linspace(0, 1, 4001)[1:-1]


def tries_to_confirm(tries: int, passes: int, failing: int) -> int | None:
    """The failures in a row that confirm a break, or None for an example that is not guarded.

    `tries` and `passes` are its own in the baseline. `failing` is how many examples failed any try there.
    """
    if 2 * passes <= tries:
        return None
    # One that never failed is guarded even where 20 tries do not keep the bound: users expect that to be red.
    has_fallback = passes == tries and failing <= _MOST_FAILING_FOR_FALLBACK
    return tries_within_bound(tries, passes, failing) or (MOST_TRIES if has_fallback else None)


def tries_within_bound(tries: int, passes: int, failing: int) -> int | None:
    """The fewest failures in a row that keep a run's false alarms under 5%. None if that takes over 20."""
    for failures in range(FEWEST_TRIES, MOST_TRIES + 1):
        if (failing + 1) * luck(tries, passes, failures) <= ALPHA:
            return failures
    return None


@cache
def luck(tries: int, passes: int, failures: int) -> float:
    """The greatest ratio of the two chances that the module describes, over every true rate."""
    logs = (
        math.log(math.comb(tries, passes)) + passes * np.log(_RATES) + (tries - passes + failures) * np.log1p(-_RATES)
    )
    return float(np.max(np.exp(logs) / (1 - _RATES**tries)))
