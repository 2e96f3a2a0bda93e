"""Diagnosis of narrow plug-ins, which share no code with the planted faults."""

import subprocess
from pathlib import Path

import pytest
from command import COMMAND, plugin

NEAREST, CUBIC, STRIDED = {"mode": "nearest"}, {"mode": "cubic"}, {"strided": "no,yes"}
MISTAKES = [
    ("always-aligned", {}, "align-corners", "as if align_corners were 1"),
    ("never-aligned", CUBIC, "align-corners", "as if align_corners were 0"),
    ("yx", NEAREST, "axis-order", "x and y are swapped"),
    ("roundf", NEAREST, "ties", "ties round away from zero"),
    ("half-up", NEAREST, "ties", "ties round up"),
    ("cast", NEAREST, "ties", "(int)(p + 0.5)"),
    ("catmull-rom", {**CUBIC, "padding": "border"}, "cubic-coefficient", "-0.5,"),
    ("a-0.6", CUBIC, "cubic-coefficient", "-0.6,"),
    ("as-nearest", {}, "other-mode", "mode were nearest"),
    ("other-padding", {}, "other-padding", "padding_mode were border"),
    ("other-padding", {**NEAREST, "padding": "border"}, "other-padding", "padding_mode were zeros"),
    ("dense-x", STRIDED, "strides-ignored", "strides of x are ignored"),
    ("dense-grid", STRIDED, "strides-ignored", "strides of grid are ignored"),
    ("x-from-data", {}, "offset-ignored", "byte_offset of x"),
    ("grid-from-data", {}, "offset-ignored", "byte_offset of grid"),
    ("half-positions", {}, "precision", "positions pass through float16"),
    ("half-coordinates", NEAREST, "precision", "positions pass through float16"),
    ("bfloat-positions", CUBIC, "precision", "positions pass through bfloat16"),
    ("truncates", {}, "rounding", "linear truncates"),
    ("truncates", NEAREST, "rounding", "nearest truncates"),
    ("zeros", {}, "all-zeros", "is 0"),
]
#: Each agrees with some mistake on its smallest failing case, or nearly does.
LOOK_ALIKES = [
    ("aligned-rows", {}),
    ("no-half-pixel", NEAREST),
    ("extents-swapped", {}),
    ("weights-swapped", {}),
    ("epsilon", {}),
    ("fixed-point", {}),
    ("to-odd", NEAREST),
    ("b-spline", CUBIC),
    ("wraps", {}),
    ("clamps-below", {}),
    ("wide", {}),
]


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    library = tmp_path_factory.mktemp("plugin") / "narrow.so"
    source = Path(__file__).with_name("narrow.c")
    subprocess.run([COMMAND, "build", source, "-o", library], check=True)
    return library


def findings_of(tensorvet, impl, *more, **options):
    run = tensorvet.fuzz(*more, op="grid_sample", cases=20_000, impl=impl, **options)
    assert run.findings
    return run.findings


@pytest.mark.parametrize(("fault", "options", "family", "words"), MISTAKES)
def test_a_mistake_is_named(tensorvet, narrow, fault, options, family, words):
    (finding,) = findings_of(tensorvet, narrow, "--fail-fast", fault=fault, **options)
    assert finding["diagnosis"]["id"] == family
    assert words in finding["diagnosis"]["text"]


@pytest.mark.parametrize(("fault", "options"), LOOK_ALIKES)
def test_a_look_alike_is_not_taken_for_a_mistake(tensorvet, narrow, fault, options):
    (finding,) = findings_of(tensorvet, narrow, "--fail-fast", fault=fault, **options)
    assert "diagnosis" not in finding


def test_other_faults_on_some_shapes_do_not_hide_a_mistake(tensorvet, narrow):
    findings = findings_of(tensorvet, narrow, fault="always-aligned,wide,tall,crashes")
    assert {f["diagnosis"]["id"] for f in findings if "diagnosis" in f} == {"align-corners"}
    assert len(findings) >= 3


def test_a_python_plugin(tensorvet):
    source = (tensorvet.root / "examples" / "python" / "test_sampler.py").read_text()
    source = source.replace("import tensorvet", "").replace("np.rint(", "np.ceil(-0.5 + ")
    (finding,) = findings_of(tensorvet, plugin(source), "--fail-fast")
    assert finding["diagnosis"] == {"id": "ties", "text": "ties round down"}
