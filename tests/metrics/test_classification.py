import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_recall_fscore_support

from cutscore.metrics.classification import MACRO_F1, MACRO_F1_OF_PRESENT, WEIGHTED_F1, precision_of, recall_of
from cutscore.stats.formulas import Formula

CLASSES = ["Rise", 'it\'s "odd"\\', "下跌"]
classes = st.sampled_from(CLASSES)


@given(st.lists(st.tuples(classes, st.none() | classes), min_size=1, max_size=30))
def test_equal_to_scikit_learn(labels):
    def ours(text):
        formula = Formula(text, CLASSES)
        return formula(np.sum([formula.row([label], {}) for label in labels], axis=0, keepdims=True))[0]

    pair = [truth for truth, _ in labels], [answer or "no answer" for _, answer in labels]
    fixed = {"labels": CLASSES, "zero_division": 0}
    precision, recall, f1, _ = precision_recall_fscore_support(*pair, **fixed)
    assert ours(MACRO_F1) == pytest.approx(f1.mean(), abs=1e-12)
    present = [name in pair[0] + pair[1] for name in CLASSES]
    assert ours(MACRO_F1_OF_PRESENT) == pytest.approx(f1[present].mean(), abs=1e-12)
    assert ours(WEIGHTED_F1) == pytest.approx(f1_score(*pair, average="weighted", **fixed), abs=1e-12)
    assert [ours(precision_of(name)) for name in CLASSES] == pytest.approx(precision, abs=1e-12)
    assert [ours(recall_of(name)) for name in CLASSES] == pytest.approx(recall, abs=1e-12)
