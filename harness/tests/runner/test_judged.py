"""A green run has judged what it was asked to."""

import hashlib
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command import plugin
from samples import IMPORTS, UNEQUAL_RANKS, import_case, sample_case

#: A right sampler of rows, with nearest. `flip` picks the other reading of a reflected tie.
ROWS = """
import numpy as np

LIMITS = {"rank": 3, "layout": "nchw", "valid": "yes", "mode": "nearest"}
LIMITS.update(padding_mode="reflection", dtype="float32", grid_dtype="float32")
SUPPORTS = {"grid_sample": LIMITS}
flip = False

def declines(x):
    return False

def grid_sample(x, grid, align_corners=0, **_):
    if declines(x):
        raise NotImplementedError("not this one")
    width = x.shape[2]
    if width == 0:
        raise ValueError("x is empty")
    g = grid.numpy().astype(float).swapaxes(1, 2)
    length = width - 1 if align_corners else width
    edge = 0 if align_corners else -0.5
    at = np.nan_to_num(edge + (g + 1) * length / 2, posinf=0, neginf=0)
    at = at if flip else np.rint(at)
    if length:
        at = edge + length - np.abs((at - edge) % (2 * length) - length)
    return np.take_along_axis(x.numpy(), np.rint(at).clip(0, width - 1).astype(int), 2)
"""
FUZZ = ["fuzz", "--seed", 1, "--cases", 600]
VERBS = pytest.mark.parametrize("verb", [["check"], FUZZ], ids=["check", "fuzz"])


def rows(tensorvet, *lines, name="rows.py"):
    return tensorvet.flags(plugin("\n".join([ROWS, *lines]), name))


@VERBS
def test_a_declared_operation_needs_a_judged_case(tensorvet, verb):
    flags = rows(tensorvet, "SUPPORTS['from_dlpack'] = {}", "def from_dlpak(tensor): pass")
    run = tensorvet.run(*verb, *flags, "--junit", "r.xml")
    assert (run.status, run.findings) == (2, [])
    for report in (run.err, Path("r.xml").read_text()):
        assert "no case was judged for from_dlpack, which it declares" in report
    assert tensorvet.run(*verb, *flags, "--op", "grid_sample").status == 0


@VERBS
def test_a_named_operation_needs_a_judged_case(tensorvet, verb):
    run = tensorvet.run(*verb, *rows(tensorvet), "--op", "grid_sample", "--op", "to_dlpack")
    assert (run.status, "--op to_dlpack" in run.err) == (2, True)


def test_picked_cases_need_not_reach_each_declared_operation(tensorvet):
    flags = rows(
        tensorvet, "SUPPORTS['from_dlpack'] = {'rank': [1, 2]}", "from_dlpack = np.from_dlpack"
    )
    outside = sample_case("outside", (1, 1, 2, 2), (1, 1, 1, 2))
    cases = tensorvet.write([*IMPORTS, outside])
    assert tensorvet.run("replay", cases, *flags).status == 0
    assert tensorvet.run("check", cases, "--case", "before", *flags).status == 0
    ops = ["--op", "grid_sample", "--op", "from_dlpack"]
    assert tensorvet.run("check", cases, "--case", "before", *ops, *flags).status == 2
    assert tensorvet.run("fuzz", "--cases", 1, "--seed", 1, "--impl", tensorvet.mutants).status == 0


@pytest.mark.parametrize(
    ("verb", "flag", "first", "second"),
    [
        (["check"], "--case", "grid_sample/*", "grid_sampel/*"),
        (["check"], "--case", "grid_sample/*", "to_dlpack/*"),
        (["check"], "--rule", "grid_sample.position", "grid_sample.postion"),
        (["check"], "--rule", "grid_sample.position", "grid_sample.cubic"),
        (FUZZ, "--rule", "grid_sample.position", "grid_sample.cubic"),
    ],
)
def test_each_filter_needs_a_judged_case(tensorvet, verb, flag, first, second):
    line = [*verb, "--impl", tensorvet.narrow, flag, first]
    assert tensorvet.run(*line).status == 0
    run = tensorvet.run(*line, flag, second)
    assert (run.status, f"{flag} {second}" in run.err) == (2, True)


def test_a_misspelt_operation_in_a_declaration_is_an_error(tensorvet):
    run = tensorvet.run("check", *rows(tensorvet, "SUPPORTS['to_dlpak'] = {}"))
    assert (run.status, '"to_dlpak": there is no such operation' in run.err) == (2, True)


@VERBS
def test_unsupported_inside_the_declaration_is_a_finding_that_replays(tensorvet, verb):
    flags = rows(tensorvet, "def declines(x): return x.shape[2] > 2")
    run = tensorvet.run(*verb, *flags, "--out", "found")
    assert (run.status, run.finding["kind"]) == (1, "protocol")
    assert "it declares support for" in run.finding["summary"]
    assert tensorvet.replay(run.finding).status == 1


@pytest.mark.parametrize("key", ["x.shape[2]", "soft x.shape[-1]", "x.shape[2] if mode=nearest"])
def test_a_declaration_can_say_what_is_declined(tensorvet, key):
    limit = f"LIMITS['{key}'] = 'at most 2'"
    flags = rows(tensorvet, "def declines(x): return x.shape[2] > 2", limit)
    run = tensorvet.run(*FUZZ, "--op", "grid_sample", *flags)
    # Cases are generated inside a hard limit, and on both sides of a soft one.
    assert (run.status, "unsupported" in run.counts) == (0, key.startswith("soft"))


def test_declining_all_of_a_declared_operation_judges_nothing(tensorvet):
    run = tensorvet.run("check", *rows(tensorvet, "def declines(x): return True"))
    assert (run.status, "calls all of them unsupported" in run.err) == (2, True)


def test_what_numpy_cannot_view_is_not_declined_by_the_plugin(tensorvet):
    Path("views.py").write_text(
        "SUPPORTS = {'is_contiguous': {}}\n"
        "def is_contiguous(tensor): return tensor.numpy().flags.c_contiguous\n"
    )
    tensors = [{"dtype": dtype, "shape": [2]} for dtype in ("int4", "int8")]
    cases = [{"id": t["dtype"], "op": "is_contiguous", "inputs": {"tensor": t}} for t in tensors]
    run = tensorvet.check(impl="views.py", cases=cases)
    assert (run.status, run.counts) == (0, {"passed": 1, "unsupported": 1})


@pytest.mark.parametrize("now", [{"fault": "unsupported"}, {"ranks": "1,2"}])
def test_a_saved_finding_that_is_now_unsupported_is_not_green(tensorvet, now):
    saved = tensorvet.check("--out", "found", fault="wrong-value").finding["file"]
    line = ["replay", "found", tensorvet.write([import_case("other", 2)])]
    assert tensorvet.run(*line, *tensorvet.flags()).status == 0
    run = tensorvet.run(*line, *tensorvet.flags(**now))
    assert (run.status, f"the finding in {saved}" in run.err) == (2, True)


def test_so_is_an_input_that_libfuzzer_saved_as_a_failure(tensorvet):
    name = "to_dlpack-" + hashlib.sha1(b"").hexdigest()
    for prefix, status in (("", 0), ("crash-", 2)):
        Path(prefix + name).touch()
        line = ["replay", prefix + name, tensorvet.write(IMPORTS), *tensorvet.flags()]
        assert tensorvet.run(*line).status == status


def test_a_native_import_is_held_to_ownership_unless_it_opts_out(tensorvet):
    # It returns early for an empty tensor, without running the deleter.
    cases = [import_case("empty", 0)]
    assert tensorvet.check(cases=cases, undeclared="yes").finding["kind"] == "leak"
    assert tensorvet.check(cases=cases).status == 0


def test_an_invalid_case_fails_unless_it_expects_an_error(tensorvet):
    valid = sample_case("valid", (1, 1, 2, 2), (1, 1, 1, 2))
    slip = {**valid, "id": "slip", "attributes": {"mode": "bilinear"}}
    run = tensorvet.check(impl="cpu", cases=[valid, slip])
    assert (run.status, run.counts) == (2, {"passed": 1, "unsupported": 1})
    assert 'cases.json: case "slip" is invalid' in run.err
    assert "bilinear, nearest and bicubic at opset 16" in run.err
    meant = {**slip, "expect": {"error": "attribute"}}
    assert tensorvet.check(impl="cpu", cases=[valid, meant]).counts == {"passed": 2}


def test_a_fault_on_an_invalid_case_is_still_a_finding_and_its_file_replays(tensorvet):
    unmarked = {key: value for key, value in UNEQUAL_RANKS.items() if key != "expect"}
    run = tensorvet.check("--out", "found", cases=[unmarked], fault="accept-invalid")
    assert (run.status, "is invalid" in run.err) == (1, True)
    assert tensorvet.run("replay", "found").counts == {"passed": 1}
    copied = tensorvet.write(json.loads(Path(run.finding["file"]).read_text())["cases"])
    assert tensorvet.run("replay", copied).counts == {"passed": 1}


def test_agree_needs_two_implementations_that_run(tensorvet):
    assert tensorvet.check("--agree").status == 2
    absent = [*tensorvet.flags(), "--option", f"{tensorvet.native}:device=absent"]
    assert tensorvet.check("--agree", *absent, impl="cpu").status == 77


def pair(tensorvet, first, second, *more):
    one = rows(tensorvet, f"LIMITS.update(dtype={first})", name="one.py")
    other = rows(tensorvet, f"LIMITS.update(dtype={second})", *more, name="other.py")
    return [*one, *other[:2], "--agree"]


@VERBS
def test_agree_needs_a_shared_case(tensorvet, verb):
    run = tensorvet.run(*verb, *pair(tensorvet, ["float32"], ["float64"]))
    assert (run.status, "no judged case in common" in run.err) == (2, True)


@VERBS
def test_agree_compares_inside_both_declarations(tensorvet, verb):
    dtypes = ["float32", "float64"], ["int8", "float64"]
    run = tensorvet.run(*verb, *pair(tensorvet, *dtypes, "flip = True"))
    (finding,) = run.results["implementations"][1]["findings"]
    assert (run.status, finding["rule"]) == (1, "grid_sample.nearest-reflection-tie")
    assert tensorvet.replay(finding).status == 1


@VERBS
def test_agree_passes_one_reading_under_two_declarations(tensorvet, verb):
    flags = pair(tensorvet, ["float32", "float64"], ["float32", "int8"])
    assert tensorvet.run(*verb, *flags).status == 0


def test_agree_compares_every_given_case_and_no_other(tensorvet):
    def tie(dtype, width):
        case = sample_case(dtype, (1, 1, width), (1, 1, 1))
        case["inputs"]["x"]["dtype"] = dtype
        case["inputs"]["grid"]["data"] = [1 + 4 / width]
        return {**case, "attributes": {"mode": "nearest", "padding_mode": "reflection"}}

    flags = pair(tensorvet, ["float32", "float64"], ["int8", "float64"], "flip = True")
    cases = tensorvet.write([tie("float32", 4), tie("int8", 4), tie("float64", 8)])
    run = tensorvet.run("check", cases, *flags)
    assert (run.status, run.results["differences"][0]["case"]["id"]) == (1, "float64")
    assert tensorvet.run("check", cases, "--case", "*[23]", "--case", "int8", *flags).status == 2


def test_junit_keys_are_unique(tensorvet):
    twin = tensorvet.plugins / "misbehaving-abi-1.so"
    tensorvet.check("--impl", twin, "--impl", twin, "--junit", "r.xml")
    root = ElementTree.parse("r.xml")
    keys = {(test.get("classname"), test.get("name")) for test in root.iter("testcase")}
    assert len(keys) == 3 * len(IMPORTS)
    assert len({suite.get("name") for suite in root.iter("testsuite")}) == 3


def test_a_declared_precision_holds_unless_the_flag_is_given(tensorvet):
    Path("coarse.py").write_text(
        "import numpy as np\n"
        "SUPPORTS = {}\n"
        "def configure(declared=''):\n"
        "    SUPPORTS.update({'*': {'precision': declared}} if declared else {})\n"
        "def grid_sample(x, grid, **_):\n"
        "    at = (grid.numpy()[0, 0, 0] + np.float16(1)) * np.float16(x.shape[2] / 2)\n"
        "    return np.full((1, 1, 1), at - np.float16(0.5) - np.float16(500))\n"
    )
    ramp = sample_case("ramp", (1, 1, 1000), (1, 1, 1))
    ramp["inputs"]["x"].update(dtype="float16", data=list(range(-500, 500)))
    ramp["inputs"]["grid"].update(dtype="float16", data=[2**-11])

    def check(*flags, **options):
        run = tensorvet.check(*flags, impl="coarse.py", cases=[ramp], **options)
        return run.status, run.implementation["precision"]

    assert check() == (1, "strict")
    assert check(declared="native") == (0, "native")
    assert check("--precision", "strict", declared="native") == (1, "strict")
