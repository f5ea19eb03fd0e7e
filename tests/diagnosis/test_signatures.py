import pytest
import yaml

from harness.evidence import Scene
from harness.paths import DATA
from tests.support.diagnosing import answer_to, told, verdict
from trainguard.diagnosis.logs import ending
from trainguard.diagnosis.signatures import BLOCKS, DISRUPTIONS, EXITS, LINES, Tier
from trainguard.rules import RULES

EXAMPLES = yaml.safe_load((DATA / "signatures.yaml").read_text())
SIGNATURES = DISRUPTIONS + BLOCKS + EXITS + LINES
POD = "demo-worker-0"


def examples_of(signatures):
    return [pytest.param(entry, text, id=entry.id) for entry in signatures for text in EXAMPLES[entry.id]]


def test_every_signature_has_examples_and_names_only_rules():
    assert list(EXAMPLES) == [signature.id for signature in SIGNATURES]
    assert {rule for signature in SIGNATURES for rule in signature.rules} <= RULES.keys()


@pytest.mark.parametrize(("signature", "text"), examples_of(DISRUPTIONS + BLOCKS + EXITS))
def test_a_reason(signature, text):
    scene, (reason, _, message) = Scene(), text.partition(": ")
    if signature in DISRUPTIONS:
        scene.end(POD, 137).pods[POD]["status"] |= {"reason": reason, "message": message}
    elif signature in BLOCKS:
        scene.pend(POD, reason, message)
    elif reason == "Killing":
        scene.end(POD, 137).event(POD, reason, message)
    else:
        scene.end(POD, 128, reason=reason)
        scene.pods[POD]["status"]["containerStatuses"][0]["state"]["terminated"]["message"] = message
    answer = answer_to(scene.documents())
    assert verdict(answer) == ("waiting" if signature in BLOCKS else "failing", POD)
    assert signature.what in told(answer)
    assert message in told(answer)


@pytest.mark.parametrize(("signature", "text"), examples_of(LINES))
def test_a_line(signature, text):
    answer = answer_to(Scene().end(POD, 1, f"step 1\nstep 2\n{text}").documents())
    assert ending(text).signature == signature
    assert text.splitlines()[-1] in told(answer)
    if signature.tier < Tier.LOST:
        assert verdict(answer) == ("failing", POD)
    else:
        assert verdict(answer) == ("failing", "demo-worker-1" if "?P<peer>" in signature.pattern else None)


@pytest.mark.parametrize(("signature", "text"), examples_of(LINES))
def test_a_line_that_the_program_outlived_is_no_cause(signature, text):
    assert answer_to(Scene().log(POD, text).documents())["causes"] == []
    answer = answer_to(Scene().end(POD, 1, f"{text}\nstep 1\nstep 2\n").documents())
    assert f"{POD} exited with code 1." in told(answer)
