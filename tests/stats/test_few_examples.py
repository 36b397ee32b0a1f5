"""What docs/statistics.md says of no_drop on few examples."""

import pytest

from scripts.simulate_statistics import exact_alarm_rate


@pytest.mark.parametrize("noise", [0.05, 0.1, 0.2, 0.25, 0.33, 0.4, 0.5])
def test_false_alarms_stay_within_the_level_from_twelve_examples_and_nearly_at_eleven(noise):
    assert 0 < max(exact_alarm_rate(noise, n) for n in range(12, 25)) <= 0.05
    assert exact_alarm_rate(noise, 11) <= (0.05 if noise <= 0.25 else 0.052)
