"""Telling which training kind a file means, even where it is misspelt."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from unicodedata import normalize

from trainguard.resources.kinds import KINDS, Kind

# The first of a name is the current one.
_BY_LOWER_NAME = {kind.name.lower(): [k for k in KINDS if k.name.lower() == kind.name.lower()] for kind in KINDS}
# Quotes may be escaped, as in a manifest that is itself a string. A tag, an anchor, a comment or the
# header of a block scalar may come between.
_KIND = re.compile(
    rb"""kind[\\"'\x80-\xff]{0,8}\s*:(?:\s|[&!|>]\S{0,99}|#.{0,200}){0,99}+[\\"' ]*(\*?[\w\x80-\xff-]{1,99})"""
)
_CRD = b"CustomResourceDefinition"
_OWN_KIND = re.compile(rb"^kind: *(\S*)", re.MULTILINE)
_COMMENT_LINE = re.compile(rb"^[ \t]*#.*", re.MULTILINE)
# Versions that some old release did serve, and so are no misspellings.
_RETIRED = {
    "TFJob": ("kubeflow.org/v1alpha2", "kubeflow.org/v1beta1", "kubeflow.org/v1beta2"),
    "PyTorchJob": ("kubeflow.org/v1alpha1", "kubeflow.org/v1alpha2", "kubeflow.org/v1beta1", "kubeflow.org/v1beta2"),
    "MPIJob": ("kubeflow.org/v1alpha1", "kubeflow.org/v1alpha2"),
    "MXJob": ("kubeflow.org/v1alpha1", "kubeflow.org/v1beta1"),
    "XGBoostJob": ("xgboostjob.kubeflow.org/v1alpha1", "xgboostjob.kubeflow.org/v1"),
    "JobSet": ("jobset.x-k8s.io/v1alpha1",),
}


def names_kind(data: bytes, kinds: Collection[str]) -> bool:
    return any(name.decode(errors="ignore") in kinds for name in _KIND.findall(data.replace(b"\0", b"")))


def names_training_kind(data: bytes) -> bool:
    """A quick look at bytes in any encoding and any syntax, so that other files need no parsing."""
    data = data.replace(b"\0", b"").replace(b"\r", b"\n")
    if not _has_kind(data) or (_CRD in data and set(_OWN_KIND.findall(data)) == {_CRD}):
        return False
    return b"#" not in data or _has_kind(_COMMENT_LINE.sub(b"", data))


def _has_kind(data: bytes) -> bool:
    names = {name.decode(errors="ignore") for name in _KIND.findall(data)}
    if any(name.startswith("*") for name in names):
        names |= {name.decode() for name in re.findall(rb"""&\S+ +["']?(\w+)""", data)}
    return any(kinds_like(name.removesuffix("List")) for name in names)


@lru_cache(4096)
def kinds_like(name: str) -> list[Kind]:
    """The kinds of this name, however it is typed, or of one that is a letter away."""
    letters = "".join(filter(str.isalnum, normalize("NFKC", name[:64]))).lower()
    matches = get_close_matches(letters, _BY_LOWER_NAME, n=1, cutoff=0.9)
    return _BY_LOWER_NAME[matches[0]] if matches else []


def is_another_project(api_version: str) -> bool:
    """Whether the group is someone else's, such as KubeDL's, whose kinds share these names."""
    group = api_version[:253].partition("/")[0].lower()
    if "." not in group or "kubeflow" in group:
        return False
    return all(SequenceMatcher(None, group, kind.group).ratio() < 0.8 for kind in KINDS)


def is_retired(api_version: str, name: str) -> bool:
    return api_version in _RETIRED.get(name, ())


def nearest_kind(api_version: str, candidates: list[Kind]) -> Kind:
    return max(candidates, key=lambda kind: SequenceMatcher(None, api_version[:253], kind.api_version).ratio())
