import pytest

from cutscore.benchmarks.mnist_adversarial.benchmark import MnistAdversarial


@pytest.mark.cutscore(MnistAdversarial)
def test_mnist_adversarial(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
