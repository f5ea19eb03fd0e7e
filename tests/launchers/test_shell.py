"""The model of a script beside real shells: whatever it claims to know must be what they do."""

import random
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.examples import admitted, make
from tests.support.runs import IS_FULL
from trainguard.kube.pods import Container
from trainguard.launchers.command import CommandReader
from trainguard.launchers.values import UNKNOWN, Variables, is_known
from trainguard.plan import plan_of
from trainguard.reports.plan import plan_lines

ENVIRONMENT = {"A": "one", "B": " two  words ", "E": ""}
SEEDS = 300 if IS_FULL else 100
ARGUMENTS = ["name", "first", "second word", ""]
# It writes its variables A, B and C, and then its arguments, in one piece so that a pipeline cannot mix them.
SHOW = """#!/bin/sh
line=$(printf '%s\\037' "${A-none}" "${B-none}" "${C-none}" "$@")
printf '%s\\036' "$line" >> "$LOG"
"""
PIECES = [
    *("a", "--b=c", "x#y", "'$A \"'", "''", '""', '"a  b"', "\\ ", "\\$A", "\\\\", "\\\n", '"\\a\\"\\$"', "'\n#'", "é"),
    *(
        "$A",
        "${B}",
        "$C",
        "$E",
        '"$A"',
        '"$B"',
        '"$E"',
        '"${C}x"',
        "${A:-z}",
        "${E:-z}",
        "${C:=z}",
        '"${E-z}"',
        "${#A}",
    ),
    *("$1", '"$2"', "$@", '"$@"', '"$*"', "$9", "$(echo a b)", '"$(echo ")")"', "`echo a`", "$((1 << 2))", "*", "~"),
    *("{a,b}", '${A%"e"}', "${C:-${A}}", "$((C = 3))"),
]
STATEMENTS = [
    *["{show}"] * 6,
    *("{set}", "{set}", "export {set}", "export {set} {set}", "export C", "unset A", "{set} {set} {show}"),
    *("env C={simple} {show}", "{set} && {show}", "true && {set}", "false && {set}", "false || {set}", "{set} | cat"),
    *("{show} 2>&1 | cat", "{show} >/dev/null </dev/null", "{show} &&\n  {show}", "{show} # {word}", "{set} & wait"),
    *("if false; then {set}; else {set}; fi", "for A in 1 2; do {set}; done", "while false\ndo {show}\ndone"),
    *("case $A in one) {set};; *) {show};; esac", "( {set}; {show} )", "{{ {set}; }}", "f() {{ {set}; }}; {set}; f"),
    *("cat >/dev/null <<END\nshow no 'a\n END\nEND\n:", "cat <<-'END' >/dev/null; {show}\n\t$(\n\tEND\n:", "shift"),
    *("set -- a b", "set -a", "IFS=o", "read C </dev/null", "eval C=4", '[ -n "$A" ] && exit 0', "exec {show}"),
]


def random_script(seed):
    generator, numbers = random.Random(seed), iter(range(1000))

    def word():
        return "".join(generator.choices(PIECES, k=generator.randint(1, 3)))

    makers = {
        "word": lambda: word().replace("\n", ""),
        "simple": lambda: generator.choice(["a", '"$B"']),
        "set": lambda: f"{generator.choice('ABC')}={word()}",
        "show": lambda: " ".join(["show", str(next(numbers)), *(word() for _ in range(generator.randint(0, 3)))]),
    }
    templates = [*generator.choices(STATEMENTS, k=generator.randint(1, 4)), "{show}"]
    return re.sub(r"\{(\w+)\}|([{}])\2", lambda match: match[2] or makers[match[1]](), "\n".join(templates))


def modelled(shell, script):
    words = (shell, "-c", script, *ARGUMENTS)
    # Escaped, so that the kubelet leaves it all to the shell.
    container = Container(command=tuple(word.replace("$", "$$") for word in words))
    invocations = CommandReader().read(container, Variables(ENVIRONMENT)).invocations
    return [it for it in invocations if it.program == "show" and not it.is_conditional]


def fits(claim, actual):
    return re.fullmatch(".*".join(map(re.escape, re.split(f"{UNKNOWN}+", claim))), actual, re.DOTALL)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_what_it_knows_is_what_a_real_shell_does(shell, tmp_path):
    (tmp_path / "show").write_text(SHOW)
    (tmp_path / "show").chmod(0o755)
    log, exact = tmp_path / "log", 0
    environment = ENVIRONMENT | {"PATH": f"{tmp_path}:/usr/bin:/bin", "LOG": str(log), "HOME": str(tmp_path)}
    for seed in range(SEEDS):
        script = random_script(seed)
        log.write_text("")
        command = [shutil.which(shell), "-c", script, *ARGUMENTS]
        result = subprocess.run(command, env=environment, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True)
        records = [record.split("\x1f")[:-1] for record in log.read_text().split("\x1e")[:-1]]
        shown = {record[3]: record for record in records}
        for invocation in modelled(shell, script):
            claimed = list(invocation.words[1:])
            if claimed[0] not in shown:
                assert result.stderr, script
                continue
            variables, arguments = shown[claimed[0]][:3], shown[claimed[0]][3:]
            for name, actual in zip("ABC", variables, strict=True):
                value = invocation.variables.get(name)
                assert fits("none" if value is None else value, actual), script
            if all(map(is_known, claimed)):
                assert claimed == arguments, script
                exact += 1
            else:  # what is unknown may also be cut into words, or vanish
                assert fits(re.sub(r"\s", "", "".join(claimed)), re.sub(r"\s", "", "".join(arguments))), script
    assert exact > SEEDS / 4


FRAGMENTS = [
    *PIECES,
    *" \t\n;&|(){}<>'\"\\$`#=-\0",
    *(
        "$(",
        "${",
        "$((",
        "<<",
        "if ",
        "fi",
        "case ",
        "for ",
        "function ",
        "export ",
        "env ",
        "exec ",
        "unset ",
        "read ",
    ),
    *("torchrun ", "python ", "-m ", "accelerate launch ", "deepspeed ", "mpirun ", "--nnodes", "--multi_gpu ", "0"),
    *(
        "--num_machines=",
        "&",
        "| tee ",
        "sleep infinity",
        "while true; do ",
        "-master-0",
        "--master_addr=",
        "--standalone ",
        "-np ",
        "-x ",
        "-mca ",
        "a.py ",
        "$(RANK)",
        "-c",
        "sh",
    ),
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=12).map("".join)
WORDS = st.lists(st.sampled_from([fragment.strip() for fragment in FRAGMENTS]) | TEXTS, max_size=6)
STARTS = st.sampled_from([[], ["sh"], ["bash", "-c"], ["python"], ["torchrun"], ["accelerate", "launch"], ["mpirun"]])


@settings(max_examples=600 if IS_FULL else 100)
@given(st.sampled_from([("pytorch", "Worker"), ("mpi-v2", "Launcher"), ("jobset", "workers")]), STARTS, WORDS, TEXTS)
def test_no_text_makes_a_rule_or_a_plan_fail(target, start, words, value):
    base, role = target
    changes = {f"{role}.main.command": start + words, f"{role}.main.env": [{"name": "A", "value": value}]}
    admission = admitted(make(base, changes))
    assert admission.verdict.failures == []
    plan = plan_of(admission.outcome())
    lines = [*map(str, admission.verdict.findings), *plan_lines(plan)]
    assert all(line.isprintable() for line in lines)
