import pytest

from trainguard.kube.names import is_from, repository

DIGEST = "@sha256:" + "0" * 64


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("python", "docker.io/library/python"),
        ("docker.io/python:3", "docker.io/library/python"),
        ("index.docker.io/library/python", "docker.io/library/python"),
        (f"pytorch/pytorch:2{DIGEST}", "docker.io/pytorch/pytorch"),
        ("registry.example:5000", "docker.io/library/registry.example"),
        ("Registry.Example:5000/a/b:1", "registry.example:5000/a/b"),
        (f"localhost/a{DIGEST}", "localhost/a"),
        ("[::1]:5000/a", "[::1]:5000/a"),
    ],
)
def test_repository(image, expected):
    assert repository(image) == expected


@pytest.mark.parametrize(
    ("registry", "inside", "outside"),
    [
        ("registry.example", ["registry.example/a/b:1"], ["registry.example.org/a", "registry.example:5000/a"]),
        ("registry.example/", ["REGISTRY.example/a"], ["registry.example", "a.registry.example/a"]),
        ("registry.example:5000", ["registry.example:5000/a"], ["registry.example/a", "registry.example:50001/a"]),
        ("ghcr.io/kubeflow", [f"ghcr.io/kubeflow/a{DIGEST}", "ghcr.io/kubeflow:1"], ["ghcr.io/kubeflow-x/a"]),
        ("ghcr.io/kubeflow", [], ["kubeflow/a", "other.example/ghcr.io/kubeflow/a"]),
        ("docker.io", ["python", "a/b", "index.docker.io/a/b"], ["localhost/a", "quay.io/a"]),
        ("docker.io/library", ["python:3", "library/python", "docker.io/python"], ["pytorch/pytorch"]),
        ("pytorch", ["pytorch/pytorch", "docker.io/pytorch/a"], ["python", "quay.io/pytorch/a"]),
        ("docker.io/python", ["python:3"], ["python3"]),
        ("localhost", ["localhost/a"], ["localhost"]),
    ],
)
def test_only_whole_segments_match(registry, inside, outside):
    assert [image for image in (*inside, *outside) if is_from(image, (registry,))] == inside
