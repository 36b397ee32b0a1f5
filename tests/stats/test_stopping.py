"""The risk of stopping early, on a smaller run of the simulation in docs/statistics.md."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.ordering import drawn_order
from cutscore.stats.stopping import ABOVE, BELOW, SideTest
from scripts import simulate_stopping as simulation
from scripts.simulate_statistics import seeded
from tests.stats.test_simulation import at_most, documented

TRIALS = 1000
# At the usual 1%, so few trials could not tell a test that errs twice as often.
RISK = 0.1
EDGES = {edge.name: edge for edge in simulation.synthetic_edges()}


@pytest.mark.parametrize("name", EDGES)
@pytest.mark.slow
def test_at_the_edge_the_verdict_differs_at_most_as_often_as_the_risk(name):
    edge = EDGES[name]
    verdicts = [all(gate.passed for gate in edge.whole.judged(edge.gates(passing=side))) for side in (True, False)]
    assert verdicts == [True, False]
    assert 0 < max(simulation.wrong_verdicts(edge, TRIALS, RISK)) <= at_most(RISK, TRIALS)


@pytest.mark.slow
def test_the_risk_holds_on_real_scores(reference_data):
    for edge in simulation.real_edges(reference_data):
        assert max(simulation.wrong_verdicts(edge, TRIALS, RISK)) <= at_most(RISK, TRIALS)


@pytest.mark.parametrize("gate", ["reward >= 0.45", "reward >= 0.70"])
def test_it_uses_as_few_examples_as_documented(reference_data, gate):
    whole = simulation.WholeRun(simulation.gsm8k_runs(reference_data)[0])
    used, _ = simulation.stops(whole, [f"b.{gate}"], whole.orders(seeded("test"), TRIALS))
    assert used.mean() == pytest.approx(documented(f"`{gate}`")[0], rel=0.05)


@pytest.mark.parametrize("passing", [True, False])
def test_the_simulation_stops_where_a_run_would(passing):
    whole = simulation.WholeRun(simulation.run_of(seeded("few").random((60, 2)) < 0.7))
    gates = ["b[part=1].reward >= 0.4", f"b.reward <= {0.9 if passing else 0.55}"]
    examples, orders, ends = whole.examples(), whole.orders(seeded("orders"), 20), []
    for order in orders:
        stopper, taken = whole.stopper(gates, RISK), 0
        while stopper.wants("b"):
            stopper.add("b", examples[order[taken]])
            taken += 1
        stop = stopper.outcome()
        ends.append((taken, bool(stop) and all(stop.decisions.values()) != passing))
    assert list(zip(*simulation.stops(whole, gates, orders, RISK), strict=True)) == ends
    assert len(set(ends)) > 5


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.floats(0, 1))
def test_the_last_value_settles_the_side_whatever_the_order_and_the_bets(values, edge):
    test = SideTest(len(values), edge, risk_above=0.4, risk_below=0.4)
    for value in values:
        test.add(value)
    if abs(gap := sum(values) / len(values) - edge) > 1e-9:
        assert test.side == (ABOVE if gap > 0 else BELOW)


def test_each_example_comes_first_about_as_often():
    firsts = [drawn_order(list("abcd"), seed, "b")[0] for seed in range(2000)]
    assert all(440 < firsts.count(id_) < 560 for id_ in "abcd")
