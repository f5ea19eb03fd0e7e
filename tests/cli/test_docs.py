"""What is generated, or shown as real output, must be current. `make docs` writes the generated files."""

import re

import pytest

from harness.paths import DATA, ROOT, TRAINGUARD
from harness.processes import run, trainguard
from tests.support import rule_pages
from tests.support.docs import PAGES, headings, transcripts
from trainguard.catalogue import catalogue

# The demo's test checks those of kubectl.
TRANSCRIPTS = [pytest.param(*shown, id=shown[0][:80]) for shown in transcripts() if not shown[0].startswith("kubectl")]


def test_the_rules_page():
    assert rule_pages.FILE.read_text() == rule_pages.rule_examples()
    assert (ROOT / "docs" / "rules.md").read_text() == trainguard("rules", "--markdown").stdout


@pytest.mark.parametrize("manifest", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_ready_reviews(manifest):
    assert manifest.with_suffix(".review.json").read_text() == trainguard("review", manifest).stdout


@pytest.mark.parametrize(("command", "output"), TRANSCRIPTS)
def test_shown_output_is_real(server, command, output):
    command = command.replace("certs/ca.crt", f"{server.log.parent}/ca.crt").replace(":8443", f":{server.port}")
    result = run("bash", "-c", re.sub(r"^trainguard", TRAINGUARD, command), cwd=ROOT)
    assert result.stdout.strip() == output.strip(), result.stderr


def test_links_exist():
    for page in PAGES:
        for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not heading or heading in headings(target), f"{page.name} links to {name}#{heading}"


def test_the_rules_that_the_manual_names_exist():
    named = {name for page in PAGES for name in re.findall(r"[` ]\[([a-z]+(?:-[a-z]+)+)\]$", page.read_text(), re.M)}
    changelog = (ROOT / "CHANGELOG.md").read_text().partition("### New rules")[2].partition("\n#")[0]
    named |= set(re.findall(r"`([a-z]+(?:-[a-z]+)+)`", changelog))
    assert len(named) > 10
    assert named <= catalogue().keys()


def test_one_rule_is_explained_and_a_misspelt_one_suggested():
    assert "Fix: Rename the container" in trainguard("rules", "required-container").stdout
    assert len(trainguard("rules").stdout.splitlines()) == len(catalogue()) + 1
    assert 'did you mean "required-container"?' in trainguard("rules", "required-containers").stderr


def test_a_rules_entry_shows_what_fires_it_and_the_fix():
    shown = trainguard("rules", "pull-policy-unknown").stdout
    assert shown.index("has a fix") < shown.index("imagePullPolicy: always") < shown.index("imagePullPolicy: Always")


@pytest.mark.parametrize("arguments", [["rules"], ["rules", "two-chiefs"], ["rules", "--markdown"]])
def test_rules_are_listed_without_docstrings(arguments):
    result = trainguard(*arguments, PYTHONOPTIMIZE="2")
    assert (result.returncode, "two-chiefs" in result.stdout) == (0, True), result.stderr


def test_a_config_is_read_without_docstrings():
    options = ["--config", DATA / "released" / "config.yaml"]
    result = trainguard("check", ROOT / "examples" / "node-container.yaml", *options, PYTHONOPTIMIZE="2")
    assert (result.returncode, "would be denied" in result.stdout) == (0, True), result.stderr
