"""Tests the changes of several benchmarks' examples together, each as a share of its metric's range."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutscore.stats.intervals import Estimate, change_interval
from cutscore.stats.significance import DropTest, mean_drop_test
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.measures import Floats, Rows

Part = tuple[Evidence, str]
"""A benchmark's results, and one of its metrics."""


def pooled_change(parts: Sequence[Part]) -> tuple[Estimate, DropTest, DropTest]:
    """The mean change over all the parts, and the tests of a loss and of a gain. An example's metrics are a cluster."""
    changes, clusters = _changes(parts)
    change = change_interval(changes, clusters, (0, 1))
    changes, clusters = _changes([(evidence.matched, metric) for evidence, metric in parts])
    return change, mean_drop_test(changes, clusters, -change.value), mean_drop_test(-changes, clusters, change.value)


def is_too_large_to_pass(loss: DropTest, parts: Sequence[Part]) -> bool:
    """The rule on too few examples, for the test of these parts. It goes by each example's mean with its rechecks."""
    if not loss.fails_anyway:
        return False
    changes, _ = _changes([(_with_rechecks(evidence), metric) for evidence, metric in parts])
    return replace(loss, drop=-float(changes.mean())).fails_anyway


def _with_rechecks(evidence: Evidence) -> Evidence:
    """The evidence, with each recheck as one more result. Only a reward of 0 or 1 follows from how one ended."""
    metric = evidence.benchmark.metrics["reward"]
    more = [
        replace(result, reward=metric.range[recheck == "passed"], metrics={})
        for result in evidence.results
        for recheck in result.rechecks
        if recheck != "error"
    ]
    return replace(evidence, results=[*evidence.results, *more]) if more and metric.binary else evidence


def _changes(parts: Sequence[Part]) -> tuple[Floats, Rows]:
    """Each example's change in each part, and its cluster, numbered so that no two benchmarks share one."""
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
