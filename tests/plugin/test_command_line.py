import pytest

from cutscore.plugin.config.command_line import without_secrets


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (["--header", "K: v", "x: y"], ["--header", "K: ***", "x: y"]),
        (["--eval-header=K: v", "x: y"], ["--eval-header=K: ***", "x: y"]),
        (["-o", "eval_header=K: v"], ["-o", "eval_header=K: ***"]),
        (["-b", "http://u:p@h/v1?k=v"], ["-b", "http://***@h/v1?***"]),
        (["--eval-base-url=http://h/v1"], ["--eval-base-url=http://h/v1"]),
        (["-a", '{"prompt": "See https://h/faq. Why?"}'], ["-a", '{"prompt": "See https://h/faq. Why?"}']),
    ],
)
def test_only_secrets_are_hidden(typed, shown):
    assert without_secrets(typed) == shown
