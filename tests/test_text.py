"""Credentials in users' text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainguard.text import masked, quote

DIGEST = f"@sha256:{'0' * 64}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bot:hunter2@registry.example/train:1", "***@registry.example/train:1"),
        (f"bot:hunter2@registry:5000/train:1{DIGEST}", f"***@registry:5000/train:1{DIGEST}"),
        ("hunter2@ghcr.io/team/train", "***@ghcr.io/team/train"),
        ("pip install git+https://hunter2@git.example/a.git", "pip install git+https://***@git.example/a.git"),
        ('--data="s3://KEY:hun/ter@2@bucket/a"', '--data="s3://***@bucket/a"'),
        ('"bot:hunter2@db" is wrong', '"***@db" is wrong'),
        ("http://a:80/b,http://bot:hunter2@c", "http://***@c"),
        ('"https://blob.example/a?sv=1&sig=hunter2" fails', '"https://blob.example/a?sv=***&sig=***" fails'),
    ],
)
def test_credentials_are_masked(text, expected):
    assert masked(text) == masked(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"registry:5000/train:1{DIGEST}",
        "train:1@sha25:abc",
        "hf://org/model@main",
        "https://git.example:8443/a.git@v1",
        "git@git.example:team/a.git",
        "ann@example.com",
        'did you mean "a=b"?',
        'exec train "$@"',
    ],
)
def test_other_text_is_left_alone(text):
    assert masked(text) == text


@given(
    st.sampled_from(["", "https://", "--from=docker://"]),
    st.text("xyz", min_size=1, max_size=60),
    st.text("Z:/@=?&%'\"", max_size=80),
    st.integers(0, 100),
)
def test_no_cut_shows_part_of_a_password(scheme, user, password, length):
    assert "Z" not in quote(f"{scheme}{user}:Z{password}@registry.example/{'a' * length}")
