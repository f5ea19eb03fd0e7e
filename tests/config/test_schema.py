import json

import pytest
from click.testing import CliRunner

from harness.deploying import CHART, rendered
from harness.paths import DATA, ROOT
from harness.processes import run
from tests.support.configs import load
from trainguard.cli.main import main
from trainguard.config.schema import json_schema

SOUND = [
    (DATA / "released" / "config.yaml").read_text(),
    (DATA / "released" / "config-2.yaml").read_text(),
    "exceptions: [{names: [a], reason: r, until: 2999-03-01, mode: audit}, {selector: {a: b}, reason: r}]",
    "namespaces: [{names: [a], selector: null, mode: null, rules: {two-chiefs: null}, limits: {maxGpus: null}}]",
    "limits: {allowedRegistries: ['r.example:5000/a_b/', '[::1]:5000', pytorch]}\nevents: false",
]
FAULTY = [
    "mdoe: audit",
    "mode: Audit",
    "rules: {two-chief: warn}",
    "rules: {strip-zero-replicas: deny}",
    "limits: {maxGpus: -1}",
    "limits: {allowedRegistries: ['https://r.example']}",
    "namespaces: [{mode: audit}]",
    "namespaces: [{names: [a], events: false}]",
    "exceptions: [{names: [a]}]",
    "exceptions: [{reason: r}]",
    "exceptions: [{names: [a], reason: r, until: null}]",
    "exceptions: [{names: [a], reason: r, until: tomorrow}]",
    "exceptions: [{names: [a], reason: r, rules: {two-chief: warn}}]",
]


def test_the_shipped_schema_is_current():
    assert (ROOT / "docs" / "config.schema.json").read_text() == CliRunner().invoke(main, ["config", "--schema"]).stdout


@pytest.mark.parametrize("text", SOUND + FAULTY)
def test_a_validator_agrees_with_the_loader(helm, tmp_path, text):
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: probe, version: 0.0.1}")
    (tmp_path / "values.schema.json").write_text(json.dumps(json_schema()))
    (tmp_path / "values.yaml").write_text(text)
    result = run(helm, "template", tmp_path)
    if text in SOUND:
        assert (result.returncode, load(tmp_path, text).notes) == (0, ()), result.stderr
    else:
        assert "don't meet the specifications" in result.stderr
        assert CliRunner().invoke(main, ["config", str(tmp_path / "values.yaml")]).exit_code == 2


def test_the_server_loads_what_helm_renders(helm, tmp_path):
    exception = "{names: [a], limits: {maxGpus: null, maxDeadlineSeconds: 31536000}, reason: r, until: 2999-03-01}"
    values = load(tmp_path, f"config: {{limits: {{maxGpus: 8}}, exceptions: [{exception}]}}")
    objects = rendered(helm, "template", CHART, "-f", tmp_path / "config.yaml")
    assert load(tmp_path, objects["ConfigMap", "trainguard"]["data"]["config.yaml"]) == values
    assert values.exceptions[0].until == "2999-03-01"
