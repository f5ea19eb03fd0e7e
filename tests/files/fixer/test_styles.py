"""Jobs with fixable faults, written in random styles. The style must not matter to a fix, and must outlive it."""

import json
import re
import subprocess
from collections import Counter
from random import Random

import pytest

from harness.examples import OFFLINE_EXAMPLES, make
from harness.paths import DATA
from tests.support.checking import report, run_check, write
from tests.support.runs import IS_FULL
from trainguard.files.documents import parse_documents
from trainguard.files.objects import fields_in
from trainguard.files.sources import Source

FAULTY = [
    make(example["base"], example.get("set"))
    for _, example in OFFLINE_EXAMPLES
    if "fixed" in example and not example.keys() & {"old", "config", "runtime"}
]


class Writer:
    def __init__(self, random):
        self.random, self.count = random, 0
        self.step, self.flow = random.choice([1, 2, 4]), random.choice([0, 0.1, 0.4])

    def sometimes(self, template, chance=0.3):
        self.count += 1
        return template.format(self.count) if self.random.random() < chance else ""

    def scalar(self, value):
        if not isinstance(value, str):
            return self.random.choice([json.dumps(value), *([hex(value)] if type(value) is int and value > 0 else [])])
        spellings = [json.dumps(value), *(["'" + value.replace("'", "''") + "'"] if value.isprintable() else [])]
        is_plain = re.fullmatch(r"[A-Za-z/][\w./-]{5,}", value)
        return self.random.choice(spellings + [value] * 3 * bool(is_plain))

    def in_flow(self, value, indent, is_tall):
        if not isinstance(value, dict | list):
            return self.sometimes("&a{} ", 0.05) + self.scalar(value)
        labels = [f"{self.scalar(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
        items = value.values() if isinstance(value, dict) else value
        parts = [label + self.in_flow(item, indent + 2, is_tall) for label, item in zip(labels, items, strict=True)]
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        if not (is_tall and parts):
            return opening + ", ".join(parts) + closing
        commas = [","] * (len(parts) - 1) + [self.sometimes(",")]
        lines = [f"  {part}{comma}{self.sometimes(' # c{}')}" for part, comma in zip(parts, commas, strict=True)]
        return f"\n{' ' * indent}".join([opening, *lines, closing])

    def after_label(self, value, indent):
        if isinstance(value, dict | list) and value and self.random.random() > self.flow:
            head = self.sometimes(" &a{}", 0.05) + self.sometimes(" # c{}")
            return f"{head}\n{self.block(value, indent + self.step)}"
        return f" {self.in_flow(value, indent + 1, self.random.random() < 0.5)}{self.sometimes('  # c{}')}\n"

    def block(self, value, indent):
        text, margin = "", " " * indent
        for key in value if isinstance(value, dict) else range(len(value)):
            text += self.sometimes(margin + "# c{}\n", 0.1) + self.sometimes("\n", 0.05)
            if isinstance(key, str):
                is_flush = isinstance(value[key], list) and value[key] and self.random.random() < 0.3
                inside = f"\n{self.block(value[key], indent)}" if is_flush else self.after_label(value[key], indent)
                text += f"{margin}{self.scalar(key)}:{inside}"
            elif isinstance(value[key], dict) and value[key] and self.random.random() < 0.7:
                text += f"{margin}- {self.block(value[key], indent + 2).lstrip()}"
            else:
                text += f"{margin}-{self.after_label(value[key], indent)}"
        return text


def document_of(path):
    (document,), errors = parse_documents(Source.read(path))
    assert errors == []
    return document


def spellings(document):
    """How often each key and scalar occurs, by its value and by its text."""
    nodes = [node for node in document.root.walk() if not isinstance(node.value, dict | list)]
    return Counter((json.dumps(node.value), document.source.text[node.start : node.end]) for node in nodes)


def written_anew(result):
    """The values of those fixes that take something away in one place and write it in another."""
    fixes = [f["fix"] for f in result["findings"] if any(operation["op"] == "remove" for operation in f["fix"] or ())]
    return json.dumps([operation.get("value") for fix in fixes for operation in fix])


def by_value(counts):
    return Counter(value for value, _ in counts.elements())


@pytest.mark.parametrize("seed", range(20 if IS_FULL else 2))
def test_a_fix_keeps_all_that_it_need_not_touch(tmp_path, seed):
    random = Random(seed)
    texts = {f"{i}.yaml": Writer(random).block(job, 0) for i, job in enumerate(FAULTY)}
    styled, plain = tmp_path / "styled", tmp_path / "plain"
    write(styled, {name: text.replace("\n", random.choice(["\n", "\r\n"])) for name, text in texts.items()})
    write(plain, {f"{i}.yaml": json.dumps(job) for i, job in enumerate(FAULTY)})
    roots = {name: document_of(styled / name).root for name in texts}
    before = {name: spellings(document_of(styled / name)) for name in texts}

    added = {result["file"]: written_anew(result) for result in report(plain, ".")["results"]}

    patch = run_check(styled, "--diff", "--unsafe-fixes", ".").stdout_bytes
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=styled, check=True)
    results = report(plain, "--fix", "--unsafe-fixes", ".")["results"]
    assert sum(bool(result["fixed"]) for result in results) > 50

    for name, old in texts.items():
        after = document_of(styled / name)
        new, now = after.source.text, spellings(after)
        context = f"{name}\n{old}\nbecame\n{new}"
        # Quoting keeps a number's spelling.
        value = json.loads(re.sub(r'"0x(\w+)"', lambda match: f'"{int(match[1], 16)}"', json.dumps(after.value)))
        assert value == document_of(plain / name).value, context
        assert Counter(re.findall(r"# c\d+", new)) == Counter(re.findall(r"# c\d+", old)), context
        for path, _ in fields_in(after.value):
            node = roots[name].at(path)
            assert not (node and node.anchor) or f"&{node.anchor}" in new or isinstance(path[-1], int), context
        # A spelling goes only with a value that goes, or that a fix writes anew elsewhere.
        respelt = by_value(before[name] - now) - (by_value(before[name]) - by_value(now))
        assert [value for value in respelt if value not in added[name]] == [], context


def fixed_sample(folder, name, *options):
    text = (DATA / "fixes" / f"{name}.yaml").read_text()
    write(folder, {"job.yaml": text})
    run_check(folder, "--fix", *options, ".")
    return text, (folder / "job.yaml").read_text()


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("list-comments-lost", {" 1        # the only fault\n": "        # the only fault\n            - '1'\n"}),
        ("placeholder-unquoted", {"--nnodes 1\n": '--nnodes\n            - "1"\n'}),
        (
            "number-respelt",
            {word: f'"{word}"' for word in ("2e-5", "1.0e-08", "1234567e89", "12345678901234567890123")},
        ),
        (
            "moved-into-flow",
            {"resources: {}": "resources:", **{w: f"  {w}" for w in ("limits:", "# 80", "nvidia.com", "memory:")}},
        ),
    ],
)
def test_a_sample_gets_the_least_change(tmp_path, name, changes):
    text, result = fixed_sample(tmp_path, name, "--unsafe-fixes")
    for old, new in changes.items():
        text = text.replace(old, new)
    assert result == text


def test_a_list_keeps_its_lines_when_an_item_is_split(tmp_path):
    text, result = fixed_sample(tmp_path, "fix-keeps-list-block", "--unsafe-fixes")
    assert result == text
    write(tmp_path, {"job.yaml": text.replace("- mpirun\n            - -np", "- mpirun -np")})
    run_check(tmp_path, "--fix", ".")
    assert (tmp_path / "job.yaml").read_text() == text


def test_retries_are_not_made_unbounded(tmp_path):
    text, result = fixed_sample(tmp_path, "fix-makes-retries-unbounded")
    assert result == text


def test_a_container_is_renamed_with_its_references_or_not_at_all(tmp_path):
    text, result = fixed_sample(tmp_path, "rename-leaves-references", "--unsafe-fixes")
    assert result in (text, re.sub(r"(?<=[/ ])train(?=[,\n]|: )", "pytorch", text))


def test_an_assignment_is_not_made_the_program(tmp_path):
    _, result = fixed_sample(tmp_path, "split-assignment", "--unsafe-fixes")
    assert "- NCCL_DEBUG=INFO\n" not in result
