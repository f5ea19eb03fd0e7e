import json

import pytest

from harness.paths import DATA, ROOT
from harness.processes import run, trainguard
from tests.support.configs import load
from trainguard.config import ConfigError
from trainguard.config.schema import json_schema

SOUND = [
    (DATA / "released" / "config.yaml").read_text(),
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
]


def test_the_shipped_schema_is_current():
    assert (ROOT / "docs" / "config.schema.json").read_text() == trainguard("config", "--schema").stdout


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
        with pytest.raises(ConfigError):
            load(tmp_path, text)
