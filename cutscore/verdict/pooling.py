"""Tests the changes of several benchmarks' examples together, each as a share of its metric's range."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cutscore.stats.intervals import Estimate, change_interval
from cutscore.stats.significance import DropTest, changed_clusters, drop_p_value
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.measures import Floats, Rows

Part = tuple[Evidence, str]
"""A benchmark's results, and one of its metrics."""


class Pooled(NamedTuple):
    change: Estimate
    loss: DropTest
    gain: DropTest


def pooled_change(parts: Sequence[Part]) -> Pooled:
    """The mean change over all the parts, with the tests of `no_drop`. An example's metrics share its cluster."""
    changes, clusters = _changes(parts)
    change = change_interval(changes, clusters, (0, 1))
    changes, clusters = _changes([(evidence.matched, metric) for evidence, metric in parts])
    column = changes[:, np.newaxis]
    count, changed = len(np.unique(clusters)), changed_clusters(column, 0 * column, clusters, np.ravel)
    return Pooled(
        change=change,
        loss=DropTest(p_value=drop_p_value(changes, clusters), drop=-change.value, clusters=count, changed=changed),
        gain=DropTest(p_value=drop_p_value(-changes, clusters), drop=change.value, clusters=count, changed=changed),
    )


def is_too_large_to_pass(loss: DropTest, parts: Sequence[Part]) -> bool:
    """The rule on too few examples, for the test of these parts. It goes by each example's mean with its rechecks."""
    rechecked = [(evidence.with_rechecks(), metric) for evidence, metric in parts]
    if loss.fails_anyway and any(new is not old for (new, _), (old, _) in zip(rechecked, parts, strict=True)):
        loss = replace(loss, drop=-float(_changes(rechecked)[0].mean()))
    return loss.fails_anyway


def _changes(parts: Sequence[Part]) -> tuple[Floats, Rows]:
    first_clusters: dict[str, int] = {}
    changes, clusters, examples = [], [], 0
    for evidence, metric in parts:
        if evidence.benchmark.name not in first_clusters:
            first_clusters[evidence.benchmark.name] = examples
            examples += len(evidence.benchmark.examples)
        now, before = evidence.pair(metric)
        own_changes, own_clusters = now.scaled_changes(before)
        changes.append(own_changes)
        clusters.append(own_clusters + first_clusters[evidence.benchmark.name])
    return np.concatenate(changes), np.concatenate(clusters)
