from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from cutscore.benchmarks.market_mood.batches import batches_of
from cutscore.benchmarks.market_mood.days import Day

WEEKDAYS = [day for number in range(600) if (day := date(2019, 1, 1) + timedelta(number)).weekday() < 5]


def day_at(calendar, place, prices):
    first_price = calendar[max(place - prices, 0)]
    return Day(id=str(place), date=calendar[place], evidence="", first_price=first_price, direction="Rise", percent=1)


@given(
    places=st.sets(st.integers(0, 150), min_size=1),
    closed=st.sets(st.sampled_from(WEEKDAYS[:160]), max_size=4),
    prices=st.sampled_from([0, 1, 8, 30]),
    size=st.integers(1, 200),
)
def test_no_batch_holds_a_day_within_reach_of_anothers_prices(places, closed, prices, size):
    calendar = [day for day in WEEKDAYS if day not in closed]
    days = [day_at(calendar, place, prices) for place in sorted(places)]
    batches = batches_of(days, size)
    assert sorted(int(day.id) for batch in batches for day in batch) == sorted(places)
    for batch in batches:
        assert 1 <= len(batch) <= size
        # One more than the prices shown, since a day's move may be in the next day's price.
        assert all(abs(int(a.id) - int(b.id)) > max(prices, 8) + 1 for a in batch for b in batch if a is not b)


def test_only_one_batch_is_short_where_the_days_allow():
    batches = batches_of([day_at(WEEKDAYS, place, 8) for place in range(317)], 4)
    assert sorted(map(len, batches)) == [1] + [4] * 79
