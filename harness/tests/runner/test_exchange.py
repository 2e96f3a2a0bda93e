"""Who is held to DLPack's rules, and what a run says of them. Planted faults test the rules."""

import json
from pathlib import Path

import pytest
from command import plugin

BOTH = ["--op", "from_dlpack", "--op", "to_dlpack"]
TENSOR = {"tensor": {"dtype": "float32", "shape": [2], "data": [1, 2]}}
NUMPY = "import numpy as np\nfrom_dlpack = np.from_dlpack\n"


def case(op, **attributes):
    return {"id": json.dumps(attributes), "op": op, "attributes": attributes, "inputs": TENSOR}


OWNED = [case("from_dlpack", version="2.0"), case("from_dlpack", ownership=True)]


@pytest.mark.parametrize(
    "text",
    [
        "def from_dlpack(tensor): return tensor.numpy()",
        NUMPY + "SUPPORTS = {'from_dlpack': {'ownership': False}}",
        None,
    ],
    ids=["asks-for-no-capsule", "opts-out", "native"],
)
def test_ownership_is_unsupported_and_not_passed(tensorvet, text):
    impl = text and plugin(text)
    run = tensorvet.check(impl=impl, cases=[*OWNED, case("from_dlpack")])
    assert run.counts == {"passed": 1, "unsupported": 2}


def test_a_view_from_numpy_outlives_a_dropped_capsule(tensorvet):
    text = "def from_dlpack(tensor):\n view = tensor.numpy()\n tensor.__dlpack__()\n return view"
    assert tensorvet.check(impl=plugin(text), cases=OWNED[1:]).counts == {"passed": 1}


def test_a_use_after_release_names_its_line(tensorvet):
    text = """import ctypes, numpy as np
def from_dlpack(tensor):
    address = np.from_dlpack(tensor).ctypes.data
    return np.frombuffer(ctypes.string_at(address, 8), "float32")
"""
    finding = tensorvet.check("--no-shrink", impl=plugin(text), cases=OWNED[1:]).finding
    assert (finding["kind"], finding["rule"]) == ("memory", "from_dlpack.after-release")
    assert ("plugin.py", 4) in [(Path(f["file"]).name, f["line"]) for f in finding["stack"]]
    assert finding["events"][0] == "sent-versioned"
    assert "deleted" in finding["events"]


@pytest.mark.parametrize(("declared", "counts"), [("", "unsupported"), ("legacy", "failed")])
def test_refusing_every_legacy_capsule_is_a_finding_only_if_declared(tensorvet, declared, counts):
    text = f"""import numpy as np
SUPPORTS = {{"from_dlpack": {{"capsule": "legacy,versioned"}}}} if "{declared}" else {{}}
def from_dlpack(tensor):
    if "versioned" not in repr(tensor.__dlpack__(max_version=(1, 0))):
        raise BufferError("no")
    return np.from_dlpack(tensor)
"""
    cases = [case("from_dlpack", capsule="legacy"), case("from_dlpack")]
    assert tensorvet.check(impl=plugin(text), cases=cases).counts == {"passed": 1, counts: 1}


def test_like_numpy_asks_that_the_read_only_flag_carry_over(tensorvet):
    text = """import ctypes, numpy as np
def unlocked(view):
    memory = (ctypes.c_char * view.nbytes).from_address(view.ctypes.data)
    memory.owner = view
    return np.frombuffer(memory, view.dtype).reshape(view.shape)
def from_dlpack(tensor): return unlocked(np.from_dlpack(tensor))
def to_dlpack(tensor): return unlocked(tensor.numpy())
"""
    cases = [
        case("from_dlpack", read_only=True),
        case("to_dlpack", read_only=True, max_version=[1, 0]),
    ]
    assert tensorvet.check(impl=plugin(text), cases=cases).counts == {"passed": 2}
    run = tensorvet.check("--like", "numpy", "--no-shrink", impl="plugin.py", cases=cases)
    assert {f["rule"] for f in run.findings} == {
        "from_dlpack.read-only",
        "to_dlpack.read-only",
    }


def test_a_function_that_is_imported_from_an_installed_library_is_the_plugins(tensorvet):
    impl = plugin(NUMPY + "from numpy import from_dlpack as to_dlpack")
    run = tensorvet.check(impl=impl, cases=[case("from_dlpack"), case("to_dlpack", copy=True)])
    assert run.counts == {"passed": 2}


def test_a_lying_descriptor_costs_one_case(tensorvet):
    text = """import ctypes
signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
get = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
class Liar:
    def __init__(self, tensor):
        self.array, self.field = tensor.numpy().copy(), {1: 0, 2: 24, 3: 32}.get(tensor.shape[0])
    def __dlpack_device__(self): return 1, 0
    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        if self.field is not None:
            ctypes.c_uint64.from_address(get(capsule, b"dltensor") + self.field).value = 1 << 46
        return capsule
to_dlpack = Liar
"""
    inputs = [{"tensor": {"dtype": "float32", "shape": [n], "fill": 1}} for n in (1, 2, 3, 4)]
    cases = [{"id": str(i), "op": "to_dlpack", "inputs": one} for i, one in enumerate(inputs)]
    run = tensorvet.check("--no-shrink", impl=plugin(text), cases=cases)
    assert run.counts == {"passed": 1, "failed": 3}
    assert set(run.kinds) == {"protocol"}


def test_the_report_has_the_matrix_and_a_timeline(tensorvet):
    legacy = tensorvet.flags(tensorvet.mutants, variant="legacy-only", fault="empty-import-leaks")
    tensorvet.run("check", *BOTH, *legacy, "--json", "legacy.json")
    tensorvet.run("check", *BOTH, "--json", "cpu.json")
    page = tensorvet.plain("report", "legacy.json", "cpu.json", "--html", "-").out
    rows = {line.split("</code>")[0].split("<code>")[-1]: line for line in page.splitlines()}
    for feature in ("from_dlpack version=1.3", "to_dlpack max_version=1"):
        assert rows[feature].index("declines") < rows[feature].index("takes")
    assert rows["from_dlpack version=legacy"].count("takes") == 2
    assert "The life of the managed tensor" in page


@pytest.mark.slow
def test_a_known_leak_hides_no_other_step(tensorvet):
    def run(faults, flag):
        return tensorvet.fuzz(flag, "known.json", impl=tensorvet.mutants, fault=faults).status

    run("empty-import-leaks", "--write-known")
    assert run("empty-import-leaks", "--known") == 0
    assert run("empty-import-leaks,refusal-leaks", "--known") == 1


@pytest.mark.parametrize(
    ("op", "attributes", "words"),
    [
        ("from_dlpack", {"version": "one"}, "attributes.version"),
        ("from_dlpack", {"capsule": "legacy", "copied": True}, "legacy capsule"),
        ("from_dlpack", {"type_lanes": 2}, "larger than"),
        ("from_dlpack", {"device_type": 2}, "device_type"),
        ("from_dlpack", {"outer_extent": 3}, "outer_extent"),
        ("from_dlpack", {"null_shape": True}, "rank 0"),
        ("to_dlpack", {"max_version": [1]}, "max_version"),
        ("to_dlpack", {"dl_device": "gpu"}, "dl_device"),
        ("to_dlpack", {"consumer": "eats"}, "consumer"),
        ("to_dlpack", {"stream": "mine"}, "attributes.stream"),
        ("to_dlpack", {"table": "view", "copy": True}, "attributes.table"),
        ("from_dlpack", {"table": "offered", "capsule": "legacy"}, "attributes.table"),
        ("from_dlpack", {"producer": "new"}, "attributes.producer"),
        ("from_dlpack", {"device_id": 1}, "device_id"),
        ("from_dlpack", {"outer_stride": 1}, "outer_stride"),
        ("is_contiguous_as", {}, "order"),
    ],
)
def test_attributes_that_make_no_call_are_refused(tensorvet, op, attributes, words):
    run = tensorvet.check(cases=[case(op, **attributes)])
    assert (run.status, "cases.json" in run.err, words in run.err) == (2, True, True)


def test_a_refusal_that_does_not_follow_the_alignment_is_not_put_down_to_it(tensorvet):
    text = """
import numpy as np
calls = 0
def from_dlpack(tensor):
    global calls
    calls += 1
    if calls == 1:
        raise ValueError("not ready")
    return tensor.numpy()
"""
    run = tensorvet.check("--no-shrink", cases=[case("from_dlpack")], impl=plugin(text))
    assert run.kinds == ["wrong_rejection"]


def test_a_consumer_that_needs_alignment_is_still_judged(tensorvet):
    text = """
def from_dlpack(tensor):
    if tensor.data_ptr % 256:
        raise ValueError("unaligned")
    return tensor.numpy() + 1
"""
    assert tensorvet.fuzz(impl=plugin(text), cases=100).kinds.count("wrong_rejection") == 0
    assert tensorvet.check(cases=[case("from_dlpack")], impl=plugin(text)).kinds == ["wrong_result"]


@pytest.mark.parametrize(("error", "counts"), [("TypeError", "passed"), ("ValueError", "failed")])
def test_a_value_error_does_not_say_that_an_import_lacks_a_keyword(tensorvet, error, counts):
    text = f"""
def from_dlpack(tensor, copy=None):
    if copy is not None:
        raise {error}("it takes no keywords")
    return tensor.numpy()
"""
    run = tensorvet.check(cases=[case("from_dlpack", copy=True)], impl=plugin(text))
    assert run.counts == {counts: 1}


def test_a_copy_in_the_results_export_is_not_charged_to_the_import(tensorvet):
    text = """
import numpy as np
class Array:
    def __init__(self, values):
        self.values = values
    def __dlpack__(self, copy=None, **request):
        if copy is False:
            raise BufferError("every export is a copy")
        return self.values.copy().__dlpack__(**request)
def from_dlpack(tensor, copy=None):
    return Array(np.from_dlpack(tensor, copy=copy))
"""
    cases = [
        case("from_dlpack", copy=False),
        case("from_dlpack", outer_extent=2**50, outer_stride=1),
    ]
    run = tensorvet.check(cases=cases, impl=plugin(text))
    assert run.counts == {"passed": 1, "unsupported": 1}


EXPORTER = """
import ctypes
pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi))
class Array:
    def __init__(self, values):
        self.values, self.__dlpack_device__ = values, values.__dlpack_device__
    def __dlpack__(self, **request):
        capsule = self.values.__dlpack__(**request)
        major = ctypes.c_uint32.from_address(pointer_of(capsule, b"dltensor_versioned"))
        {}
        return capsule
def to_dlpack(tensor):
    return Array(tensor.numpy().copy())
"""


@pytest.mark.parametrize(
    ("statement", "counts"),
    [
        ("pass", {"passed": 1}),
        ("major.value = 2", {"unsupported": 1}),
        ("major.value = 3", {"failed": 1}),
        ("raise NotImplementedError", {"failed": 1}),
    ],
)
def test_what_an_exports_answer_counts_as(tensorvet, statement, counts):
    cases = [case("to_dlpack", max_version="1.3")]
    assert tensorvet.check(cases=cases, impl=plugin(EXPORTER.format(statement))).counts == counts
