"""The job that a Katib Experiment would submit."""

import re
from typing import Any

from trainguard.edits import value_at
from trainguard.files.values import objects_at, text_at, with_metadata

TRIAL_SPEC = ("spec", "trialTemplate", "trialSpec")
_TRIAL_PARAMETER = re.compile(r"\$\{trialParameters\.([^}]*)\}")


def first_trial(experiment: dict[str, Any]) -> Any:
    """It is named after the Experiment and owned by a Trial, and has its parameters filled in."""
    samples = {}
    for _, parameter in objects_at(experiment, "spec", "parameters"):
        choices, least = (value_at(parameter, ("feasibleSpace", key)) for key in ("list", "min"))
        first = choices[0] if isinstance(choices, list) and choices else least
        samples[text_at(parameter, "name")] = "1" if first is None else str(first)[:64]
    values = {
        text_at(parameter, "name"): samples.get(text_at(parameter, "reference"), "1")
        for _, parameter in objects_at(experiment, "spec", "trialTemplate", "trialParameters")
    }
    trial = _filled(value_at(experiment, TRIAL_SPEC), values)
    name = f"{text_at(experiment, 'metadata', 'name') or 'trial'}-xxxxxxxx"
    owner = {"apiVersion": "kubeflow.org/v1beta1", "kind": "Trial", "name": name, "uid": "unknown"}
    return with_metadata(
        trial, name=name, namespace=text_at(experiment, "metadata", "namespace"), ownerReferences=[owner]
    )


def _filled(value: Any, parameters: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, parameters) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, parameters) for item in value]
    if isinstance(value, str):
        return _TRIAL_PARAMETER.sub(lambda match: parameters.get(match[1], "1"), value)
    return value
