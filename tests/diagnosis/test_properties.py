"""What changes no fact changes no answer, and the answer follows a fault that moves."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.evidence import RUNS, SAMPLES, documents_of, headers_of, scene_of
from tests.support.diagnosing import answer_to, verdict

CASES = {path.stem: documents_of(path) for path in SAMPLES} | {path.stem: scene_of(path).documents() for path in RUNS}
ANSWERS = {name: answer_to(documents) for name, documents in CASES.items()}
HARMLESS = [
    "INFO loaded 12 shards, 0 errors",
    "WARNING: retrying after a timeout, as the out of memory guard asks",
    "error_rate=0.031 killed_neurons=4",
    "[W310 11:57:42.17 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3",
    "demo-worker-0:7:7 [0] NCCL INFO NET/Plugin: Could not find: libnccl-net.so",
    "\x1b[32mepoch done\x1b[0m",
    " 10%|#  | 1/10\r 20%|## | 2/10",
    "",
]
OUTLIVED = 'Traceback (most recent call last):\n  File "a.py", line 1\nOSError: CUDA out of memory\ntry 1\ntry 2'
cases = st.sampled_from(sorted(CASES))


def rewritten(value, pattern, replace):
    return json.loads(re.sub(pattern, replace, json.dumps(value)))


def swapped(value, *pairs):
    others = {one: other for pair in pairs for one, other in (pair, reversed(pair))}
    return rewritten(value, f"(?:{'|'.join(map(re.escape, others))})(?![0-9])", lambda found: others[found[0]])


@given(cases, st.randoms())
def test_the_order_of_objects_changes_nothing(name, random):
    job, *objects, closing = CASES[name]
    logs = dict(random.sample(list(closing["logs"].items()), len(closing["logs"])))
    assert answer_to([job, *random.sample(objects, len(objects)), closing | {"logs": logs}]) == ANSWERS[name]


@given(
    cases,
    st.sampled_from(["a", "oom-error", "run-0", "llama-7b-2", "worker-0-master"]),
    st.text("bcdf245", min_size=5, max_size=5),
)
def test_new_names_change_only_the_names(name, job, suffix):
    def renamed(value):
        value = rewritten(
            value, r"(demo-(?:node-0-\d|launcher)-)([a-z0-9]{5})\b", lambda m: m[1] + m[2][:2] + suffix[2:]
        )
        return rewritten(value, r"(?:\b|(?<=\\n))demo(?![a-z])", job)

    assert verdict(answer_to(renamed(CASES[name]))) == verdict(renamed(ANSWERS[name]))


@given(cases, st.randoms())
def test_harmless_lines_change_nothing(name, random):
    def noisy(log):
        lines = log.splitlines()
        for line in random.sample(HARMLESS, 3):
            lines.insert(random.randint(0, len(lines)), line)
        return "\n".join([OUTLIVED, *lines] if random.random() < 0.5 else lines)

    *objects, closing = CASES[name]
    logs = {key: {which: noisy(text) for which, text in log.items()} for key, log in closing["logs"].items()}
    answer = answer_to([*objects, closing | {"logs": logs}])
    assert verdict(answer) == verdict(ANSWERS[name])
    assert [cause["message"] for cause in answer["causes"]] == [cause["message"] for cause in ANSWERS[name]["causes"]]


@settings(max_examples=150)
@given(
    st.sampled_from([path for path in RUNS if re.match(r"torchrun-(?!absent)", path.stem)]),
    st.integers(2, 12),
    st.data(),
)
def test_the_answer_follows_the_fault_to_any_rank_whichever_ends_first(path, workers, data):
    scene, culprit = scene_of(path, workers), headers_of(path)["culprit"]
    echo = next(log["current"] for key, log in scene.logs.items() if not key.startswith(culprit))
    for host in scene.pods:
        if host != culprit:
            scene.end(
                host, 1, scene.logs.get(f"{host}/pytorch", {}).get("current", echo), data.draw(st.integers(90, 130))
            )
    target = data.draw(st.sampled_from(list(scene.pods)))
    job, *rest = scene.documents()
    assert verdict(answer_to([job, *swapped(rest, (culprit, target))])) == ("failing", target)
