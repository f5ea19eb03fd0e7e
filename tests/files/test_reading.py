import json

import pytest
import yaml

from harness.examples import make
from harness.paths import find_tool
from harness.processes import run
from trainguard.files.documents import parse_documents
from trainguard.files.manifests import read_inputs
from trainguard.files.sources import MAX_FILE_BYTES, Source

JOB = make("tf", {"metadata.annotations": {"note": "naïve 😀"}})
YAML = yaml.safe_dump(JOB, allow_unicode=True)
SAVED_AS = {
    "a BOM and CRLF": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": YAML.encode("utf-16"),
    "empty documents": f"# a\n---\n---\n{YAML}...\n--- # b\n\n".encode(),
    "a directive": f"%YAML 1.1\n---\n{YAML}".encode(),
    "joined files": "\ufeffkind: Secret\n---\n\ufeff".encode() + YAML.encode(),
    "JSON with tabs": json.dumps(JOB, indent="\t").encode(),
    "a JSON stream": f'{{"kind": "Pod"}}{json.dumps(JOB)}\n'.encode(),
    "a kind as a block scalar": YAML.replace("kind: TFJob", "kind: >- # a\n  TFJob").encode(),
    "a JSON key apart from its colon": json.dumps(JOB).replace('"kind":', '"kind"\n\t:').encode(),
    "an empty key twice": YAML.replace("spec:", "spec:\nspec:", 1).encode(),
    "flow style": yaml.safe_dump(JOB, default_flow_style=True).encode(),
    "a List": yaml.safe_dump({"kind": "List", "items": [1, {"kind": "Pod"}, JOB]}).encode(),
    "an AppWrapper": yaml.safe_dump({"kind": "AppWrapper", "spec": {"components": [{"template": JOB}]}}).encode(),
}
BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(30))


def read(tmp_path, content):
    path = tmp_path / "job.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_inputs([path])


def parsed(text):
    (document,), errors = parse_documents(Source("", text))
    assert errors == []
    return document


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it(tmp_path, form):
    inputs = read(tmp_path, SAVED_AS[form])
    (manifest,) = inputs.manifests
    assert (manifest.value, inputs.errors) == (JOB, [])
    line, column = manifest.locate(("spec", "tfReplicaSpecs", "PS", "absent"))
    assert manifest.document.source.line(line)[column - 1 :].lstrip('"').startswith("PS")


def test_scalars_and_merges_mean_what_they_mean_to_kubectl(tmp_path, cluster):
    text = """
        scalars: [y, No, on, ~, "1", 1:3, 2026-01-02, 1e-4, 1e3, 2.0, 010, 08, 0x1F, 0o7, 1_000, =, !!str 1, .5, 1.2.3]
        first: &first {a: 1, b: 1}
        second: &second {a: 2, c: 2}
        below: {<<: *first, a: 3}
        above: {a: 3, <<: *first}
        several: {<<: [*first, *second]}
        keys: {1: a, true: b}
    """
    path = tmp_path / "values.yaml"
    path.write_text(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\nspec:{text}")
    output = cluster.kubectl("annotate", "--local", "-f", path, "a=b", "-o", "json").stdout
    assert parsed(path.read_text()).value["spec"] == json.loads(output)["spec"]


def test_kubectl_takes_the_last_of_two_keys_and_kustomize_neither(tmp_path, cluster):
    path = tmp_path / "values.yaml"
    path.write_text("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a:\n  a: b\n  c: d\n  c: d\n")
    output = cluster.kubectl("create", "--dry-run=server", "-f", path, "-o", "json").stdout
    (document,), _ = parse_documents(Source.read(path), takes_duplicates=True)
    assert document.value["data"] == json.loads(output)["data"]
    assert document.duplicates(()) == [("data", "a"), ("data", "c")]
    assert "duplicate key" in parse_documents(Source.read(path))[1][0].message
    (tmp_path / "kustomization.yaml").write_text("resources: [values.yaml]")
    assert "already defined" in run(find_tool("kubectl"), "kustomize", tmp_path).stderr


def test_a_merged_field_is_located_where_it_is_written():
    assert parsed("a: &a\n  b: 1\nc:\n  <<: *a\n").locate(("c", "b")) == (2, 3)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("a: 1\nb: [\n  c: d: e\n", 3, "syntax error"),
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a:\xa01\nb: 2\n", 1, "no-break space"),
        ("a: 1\nb:\xa02\nc: 3\n", 2, "no-break space"),
        ("a:\n- b\n-\xa0c\nd: 1\n", 3, "no-break space"),
        ("```yaml\na: 1\n```\n", 1, "Markdown code fence"),
        ('{\n  // note\n  "a": 1\n}\n', 2, "such comments"),
        ('// note\n{\n  "a": 1\n}\n', 1, "such comments"),
        ("a: x\xa0y\nb: c: d\n", 2, "mapping values"),
        ("a: 1\nb: 2\na: 3\n", 3, 'duplicate key "a", first set on line 1'),
        ('{"a": 1,\n "a": 2}\n', 2, "duplicate key"),
        ("a:\n  replicas: {{ .Values.n }}\n", 2, "template placeholder"),
        ("a:\n  replicas: %workers%\n", 2, "template placeholder"),
        ("apiVersion: kubeflow.org/v1\nkind: PytorchJob\n", 2, 'did you mean "PyTorchJob"?'),
        ("a: &a [*a]\n", 1, "no complete anchor"),
        (BOMB, 7, "aliases expand"),
        ("a: " + "[" * 100_000 + "\n", 1, "nest"),
        ('{"a": ' * 100_000 + "\n", 1, "nest"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_document_is_placed_and_the_next_is_still_read(tmp_path, content, line, cause):
    inputs = read(tmp_path, f"{content}---\n{YAML}")
    (error,) = inputs.errors
    assert (error.position.line, len(inputs.manifests)) == (line, 1)
    assert cause in error.message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"kind: TFJob\nb: \xe9\n", ":2:1: is not UTF-8"),
        ("kind: TFJob".encode("utf-16-le"), "save it as UTF-8"),
        ("kind: TFJob\na: ééé\nb: \x1b[0m\n", ":3:1: has the control character U+001B"),
        (b"#" * MAX_FILE_BYTES + b"\nkind: TFJob", "16 MiB"),
    ],
    ids=range(4),
)
def test_a_file_that_cannot_be_read(tmp_path, content, cause):
    assert cause in str(read(tmp_path, content).errors[0])


def test_a_katib_trial_gets_its_name_and_parameters(tmp_path):
    job = make("jax", {"metadata": None, "Worker.main.resources.limits.memory": "${trialParameters.size}Gi"})
    template = {"trialSpec": job, "trialParameters": [{"name": "size", "reference": "gib"}]}
    spec = {"trialTemplate": template, "parameters": [{"name": "gib", "feasibleSpace": {"list": ["8", "16"]}}]}
    (trial,) = read(tmp_path, json.dumps({"kind": "Experiment", "metadata": {"name": "sweep"}, "spec": spec})).manifests
    assert [owner["kind"] for owner in trial.value["metadata"].pop("ownerReferences")] == ["Trial"]
    assert trial.value == make("jax", {"metadata.name": "sweep-xxxxxxxx", "Worker.main.resources.limits.memory": "8Gi"})
