import pytest

from harness.examples import admitted, make

SECRET = "hf_" + "Zq7" * 12


@pytest.mark.parametrize(
    "changes",
    [
        {"env": [{"name": "HF_TOKEN", "value": SECRET}]},
        {"env": [{"name": f"HF_TOKEN={SECRET}", "value": SECRET}]},
        {"env": [{"name": "INDEX", "value": f"https://me:{SECRET}@host.example/simple"}]},
        {"args": ["--token", SECRET]},
        {"command": ["sh", "-c", f"export HF_TOKEN={SECRET}; torchrun train.py"]},
    ],
)
def test_no_finding_quotes_the_secret(changes):
    job = make("pytorch", {f"Worker.main.{field}": value for field, value in changes.items()})
    findings = admitted(job).verdict.findings
    assert "secret-in-manifest" in {finding.rule for finding in findings}
    assert "Zq7" not in repr(findings)
