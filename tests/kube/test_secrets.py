import pytest

from trainguard.kube.secrets import masked, masked_value, masked_words, may_hold_secret, secret_in

KEY = "9f3Ka7Lq02Zx" * 3
HEX = "0a1b2c3d4e" * 4


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("{}", f"hf_{KEY}"),
        *(("{}", prefix + KEY * 2) for prefix in ("github_pat_", "glpat-", "sk-ant-", "nvapi-", "xoxb-")),
        ("{}", f"eyJ{KEY}.eyJ{KEY}.{KEY}"),
        ("git clone https://{}@host.example/a.git", f"ghp_{KEY}"),
        ("pip install -i https://me:{}@host.example/simple x", "hunter"),
        ("redis://:{}@host:6379", "p@ss1"),
        ("me:{}@registry.example/train:1", "hunter"),
        ("export WANDB_API_KEY={}; python a.py", HEX),
        ('export DB_PASSWORD="{}"', "minio123"),
        ("wandb login --relogin {} && python a.py", HEX),
        ("python a.py --hub_token {} --lr 1", KEY),
        ("python a.py --api-key={}", KEY),
        ('{{"apiKey": "{}"}}', KEY),
        ("curl -H 'Authorization: Bearer {}' host", KEY),
        ("https://host/a?x=1&token={}&y=2", KEY),
        ("https://host/a?X-Amz-Signature={}", HEX),
        ("login(token='{}')", KEY),
    ],
)
def test_a_secret_is_found_and_only_it_is_masked(template, secret):
    text = template.format(secret)
    assert secret_in(text)
    assert may_hold_secret(text)
    assert masked(text) == template.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "torchrun --rdzv_endpoint=host:29400 a.py --max_tokens 12345678 --eos_token=end12345X",
        "registry.example:5000/train:1@sha256:" + HEX,
        "git@host.example:team/a.git",
        "TOKENIZERS_PARALLELISM=false HF_TOKEN_PATH=/run/a1234567 python a.py --use_auth_token --lr 1",
    ],
)
def test_other_text_is_left_alone(text):
    assert secret_in(text) is None
    assert masked(text) == text


@pytest.mark.parametrize(
    "value", ["$(TOKEN1234)", "${TOKEN1234}", "<token 1234>", "/run/secrets/t1", "true", "team-secret-v2", "your_key_1"]
)
def test_a_reference_or_a_stand_in_is_masked_but_not_reported(value):
    assert secret_in(value, "HF_TOKEN") is None
    assert masked_value("HF_TOKEN", value) == "***"


def test_a_value_may_be_the_word_after_its_flag():
    words = ["a.py", "--token", "abc", "--password=abc", "data", "--use_auth_token", "--lr"]
    assert masked_words(words) == ["a.py", "--token", "***", "--password=***", "data", "--use_auth_token", "--lr"]
