"""`why -f` and `--save`: bad files, hostile text and secrets."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.evidence import SAMPLES, Scene, documents_of
from harness.examples import replaced
from harness.paths import DATA, ROOT
from tests.support.diagnosing import answer_of, run_why, told, verdict

SAMPLE = DATA / "evidence" / "shm-dataloader.yaml"
POD = "demo-worker-0"


def as_input(documents):
    return "\n".join(map(json.dumps, documents))


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "saved.yaml"
    run_why("-f", SAMPLE, "--save", path)
    return path


@pytest.mark.parametrize("path", SAMPLES[::3], ids=lambda path: path.stem)
def test_a_saved_file_gives_the_same_answer(path, tmp_path):
    assert answer_of("-f", path, "--save", tmp_path / "saved.yaml") == answer_of("-f", tmp_path / "saved.yaml")


def test_a_saved_file_is_its_owners_alone_even_where_one_was(saved):
    saved.chmod(0o644)
    assert "masking can miss" in run_why("-f", SAMPLE, "--save", saved).stderr
    assert (saved.stat().st_mode & 0o777, list(saved.parent.iterdir())) == (0o600, [saved])


def test_a_file_that_cannot_be_written_still_leaves_the_answer(tmp_path):
    result = run_why("-f", SAMPLE, "--save", tmp_path / "absent" / "saved.yaml")
    assert (result.exit_code, "cannot be written" in result.stderr, "/dev/shm" in result.stdout) == (2, True, True)


def test_a_saved_file_that_is_cut_anywhere_is_refused(saved):
    whole = saved.read_bytes().rstrip()
    for length in [*range(0, len(whole), 211), *range(len(whole) - 30, len(whole))]:
        result = run_why("-f", "-", stdin=whole[:length])
        assert (result.exit_code, result.stdout) == (2, "")
        assert "is cut short, or is no evidence" in result.stderr


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ((ROOT / "examples" / "zero-replicas.yaml").read_text(), "does not end with a document of the kind Evidence"),
        ("- a\n- b\n", "something other than objects"),
        ("Traceback: (most recent: call last)\n", "is no evidence"),
        (b"\x1f\x8b\x08\x00", "is no evidence"),
        (as_input(Scene().documents()[1:]), "does not begin with a training job"),
        (as_input(replaced(Scene().documents(), [1, "status"], [])), "its Pod is malformed"),
        (as_input(replaced(Scene().documents(), [-1, "time"], "noon")), "its Evidence is malformed"),
    ],
    ids=range(7),
)
def test_what_is_no_evidence(content, says):
    result = run_why("-f", "-", stdin=content)
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert says in result.stderr


@pytest.mark.parametrize(
    ("arguments", "says"), [([], "give a job's name"), (["-f", "absent"], "absent: cannot be read")]
)
def test_usage(arguments, says):
    result = run_why(*arguments)
    assert (result.exit_code, result.stderr.startswith(f"error: {says}")) == (2, True)


def paths_in(value, path=()):
    yield path
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from paths_in(child, (*path, key))


ODD = [None, "", "x", -1, 10**12, True, [], {}, [None], {"a": None}, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]
FIELDS = [(documents, list(paths_in(documents))[1:]) for documents in map(documents_of, SAMPLES)]


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_any_value_in_any_field_gets_an_answer_or_an_error(random):
    documents, paths = random.choice(FIELDS)
    result = run_why("-f", "-", stdin=as_input(replaced(documents, random.choice(paths), random.choice(ODD))))
    assert result.stderr.startswith("error: ") if result.exit_code == 2 else result.stdout


@pytest.mark.parametrize(
    "text", ["\x1b]0;title\x07\x1b[2J", "\x9b31m\x08\x7f", "\u202egnirts\u2028", "{0} %s \\n", "a" * 9000], ids=range(5)
)
def test_text_stays_text(text, tmp_path):
    scene = Scene().end(POD, 1, f"ValueError: {text} end").pend("demo-worker-1", "ErrImagePull", f"{text}\nCause: x")
    result = run_why("-f", "-", "--save", tmp_path / "saved.yaml", stdin=as_input(scene.documents()))
    assert all(line.isprintable() and len(line) < 500 for line in result.stdout.split("\n"))
    assert (result.stdout.count("\nCause:"), "ValueError" in result.stdout) == (1, True)
    assert run_why("-f", tmp_path / "saved.yaml").stdout == result.stdout


@pytest.mark.parametrize(
    "text", ["no", "1e3", "0o17", "null", "2026-03-10", " a\n\tb \n\n", "---\n...\n", "a: b #c", "é\x85\ufeff"]
)
def test_any_log_is_saved_as_it_is(text, tmp_path):
    run_why("-f", "-", "--save", tmp_path / "a.yaml", stdin=as_input(Scene().log(POD, text).documents()))
    assert run_why("-f", tmp_path / "a.yaml", "--save", tmp_path / "b.yaml").exit_code == 0
    assert documents_of(tmp_path / "b.yaml")[-1]["logs"] == {f"{POD}/pytorch": {"current": text}}


def test_secrets_are_masked_in_the_answer_and_the_file(tmp_path):
    secrets = {
        "env": "plum-river-7",
        "flag": "oak-lantern-3",
        "url": "fig9pass",
        "signature": "c2lnbmVk123",
        "bearer": "b3ar3r0pal",
        "key": "hf_" + "a1" * 17,
        "applied": "only-in-the-annotation",
    }
    changes = {
        "metadata.annotations": {"kubectl.kubernetes.io/last-applied-configuration": secrets["applied"]},
        "Worker.main.env": [{"name": "WANDB_API_KEY", "value": secrets["env"]}, {"name": "LR", "value": "0.00031"}],
        "Worker.main.args": ["--hub-token", secrets["flag"]],
    }
    line = (
        "OSError: {env} {flag} https://me:{url}@a.example/b?X-Amz-Signature={signature} Bearer {bearer} {key} 0.00031"
    )
    scene = Scene(changes=changes).end(POD, 1, line.format(**secrets)).event(POD, "Failed", line.format(**secrets))
    (tmp_path / "raw.yaml").write_text(yaml.safe_dump_all(scene.documents()))
    answer = answer_of("-f", tmp_path / "raw.yaml", "--save", tmp_path / "saved.yaml")
    shown = json.dumps(answer) + (tmp_path / "saved.yaml").read_text()
    assert [kind for kind, secret in secrets.items() if secret in shown] == []
    assert (verdict(answer), "0.00031" in told(answer)) == (("failing", POD), True)


def test_a_secret_that_is_a_common_word_does_not_change_the_answer():
    env = [{"name": "DB_PASSWORD", "value": "pytorch"}, {"name": "API_TOKEN", "value": "worker"}]
    scene = Scene(changes={"Worker.main.env": env}).end(POD, 1, "KeyError: 'label'")
    answer = json.loads(run_why("-f", "-", "-o", "json", stdin=as_input(scene.documents())).stdout)
    assert (verdict(answer), "KeyError" in told(answer)) == (("failing", POD), True)
