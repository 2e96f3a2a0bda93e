"""A plug-in that cannot load is a set-up error, and one without its device is skipped."""

from pathlib import Path

import pytest
from command import plugin
from samples import IMPORTS, UNEQUAL_RANKS


def assert_setup_error(run, words, hint=""):
    assert (run.status, run.results) == (2, None)
    assert words in run.err
    if hint:
        assert hint in run.err.partition("hint: ")[2]


@pytest.mark.parametrize(
    ("fault", "words", "hint"),
    [
        ("crash", "SIGSEGV", "not a finding"),
        ("abort", "my last words", "not a finding"),
        ("exit", "while loading", "not a finding"),
        ("newer-abi", "ABI version 2", "plugin.h"),
        ("no-call", "no call function", "`call`"),
        ("null", "returned NULL", ""),
        ("odd-device", "device_type", ""),
    ],
)
def test_library_that_fails_to_load(tensorvet, monkeypatch, fault, words, hint):
    monkeypatch.setenv("LOAD_FAULT", fault)
    assert_setup_error(tensorvet.check(), words, hint)


def test_file_that_is_no_plugin(tensorvet):
    assert_setup_error(tensorvet.check(impl="./absent.so"), "absent.so", "cpu")
    Path("text.so").write_text("not a library")
    assert_setup_error(tensorvet.check(impl="text.so"), "text.so", "shared library")
    other = tensorvet.plugins / "mock-cuda" / "libcuda.so.1"
    assert_setup_error(tensorvet.check(impl=other), "does not export", "plugin.h")


@pytest.mark.parametrize(
    ("source", "words", "hint"),
    [
        ("import absent_library", "absent_library", "--python"),
        ("def broken(:", "SyntaxError", "not a finding"),
        ("raise SystemExit(0)", "SystemExit", "not a finding"),
        ("DEVICE = 'tpu'", "'tpu'", "not a finding"),
        ("SUPPORTS = {'from_dlpack': {'colour': 'red'}}", "colour", "list features"),
        ("SUPPORTS = {'from_dlpack': {'dtype': ['float33']}}", "float33", "list features"),
    ],
)
def test_python_file_that_fails_to_load(tensorvet, source, words, hint):
    assert_setup_error(tensorvet.check(impl=plugin(source)), words, hint)


def test_missing_interpreter(tensorvet):
    run = tensorvet.run("check", "--impl", tensorvet.python, "--python", "./absent-python")
    assert_setup_error(run, "absent-python")


def test_environment_names_the_default_interpreter(tensorvet, monkeypatch):
    monkeypatch.setenv("TENSORVET_PYTHON", "./absent-python")
    assert_setup_error(tensorvet.run("check", "--impl", tensorvet.python), "absent-python")
    assert tensorvet.check(impl=tensorvet.python).counts == {"passed": 3}


def test_bad_option(tensorvet):
    assert_setup_error(tensorvet.check(colour="red"), "the options are fault")
    assert_setup_error(tensorvet.check(impl=tensorvet.python, colour="red"), "colour")
    assert_setup_error(tensorvet.check("--option", "red"), "KEY=VALUE")
    assert_setup_error(tensorvet.check("--option", "other:fault=crash"), "no --impl names")


def test_absent_device_is_skipped_and_never_passed(tensorvet):
    run = tensorvet.check(device="absent")
    assert (run.status, run.counts) == (77, {})
    assert run.implementation["skipped"] == "the device is absent"
    assert tensorvet.fuzz(device="absent").status == 77


def test_absent_device_does_not_stop_the_others(tensorvet):
    run = tensorvet.check("--impl", "cpu", "--option", f"{tensorvet.native}:device=absent")
    assert run.status == 0
    assert [entry["passed"] for entry in run.results["implementations"]] == [0, 3]


def test_python_plugin_can_say_that_its_device_is_absent(tensorvet):
    Path("plugin.py").write_text("class NoGpu(Exception): no_device = True\nraise NoGpu('no GPU')")
    run = tensorvet.check(impl="plugin.py")
    assert (run.status, run.implementation["skipped"]) == (77, "no GPU")


def test_plugin_built_against_the_first_header_still_works(tensorvet):
    old = tensorvet.plugins / "misbehaving-abi-1.so"
    run = tensorvet.check(cases=[*IMPORTS, UNEQUAL_RANKS], impl=old, ranks="2,3", fault="reject")
    assert run.counts == {"passed": 2, "failed": 1, "unsupported": 1}
    assert (run.implementation["name"], run.implementation["version"]) == ("misbehaving", "1.2.3")
    assert list(tensorvet.fuzz(impl=old).counts) == ["passed"]


def test_fields_past_the_stated_size_are_not_read(tensorvet, monkeypatch):
    monkeypatch.setenv("LOAD_FAULT", "short-struct")
    assert tensorvet.check().counts == {"passed": 3}
    assert_setup_error(tensorvet.check(fault="crash"), "takes no options")
