"""Generated scripts in real bash and dash, with a stand-in for torchrun: what Trainguard reports must happen."""

import argparse
import random
import shutil
import subprocess
from collections import Counter

import pytest

from harness.examples import admitted, make
from tests.support.runs import IS_FULL

SEEDS = 1000 if IS_FULL else 150
SHELLS = [shell for shell in ("bash", "dash") if shutil.which(shell)]
FILES = {
    "torchrun": 'printf "%s\\n" "$PET_NNODES" "$PET_NODE_RANK" "$PET_MASTER_ADDR" "$@" > "$LOG"; exit ${CODE:-0}',
    "python": '[ "$1" != is_leader.py ] || [ "$PET_NODE_RANK" = 0 ]',
    "pip": "",
    "settings.sh": "mend() { export $NAME=$GOOD; }; export $NAME=$GOOD",
    "library.sh": "mend() { export $NAME=$GOOD; }",
    "activate": "export $NAME=$GOOD",
}
# A variable, a value that is a fault, one that is none, and the flags that show it.
FAULTS = [
    ("V", "0", "$PET_NODE_RANK", "--node_rank=$V"),
    ("V", "0", "3", "--nnodes=$V"),
    ("V", "", "3", '--nnodes="$V"'),
    ("V", "localhost", "first", "--master_addr=$V"),
    ("V", "--standalone", "--tee=3", "$V"),
    ("PET_NNODES", "3", "1", "--standalone"),
    ("PET_NODE_RANK", "0", "$PET_NODE_RANK", ""),
]
# Each may leave the fault, or mend it.
STATEMENTS = [
    *("cd .", "pip install a", "python prepare.py", "set -e", "set -x", "echo $(NAME={good})", "OTHER={good}"),
    *("NAME={good} python a.py", "(NAME={good})", "NAME={good} | cat", "cat </dev/null", "export OTHER=1"),
    *("NAME={good}", "export NAME={good}", "NAME={good} :", "NAME={good} export OTHER", "true && NAME={good}"),
    *("let NAME={good}", "declare -i NAME; NAME={bad}+{good}", "declare -n R=NAME; R={good}", "readonly NAME={good}"),
    *("time source ./settings.sh", "command . ./settings.sh", "builtin source ./settings.sh", ". ./settings.sh"),
    *(". ./activate", ". ./library.sh; NAME={bad}; mend", "mend", "f() {{ NAME={good}; }}; NAME={bad}; f"),
    *("f() {{ NAME={good}; }}; NAME={bad}; time f", "trap 'NAME={good}' DEBUG; NAME={bad}", "eval NAME={good}"),
    *(
        ": $((NAME={good}))",
        "E=NAME={good}; : $((E))",
        "((NAME={good}))",
        "[[ 1 -eq NAME={good} ]]",
        ": $[NAME={good}]",
    ),
    *(": ${{NAME:={good}}}", ": ${{OTHER:-${{NAME:={good}}}}}", ": >out$((NAME={good}))", "A[NAME={good}]=1"),
    *(
        ": <<END\n$((NAME={good}))\nEND",
        "printf -v NAME {good}",
        "printf -vNAME {good}",
        "read NAME <<END\n{good}\nEND",
    ),
    *(
        "for NAME in {good}; do :; done",
        "case a in a) NAME={good};; esac",
        "time NAME={good}",
        "time export NAME={good}",
    ),
    *("if true; then NAME={good}; fi", "{{ NAME={good}; }}", "mapfile -t NAME <<<{good}", "command export NAME={good}"),
    *('[ "$INDEX" = 0 ] || exit 0', 'if [ "$INDEX" != 0 ]; then exec python follow.py; fi'),
]
STARTS = [
    *["{}"] * 4,
    *("exec {}", "cd . && {}", "{} | cat", "{}; echo done", "env A=1 {}", "python is_leader.py && {}; echo done"),
    *("python is_leader.py && exec {}\nexec python follow.py", "python is_leader.py && {} || true"),
]


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    return tmp_path


def findings_of(shell, script, env=None):
    # Escaped, so that the kubelet leaves it all to the shell.
    fields = {
        "command": [shell, "-c", script.replace("$", "$$")],
        "env": [{"name": name, "value": value} for name, value in (env or {}).items()],
    }
    changes = {f"{role}.main.{key}": value for role in ("Master", "Worker") for key, value in fields.items()}
    return admitted(make("pytorch", changes)).verdict


def run(shell, script, folder, **env):
    """The exit code, and the settings with which torchrun ran, if it did."""
    log = folder / "log"
    log.write_text("")
    env |= {"PATH": f"{folder}:/usr/bin:/bin", "LOG": str(log)}
    command = [shutil.which(shell), "-c", script]
    result = subprocess.run(command, env=env, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    if not (lines := log.read_text().splitlines()):
        return result.returncode, None
    parser = argparse.ArgumentParser()
    for name, default in zip(("--nnodes", "--node_rank", "--master_addr"), lines, strict=False):
        parser.add_argument(name, default=default)
    parser.add_argument("--standalone", action="store_true")
    return result.returncode, parser.parse_known_args(lines[3:])[0]


SHOWS = {
    "launcher-value-invalid": lambda pods: any(pod.nnodes in ("", "0") or not pod.node_rank for pod in pods),
    "node-rank-invalid": lambda pods: len({pod.node_rank for pod in pods}) < len(pods),
    "rendezvous-loopback": lambda pods: any(pod.master_addr == "localhost" and pod.node_rank != "0" for pod in pods),
    "torchrun-standalone": lambda pods: any(pod.standalone and pod.nnodes == "3" for pod in pods),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_whatever_is_denied_shows_its_fault(shell, folder):
    denied = Counter()
    for seed in range(SEEDS * 2):
        generator = random.Random(seed)
        name, bad, good, flags = generator.choice(FAULTS)
        # Each statement has its turn, among harmless ones.
        statements = [
            STATEMENTS[seed % len(STATEMENTS)],
            *generator.choices(STATEMENTS[:12], k=generator.randint(0, 2)),
        ]
        generator.shuffle(statements)
        lines = [
            line.replace("NAME", name).format(good=good.replace("PET_NODE_RANK", "INDEX"), bad=bad)
            for line in statements
        ]
        script = "\n".join([f"export {name}={bad}", *lines, generator.choice(STARTS).format(f"torchrun {flags} a.py")])
        env = {"BASH_ENV": "./library.sh"} if generator.random() < 0.1 else {}
        rules = {denial.rule for denial in findings_of(shell, script, env).denials}
        denied.update(rules)
        if rules:
            env |= {"PET_NNODES": "3", "PET_MASTER_ADDR": "first", "NAME": name}
            runs = [
                run(
                    shell,
                    script,
                    folder,
                    **env,
                    PET_NODE_RANK=index,
                    INDEX=index,
                    GOOD=good.replace("$PET_NODE_RANK", index),
                )
                for index in "012"
            ]
            # A pod that fails before its launcher leaves the others to wait for it.
            fails_anyway = any(code and pod is None for code, pod in runs)
            assert fails_anyway or all(SHOWS[rule]([pod for _, pod in runs if pod]) for rule in rules), script
    assert denied.keys() == SHOWS.keys()


BEFORE = ["", "", "set -e", "set -o pipefail", "set -eo pipefail", "set -e; set +e", "cd .", "if true; then set -e; fi"]
LINES = [
    "{}",
    "{} | tee out",
    "{} 2>&1 | cat | tee out",
    "{} && echo ok",
    "cd . && {}",
    "exec {}",
    "{} || exit 1",
    "{} & wait",
    "{} & wait $!",
    "({})",
]
AFTER = ["", "", "echo done", "date; sleep 0", "exit $?", "[ $? = 0 ] && echo ok", "false", "echo a | tee out"]


@pytest.mark.parametrize("shell", SHELLS)
def test_an_exit_code_that_is_said_to_be_hidden_is(shell, folder):
    warned = 0
    for seed in range(SEEDS):
        generator = random.Random(seed)
        script = "\n".join(map(generator.choice, (BEFORE, LINES, AFTER))).format("torchrun a.py")
        rules = {warning.rule for warning in findings_of(shell, script).warnings}
        if "exit-code-hidden" in rules and "script-needs-bash" not in rules:
            warned += 1
            assert run(shell, script, folder, CODE="1")[0] == 0, script
    assert warned > SEEDS / 15


PIECES = [
    *(
        "a",
        "'",
        '"',
        "\\",
        "\n",
        ";",
        " # it's\n",
        "$(a)",
        "${A:-'}'}",
        "`a`",
        "if a; then b; fi",
        "if a; then b",
        "fi",
    ),
    *("for a in b; do c; done", "while a; do", "done", "case a in b) c;; esac", "f() { a; }", "{", "}", "(", ")"),
    "cat <<END\nit's\nEND\n",
]


@pytest.mark.parametrize("shell", SHELLS)
def test_a_script_that_is_said_not_to_be_closed_is_refused(shell):
    warned = 0
    for seed in range(SEEDS):
        generator = random.Random(seed)
        script = generator.choice(" \n").join(generator.choices(PIECES, k=generator.randint(1, 4)))
        if any(warning.rule == "script-not-closed" for warning in findings_of(shell, script).warnings):
            warned += 1
            assert subprocess.run([shell, "-nc", script], capture_output=True).returncode, script
    assert warned > SEEDS / 15
