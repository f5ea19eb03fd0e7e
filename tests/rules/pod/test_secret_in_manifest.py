import pytest
import yaml

from harness.examples import admitted, make
from tests.support.checking import run_check, write

SECRET = "hf_" + "Zq7" * 12


@pytest.mark.parametrize(
    "changes",
    [
        {"env": [{"name": "HF_TOKEN", "value": SECRET}]},
        {"env": [{"name": f"HF_TOKEN={SECRET}", "value": SECRET}]},
        {"env": [{"name": "INDEX", "value": f"https://me:{SECRET}@host.example/simple"}]},
        {"env": [{"name": "DB_PASSWORD", "value": "Zq7kd83Lw"}], "imagePullPolicy": "always"},
        {"image": "me:Zq7kd83Lw@host.example/train:1", "args": ["--token", SECRET]},
        {"args": ["--token", SECRET]},
        {"command": ["sh", "-c", f"export HF_TOKEN={SECRET}; torchrun train.py"]},
    ],
)
def test_no_finding_or_report_quotes_the_secret(changes, tmp_path):
    job = make("pytorch", {f"Worker.main.{field}": value for field, value in changes.items()})
    findings = admitted(job).verdict.findings
    assert "secret-in-manifest" in {finding.rule for finding in findings}
    assert "Zq7" not in repr(findings)
    for flow in (False, None, True):
        write(tmp_path, {"job.yaml": yaml.safe_dump(job, default_flow_style=flow, width=1000)})
        for output in ("text", "github"):
            printed = run_check(tmp_path, "job.yaml", "--output", output).stdout
            assert "[secret-in-manifest]" in printed
            assert "Zq7" not in printed
