"""Argo Workflows hold a manifest as a string. It is parsed, and takes the string's place in the tree."""

import re

from trainguard.files.sources import FileError, Source
from trainguard.files.syntax.building import Builder
from trainguard.files.syntax.masking import VARIABLES_AND_EXPRESSIONS
from trainguard.files.syntax.nodes import ALIAS, DETACHED, Entry, Node
from trainguard.files.syntax.parsing import parse
from trainguard.files.training_kinds import names_training_kind

ARGO_GROUP = "argoproj.io"
_SUBMITTING_ACTIONS = ("create", "apply", "replace")
_LEADING_DOCUMENT_START = re.compile(r"\A((?:\s|#.*)*+)---")


def parse_manifest_strings(builder: Builder, root: Node) -> None:
    for resource in [entry.node for node in root.walk() if (entry := node.children.get("resource"))]:
        entry = resource.children.get("manifest")
        if entry is None or not isinstance(entry.node.value, str):
            continue
        if resource.value.get("action") not in _SUBMITTING_ACTIONS:
            continue
        if names_training_kind(entry.node.value.encode(errors="replace")):
            is_in_place = entry.node.style == "|" and resource.style != ALIAS
            if manifest := (_in_place if is_in_place else _detached)(builder, entry.node):
                parsed = Entry(entry.key, manifest)
                resource.entries[:] = [parsed if written is entry else written for written in resource.entries]
                resource.children["manifest"], resource.value["manifest"] = parsed, manifest.value


def _in_place(builder: Builder, string: Node) -> Node | None:
    """The lines of a literal string are YAML as they stand, only indented."""
    text = builder.source.text
    start = text.index("\n", string.start) + 1
    lines = _LEADING_DOCUMENT_START.sub(r"\1   ", text[start : string.end])
    return parse(builder, f"{lines}\n", start, VARIABLES_AND_EXPRESSIONS)


def _detached(builder: Builder, string: Node) -> Node | None:
    """Quoting or folding lies between the file and this text, so all of it is placed at the string."""
    source = Source(builder.source.name, string.value)
    try:
        inner = parse(Builder(source), source.text, 0, VARIABLES_AND_EXPRESSIONS)
    except FileError as error:
        raise builder.source.error(error.message, builder.source.position(string.start)) from None
    return inner and Node(inner.value, string.start, string.end, DETACHED)
