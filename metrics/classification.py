"""Formulas for `SetMetric`. They equal scikit-learn's scores with the classes as `labels` and `zero_division=0`."""

_F1 = "2 * tp / (2 * tp + fp + fn)"
_PRESENT = "min(tp + fp + fn, 1)"

MACRO_F1 = f"mean({_F1})"
"""The mean F1 of all the classes. One that is neither true nor answered anywhere counts as 0."""

MACRO_F1_OF_PRESENT = f"sum({_PRESENT} * ({_F1})) / sum({_PRESENT})"
"""The mean F1 of the classes that are true or answered somewhere, so that a slice that lacks some can score 1."""

WEIGHTED_F1 = f"sum((tp + fn) * ({_F1})) / sum(tp + fn)"
"""The mean F1 of the classes, each weighted by how often it is the true one."""


def precision_of(cls: str) -> str:
    """The share of the answers of this class that were right."""
    return f"tp[{cls!r}] / (tp[{cls!r}] + fp[{cls!r}])"


def recall_of(cls: str) -> str:
    """The share of this class that was answered rightly."""
    return f"tp[{cls!r}] / (tp[{cls!r}] + fn[{cls!r}])"
