"""A bad case file is refused with its name, the case, the key and the cause."""

import copy
import json
import math
from pathlib import Path

import pytest
from samples import sample_case

GOOD = {
    **sample_case("edge", (1, 1, 1, 2), (1, 1, 1, 2)),
    "attributes": {"align_corners": 1, "padding_mode": "border"},
    "expect": {"shape": [1, 1, 1, 1], "values": [2]},
}
TEXT = json.dumps({"format": 1, "cases": [GOOD]}, indent=1)
ABSENT = object()
TOO_WIDE = {"dtype": "float64", "shape": [1], "random": {"seed": 1, "low": -1e308, "high": 1e308}}


def changed(path, value):
    case = copy.deepcopy(GOOD)
    *parents, key = path.split(".")
    node = case
    for parent in parents:
        node = node[parent]
    if value is ABSENT:
        del node[key]
    else:
        node[key] = value
    return case


def assert_refused(run, *words):
    assert (run.status, run.out, run.results) == (2, "", None)
    for part in words:
        assert part in run.err


def filled(shape, **keys):
    return {"dtype": "float32", "shape": shape, "fill": 0, **keys}


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("op", "resize", 'op is "resize", but must be one of'),
        ("op", ABSENT, 'lacks the key "op"'),
        ("expected", {}, 'unknown key "expected"'),
        ("rules", "grid_sample.output", "rules is"),
        ("attributes.padding", "zeros", 'attributes has the unknown key "padding"'),
        ("attributes.mode", 1, "attributes.mode is 1, but must be a string"),
        ("attributes.align_corners", "1", "attributes.align_corners is"),
        ("attributes.opset", "22", 'attributes.opset is "22", but must be an integer'),
        pytest.param("op", "x" * 10**6, 'xxx...", but must be one of', id="long-op"),
        ("inputs.grid", ABSENT, 'inputs lacks the key "grid"'),
        ("inputs.x.stride", [1], 'inputs.x has the unknown key "stride"'),
        ("inputs.x.dtype", "float33", 'inputs.x.dtype is "float33"'),
        ("inputs.x.shape", "1,2", "inputs.x.shape is"),
        ("inputs.x.shape", [1, 1, 1, 2.5], "inputs.x.shape[3] is 2.5"),
        ("inputs.x.shape", [1, 1, -1, 2], "inputs.x.shape[2] is -1"),
        ("inputs.x.shape", [1] * 33, "inputs.x.shape has 33 axes, past the limit of 32"),
        ("inputs.x.shape", [1, 2**63], "shape[1] is 9223372036854775808, but must be a 64-bit"),
        ("inputs.x", filled([1], dtype="int64", fill=-(2**63) - 1), "which int64 cannot hold"),
        ("inputs.x", filled([1], dtype="int64", fill=2.0**60), "digits alone"),
        ("inputs.x", TOO_WIDE, "inputs.x.random has a range too wide"),
        ("inputs.x.data", [1], "inputs.x.data has 1 values, but shape (1, 1, 1, 2) needs 2"),
        ("inputs.x.data", [1, 2, 3], "inputs.x.data has 3 values"),
        ("inputs.x.data", [1, None], "inputs.x.data[1] is null"),
        ("inputs.x.data", ABSENT, 'inputs.x needs "data"'),
        ("inputs.x.fill", 0, "inputs.x has more than one of"),
        ("inputs.x.strides", [1], "inputs.x.strides has 1 entries"),
        ("inputs.x.strides", [1, 1, 1, 2], "inputs.x.data has 2 values"),
        ("inputs.x.strides", [1, 1, 1, -1], "inputs.x addresses element -1, before its data"),
        ("inputs.x.byte_offset", 4, "at byte_offset 4 needs 3"),
        ("inputs.x.byte_offset", 2, "inputs.x.byte_offset is 2, which is not a multiple"),
        ("inputs.x", filled([1], dtype="uint8", fill=256), "inputs.x.fill is 256"),
        ("inputs.x", filled([1, 1, 2**40, 2**40]), "inputs.x.shape has more than the limit"),
        ("inputs.x", filled([1, 1, 1, 2], strides=[1, 1, 1, 2**62]), "inputs.x spans more than"),
        ("expect.values", [1, 2], "expect.values has 2 values"),
        ("expect.atol", -1, "expect.atol must not be negative"),
        ("expect", {"error": "oops"}, 'expect.error is "oops"'),
        ("expect", {"any_of": []}, "expect.any_of is empty"),
        ("expect", {"result": True}, 'expect has the unknown key "result"'),
    ],
)
def test_bad_case(tensorvet, path, value, words):
    run = tensorvet.check(cases=[changed(path, value)], impl="cpu")
    assert_refused(run, 'cases.json: case "edge": ', words)


BAD_FILES = {
    "empty": ("", "the file is empty"),
    "utf-16": (TEXT.encode("utf-16"), "save it as UTF-8"),
    "latin-1": (TEXT.replace("edge", "édge").encode("latin-1"), "ill-formed UTF-8"),
    "text-after-nul": (TEXT + "\0{}", "is a NUL"),
    "bare-nan": (json.dumps(changed("inputs.x.data", [1, math.nan])), 'write "nan"'),
    "bare-infinity": (json.dumps(changed("inputs.x.data", [1, -math.inf])), 'write "nan"'),
    "last-comma": ('{"format": 1, "cases": [],\n}', "no comma after the last item"),
    "cut-short": (TEXT[:-20], "line "),
    "trailing-text": (TEXT + "]", "line "),
    "array": ("[]", "must be an object"),
    "no-format": ('{"cases": []}', 'lacks the key "format"'),
    "newer-format": ('{"format": 2, "novel": 1}', "use a newer tensorvet"),
    "unknown-key": ('{"format": 1, "case": []}', 'unknown key "case"'),
    "repeated-key": (TEXT.replace('"op"', '"id": "again", "op"'), "cases[0].id appears twice"),
    "no-id": (TEXT.replace('"id": "edge",', ""), 'cases[0] lacks the key "id"'),
    "repeated-id": (json.dumps({"format": 1, "cases": [GOOD, GOOD]}), '"edge": id is a duplicate'),
    "deep": ("[" * 10**6, "limit of 32 levels"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_file(tensorvet, name):
    text, words = BAD_FILES[name]
    Path("bad.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert_refused(tensorvet.run("check", "bad.json"), "bad.json: ", words)


def test_file_past_the_size_limit(tensorvet):
    with open("huge.json", "wb") as file:
        file.truncate(1 << 36)
    assert_refused(tensorvet.run("check", "huge.json"), "huge.json: ", "limit of 64 MiB")


def test_array_past_the_length_limit(tensorvet):
    Path("long.json").write_text('{"cases": [' + "0," * 2**24 + "0]}")
    assert_refused(tensorvet.run("check", "long.json"), "cases[16777216] is past the limit")


def test_id_repeated_in_another_file(tensorvet):
    run = tensorvet.run(
        "check", tensorvet.write([GOOD], "a.json"), tensorvet.write([GOOD], "b.json")
    )
    assert_refused(run, 'b.json: case "edge": id is a duplicate', "a.json")


def test_nothing_to_run_is_not_a_pass(tensorvet):
    Path("folder").mkdir()
    assert_refused(tensorvet.run("check", "folder"), "folder: ")
    assert_refused(tensorvet.run("check", "absent.json"), "absent.json: ", "No such file")
    assert_refused(tensorvet.check(cases=[]), "no cases")
    assert_refused(tensorvet.check("--case", "absent"), "no case matches")


SPELLINGS = {
    "plain": TEXT,
    "byte-order-mark": "\ufeff" + TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "comments": "// première ligne\n" + TEXT.replace('"op"', '/* why */ "op"'),
    "whole-floats": TEXT.replace(" 1,", " 1.0,"),
    "single-case": json.dumps(GOOD),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_ordinary_spelling_in_an_ordinary_folder(tensorvet, name):
    path = Path("mes cas d'été", "déjà vu.json")
    path.parent.mkdir()
    path.write_bytes(SPELLINGS[name].encode())
    assert tensorvet.run("check", path).counts == {"passed": 1}
    assert tensorvet.run("check", path.parent).counts == {"passed": 1}


def test_wrong_literal_fails_and_the_oracle_says_whose_fault_it_is(tensorvet):
    run = tensorvet.check(cases=[changed("expect.values", [2.001])], impl="cpu")
    assert (run.status, run.finding["kind"]) == (1, "wrong_result")
    assert run.implementation["oracle_disagreements"] == ["edge"]
