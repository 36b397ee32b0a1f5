import numpy as np
import pytest

from cutscore.benchmarks.mnist_adversarial.benchmark import MnistAdversarial
from cutscore.benchmarks.mnist_adversarial.sample import ATTACKED, FITTING, NORMAL, fit, shipped


@pytest.fixture(scope="module")
def weights():
    return fit(*shipped(FITTING))


def test_no_shipped_image_serves_twice():
    images = np.concatenate([shipped(columns)[0] for columns in [FITTING, *NORMAL.values(), *ATTACKED.values()]])
    assert len(np.unique(images, axis=0)) == len(images) == 1000


def test_the_classifier_reads_most_digits_that_it_has_not_seen(weights):
    images, digits = shipped(range(FITTING.stop, 100))
    assert ((images @ weights.T).argmax(axis=1) == digits).sum() == 566


@pytest.mark.parametrize(
    ("split", "epsilon"), [("test", 0.15), ("validation", 0.15), ("train", 0.15), ("test", 0.1), ("test", 0.3)]
)
def test_an_adversarial_image_is_near_a_real_one_and_turns_the_classifier_wrong(weights, split, epsilon):
    examples = list(MnistAdversarial(source="sample", dataset_split=split, epsilon=epsilon).examples())
    sources = set()
    for example in examples:
        attacked = example.tags["kind"] == "adversarial"
        originals, digits = shipped((ATTACKED if attacked else NORMAL)[split])
        image = np.array(example.data.split(), dtype=int)
        distances = abs(originals - image).max(axis=1)
        nearest = distances.argmin()
        assert (distances[nearest], str(digits[nearest])) == (attacked * int(255 * epsilon), example.tags["digit"])
        if attacked:
            assert (weights @ originals[nearest]).argmax() == digits[nearest] != (weights @ image).argmax()
        sources.add(originals[nearest].tobytes())
    assert len(sources) == len(examples) == 100
