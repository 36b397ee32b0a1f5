"""What has a secret's shape is masked, in time that is linear, and in a way that leaves JSON whole."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.core.key_shapes import MASK, masked, masked_at_cuts

BODY = "Zq7Xk2Lm9Pw4Rt6Yv8Bn3Hs5Jd1Fg0CaE2uT"
PREFIXES = ["sk-", "sk-proj-", "sk-ant-api03-", "sk-or-v1-", "sk_live_", "gsk_", "xai-", "hf_", "r8_", "fw_", "AIza"]
PREFIXES += ["ghp_", "github_pat_", "glpat-", "xoxb-12-", "nvapi-", "pplx-", "tgp_v1_", "lsv2_pt_", "ya29.", "ABSKabcd"]
KEYS = [*(prefix + BODY for prefix in PREFIXES), "AKIA" + BODY[:16].upper(), f"eyJhbGciOiJ9.{BODY}.{BODY}"]


@pytest.mark.parametrize("key", KEYS)
def test_a_key_is_masked_wherever_it_starts_a_word(key):
    for before in ("", "key='", "a\n", "a\\n", "é", "\x1b[31m", "Key%20"):
        assert masked(f"{before}{key} b") == f"{before}{MASK} b"
        assert json.loads(masked(json.dumps(f"{before}{key} b"))) == f"{before}{MASK} b"


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://app:{}@host/db",
        "redis://:{}@host:6379",
        "mongodb+srv://me@corp:{}@a.b/?c=d@e",
        "see https://git:{}@example.org, and me@example.org",
    ],
)
@pytest.mark.parametrize("password", ["pw", "PASSWORD", "p@ss:word", "pa/ss", "123456", "é%40s!#"])
def test_the_password_of_a_url_is_masked(text, password):
    assert masked(text.format(password)) == text.format(MASK)


def test_an_unmistakable_key_is_masked_within_a_word():
    assert masked(f"keysk-ant-api03-{BODY}") == f"key{MASK}"


def test_a_bearer_token_and_a_private_key_are_masked():
    assert masked(f"Authorization: Bearer {BODY}") == f"Authorization: Bearer {MASK}"
    assert BODY not in masked(json.dumps(f"-----BEGIN PRIVATE KEY-----\n{BODY * 2}\n{BODY}\n-----END PRIVATE KEY-----"))


@pytest.mark.parametrize(
    "text",
    [
        "task-with-a-very-long-name-of-many-words",
        "hf_hub_download_with_retries_and_more",
        "http://localhost:8000/users/@me",
        "http://[::1]:80/a@b, ssh://git@host:22/repo",
        "claude-sonnet-4-5-20250929 d6c6f5202d61bf28c8cf9b7b777754dc9bbdc0e0",
        "assert 'Unfortunately...understanding' == 'test_something...'",
    ],
)
def test_other_text_stays(text):
    assert masked_at_cuts(masked(text)) == text


@pytest.mark.parametrize("value", [f"sk-proj-{BODY}", f"postgresql://app:{BODY}@host"])
def test_what_is_left_beside_pytests_dots_is_masked(value):
    for cut in range(len(value)):
        for text in (f"'{value[:cut]}...y'", f"'x...{value[cut:]}'"):
            shown = masked_at_cuts(masked(text))
            assert not any(BODY[start : start + 8] in shown for start in range(len(BODY) - 7)), text


PIECES = [*KEYS, "\\", '"', "\n", "\t", "é", "://", ":", "@", "a", "u00", "Bearer ", "PRIVATE KEY-----", BODY, "vapi-"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=3))
def test_json_stays_json(texts):
    assert len(json.loads(masked(json.dumps(texts)))) == len(texts)


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["a", "sk_", "-eyJ", "://a:", "://", "@a", ":", "\\", "...", "...a", "a.", " ", "\n"])
def test_five_megabytes_take_no_quadratic_time(piece):
    text = "@ Bearer PRIVATE KEY----- x://a:" + piece * (5_000_000 // len(piece))
    assert masked_at_cuts(masked(f"{KEYS[0]} {text}")).startswith(MASK)
