"""What a Python plug-in may return, and what it may raise."""

import textwrap
from pathlib import Path

import command
import pytest
from samples import IMPORTS, UNEQUAL_RANKS


def plugin(source: str) -> str:
    return command.plugin("import numpy as np\n" + textwrap.dedent(source))


PRODUCER = """
    import weakref

    EXPORTED = []
    CAPSULES = []

    class Result:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self{parameters}):
            CAPSULES.append({capsule})
            return CAPSULES[-1]

    def from_dlpack(tensor):
        assert not any(array() is not None for array in EXPORTED), "the deleter did not run"
        assert all("used_dltensor" in repr(capsule) for capsule in CAPSULES), "not renamed"
        array = tensor.numpy().copy()
        array.flags.writeable = {writeable}
        EXPORTED.append(weakref.ref(array))
        return Result(array)
"""


@pytest.mark.parametrize(
    ("parameters", "capsule", "writeable"),
    [
        (", **keywords", "self.array.__dlpack__(**keywords)", False),
        ("", "self.array.__dlpack__(max_version=(1, 0))", True),
        ("", "self.array.__dlpack__()", True),
        (", **keywords", "self.array.__dlpack__()", True),
    ],
    ids=["read-only", "always-versioned", "no-keywords", "always-legacy"],
)
def test_a_result_of_either_capsule_kind_is_consumed(tensorvet, parameters, capsule, writeable):
    source = PRODUCER.format(parameters=parameters, capsule=capsule, writeable=writeable)
    run = tensorvet.check(impl=plugin(source))
    assert run.counts == {"passed": len(IMPORTS)}, run.out


def test_a_result_that_gives_no_capsule_is_a_finding(tensorvet):
    run = tensorvet.check(impl=plugin(PRODUCER.format(parameters="", capsule="7", writeable=True)))
    assert run.status == 1
    assert "not an unused DLPack capsule" in run.out


RAISER = """
    class Own(Exception):
        pass

    REJECTIONS = {named}

    def grid_sample(x, grid, **attributes):
        raise {raised}("no")

    def from_dlpack(tensor):
        raise {raised}("no")
"""


@pytest.mark.parametrize(
    ("named", "raised", "kinds"),
    [
        ("(Own,)", "Own", ["wrong_rejection"]),
        ("Own", "Own", ["wrong_rejection"]),
        ("[Own]", "ValueError", ["wrong_rejection"]),
        ("()", "Own", ["crash", "crash"]),
        ("(Own,)", "KeyError", ["crash", "crash"]),
    ],
)
def test_a_plugin_names_its_own_rejections(tensorvet, named, raised, kinds):
    impl = plugin(RAISER.format(named=named, raised=raised))
    run = tensorvet.check(impl=impl, cases=[UNEQUAL_RANKS, IMPORTS[0]])
    assert run.kinds == kinds


@pytest.mark.parametrize("named", ["'Own'", "(Own(),)", "(SystemExit,)", "None"])
def test_bad_rejections_are_a_set_up_error(tensorvet, named):
    run = tensorvet.check(impl=plugin(RAISER.format(named=named, raised="Own")))
    assert run.status == 2
    assert "REJECTIONS" in run.err and "no subclass of Exception" in run.err


CONSUMER = """
    import numpy as np
    def from_dlpack(tensor):
        tensor.__dlpack__({})
        return tensor.numpy()
"""


@pytest.mark.parametrize(
    ("asks", "counts", "readings"),
    [
        ("", {"passed": 2, "unsupported": 1}, ["takes legacy"]),
        ("max_version=(1, 0)", {"passed": 3}, ["takes legacy", "takes versioned"]),
    ],
)
def test_a_legacy_capsule_is_no_pass_for_the_versioned_kind(tensorvet, asks, counts, readings):
    kinds = [{"capsule": "versioned"}, {"capsule": "legacy"}, {}]
    cases = [{**IMPORTS[0], "id": str(i), "attributes": kind} for i, kind in enumerate(kinds)]
    run = tensorvet.check(cases=cases, impl=plugin(CONSUMER.format(asks)))
    assert run.counts == counts
    assert sorted(run.implementation["rules"]["from_dlpack.capsule"]["readings"]) == readings


@pytest.mark.parametrize(("context", "status"), [("tensor.compiling()", 0), ("open(__file__)", 1)])
def test_compiling_holds_the_limit_back_even_with_pythons_lock(tensorvet, context, status):
    source = f"""
        import ctypes

        def from_dlpack(tensor):
            with {context}:
                ctypes.PyDLL(None).usleep(1_500_000)
            return tensor.numpy()
    """
    limits = ["--timeout", 0.2, "--startup-timeout", 0.2, "--no-shrink"]
    assert tensorvet.check(*limits, impl=plugin(source), cases=IMPORTS[:1]).status == status


def test_a_slow_import_of_bfloat16_is_no_hang_and_is_not_repeated(tensorvet, monkeypatch):
    Path("ml_dtypes.py").write_text(
        "import time\nfrom numpy import uint16 as bfloat16\n"
        "with open('imports', 'a') as log: log.write('.')\ntime.sleep(1.5)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    source = """
        import os

        def is_contiguous(tensor):
            tensor.numpy()
            os.abort()
    """
    inputs = {"tensor": {"dtype": "bfloat16", "shape": [2]}}
    cases = [{"id": f"case-{i}", "op": "is_contiguous", "inputs": inputs} for i in range(5)]
    limits = ["--timeout", 0.2, "--startup-timeout", 0.2, "--no-shrink"]
    run = tensorvet.check(*limits, impl=plugin(source), cases=cases)
    assert (run.finding["kind"], run.counts) == ("crash", {"failed": 5})
    assert len(Path("imports").read_text()) <= 2
