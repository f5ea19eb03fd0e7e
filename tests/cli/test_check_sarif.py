import json

from tests.support.checking import JOB, MISNAMED, run_check, write


def sarif(folder, *paths):
    log = json.loads(run_check(folder, *paths, "--output", "sarif").stdout)
    assert log["version"] == "2.1.0"
    return log["runs"][0]


def place(result):
    location = result["locations"][0]["physicalLocation"]
    return location["artifactLocation"]["uri"], location["region"]["startLine"]


def test_results_are_placed_from_the_top_of_the_repository_and_have_help(tmp_path):
    files = {"jobs/a b.yaml": MISNAMED, "jobs/c.yaml": JOB + "[", "jobs/d.yaml": "{% if a %}\n" + JOB, ".git/HEAD": ""}
    write(tmp_path, files)
    run = sarif(tmp_path / "jobs", tmp_path / "jobs")
    denied, unchecked = run["results"]
    assert (denied["level"], place(denied), place(unchecked)[0]) == ("error", ("jobs/a%20b.yaml", 12), "jobs/c.yaml")
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert (rule["id"], "Fix: " in rule["help"]["text"]) == (result["ruleId"], True)
    (skipped,) = run["invocations"][0]["toolExecutionNotifications"]
    assert place(skipped) == ("jobs/d.yaml", 1)


def test_a_fingerprint_outlives_lines_above_it_and_is_unique(tmp_path):
    def fingerprints(text):
        write(tmp_path, {"job.yaml": text})
        return [result["partialFingerprints"]["trainguard/v1"] for result in sarif(tmp_path, ".")["results"]]

    first, second = fingerprints(f"{MISNAMED}---\n{MISNAMED}")
    assert [first] == fingerprints("\n\n" + MISNAMED) != [second]


def test_a_fix_applies_to_the_file_as_it_is_saved(tmp_path):
    faulty = MISNAMED.replace("        spec:\n", "        spec:\n          hostNetwork: true\n").replace("\n", "\r\n")
    write(tmp_path, {"job.yaml": faulty + "    Master: {template: {spec: {containers: [{name: pytorch, image: a}]}}}"})
    text, results = (tmp_path / "job.yaml").read_bytes().decode(), sarif(tmp_path, ".", "--unsafe-fixes")["results"]
    assert ["fixes" in result for result in sarif(tmp_path, ".")["results"]] == [False, True]
    changes = [r for result in results for r in result["fixes"][0]["artifactChanges"][0]["replacements"]]
    assert len(changes) == 2
    for change in sorted(changes, key=lambda change: -change["deletedRegion"]["startLine"]):
        region, lines = change["deletedRegion"], text.splitlines(keepends=True)
        start, end = (
            len("".join(lines[: region[f"{e}Line"] - 1])) + region[f"{e}Column"] - 1 for e in ("start", "end")
        )
        text = text[:start] + change["insertedContent"]["text"] + text[end:]
    run_check(tmp_path, "--fix", "--unsafe-fixes", ".")
    assert text == (tmp_path / "job.yaml").read_bytes().decode()
