"""The suite's files against their schema, and against the rules that the command lists."""

import copy
import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parent.parent
FILES = sorted([*ROOT.glob("cases/*.json"), *ROOT.glob("large/*.json")])
SUITE = [c for p in FILES if p.parent.name == "cases" for c in json.loads(p.read_text())["cases"]]
SCHEMA = json.loads((ROOT / "case.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)

VALID = {
    "id": "one",
    "op": "from_dlpack",
    "inputs": {"tensor": {"dtype": "float32", "shape": [1], "data": [1]}},
    "expect": {"shape": [1], "values": [1]},
}


def test_the_schema_is_a_schema():
    VALIDATOR.check_schema(SCHEMA)


def test_the_schema_has_the_operations_that_the_command_lists():
    command = [os.environ["TENSORVET"], "list", "operations", "--json", "-"]
    listed = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    names = [operation["name"] for operation in listed["operations"]]
    assert SCHEMA["$defs"]["built_in"]["enum"] == names


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file_matches_the_schema(path):
    VALIDATOR.validate(json.loads(path.read_text()))


def test_the_schema_takes_a_single_case_and_a_finding():
    VALIDATOR.validate(VALID)
    VALIDATOR.validate({"format": 1, "finding": {"kind": "crash"}, "cases": [VALID]})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("format", 2),
        ("cases.0.op", "conv"),
        ("cases.0.expected", {}),
        ("cases.0.attributes", {"mode": "linear"}),
        ("cases.0.inputs.tensor.dtype", "int4"),
        ("cases.0.inputs.tensor.shape", [-1]),
        ("cases.0.inputs.tensor.lanes", 2),
        ("cases.0.inputs.tensor.fill", 0),
        ("cases.0.inputs.tensor.data", ["NaN"]),
        ("cases.0.expect.error", "any"),
        ("cases.0.expect", {"values": [1]}),
        ("cases.0.expect", {"outputs": {"grad_x": {"error": "any"}}}),
        ("cases.0.after", [{"op": "from_dlpack"}]),
    ],
)
def test_the_schema_refuses(path, value):
    document = node = {"format": 1, "cases": [copy.deepcopy(VALID)]}
    *parents, last = path.split(".")
    for key in parents:
        node = node[int(key) if key.isdigit() else key]
    node[last] = value
    assert not VALIDATOR.is_valid(document)


def test_the_suite_is_literal_but_for_its_wide_cases():
    assert len(SUITE) >= 500
    assert [case["id"] for case in SUITE if not case.get("rules")] == []
    assert {case["id"].split("/")[1] for case in SUITE if "expect" not in case} == {"widths"}


@pytest.fixture(scope="module")
def listed():
    command = [os.environ["TENSORVET"], "list", "rules", "--json", "-"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["rules"]


@pytest.fixture(scope="module")
def rules(listed):
    return {rule["id"]: rule for rule in listed if not rule["id"].endswith(".safety")}


def test_cases_cite_only_listed_rules(rules):
    assert {rule for case in SUITE for rule in case["rules"]} - set(rules) == set()


def is_control(case):
    return case["id"].rsplit("/", 1)[1].startswith("control")


def test_every_rule_has_cases_on_both_sides(rules):
    sides = {(rule, is_control(case)) for case in SUITE for rule in case["rules"]}
    assert {(rule, side) for rule in rules for side in (False, True)} - sides == set()


def test_open_rules_are_open_only_on_their_own_side(rules):
    def is_open(case):
        outputs = case["expect"].get("outputs", {"only": case["expect"]}).values()
        return "any_of" in case["expect"] or any("nan" in o.get("values", []) for o in outputs)

    # No `expect` can list a kind of capsule, a way to the same values, or where the data lies.
    unlisted = {"from_dlpack.capsule", "from_dlpack.optional", "from_dlpack.alignment"}
    unlisted |= {"to_dlpack.pointer", "to_dlpack.reuse"}
    open_rules = {name for name, rule in rules.items() if rule["basis"] == "open"}
    for name in open_rules - unlisted:
        citing = [case for case in SUITE if name in case["rules"]]
        assert all(is_open(case) for case in citing if not is_control(case)), name
        assert any(not is_open(case) for case in citing if is_control(case)), name


def test_every_rule_from_a_specification_cites_its_place(rules):
    from_texts = [rule for rule in rules.values() if rule["basis"] == "spec"]
    assert len(from_texts) > 10
    assert [rule["id"] for rule in from_texts if not rule.get("source")] == []


def test_the_manual_lists_every_rule_as_it_is(listed):
    rows = (ROOT.parent / "docs" / "rules.md").read_text().splitlines()
    for rule in listed:
        # A rule that the backward operation takes over has only the row of the forward one.
        names = rule["id"], rule["id"].replace("_backward.", ".")
        row = next(row for name in names for row in rows if row.startswith(f"| `{name}` |"))
        basis, text, source = (cell.strip() for cell in row.split("|")[2:5])
        assert (basis, source) == (rule["basis"], rule.get("source", ""))
        assert text.startswith(rule["text"])
