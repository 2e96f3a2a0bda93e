"""The memory that a plug-in allocates itself. own_heap.c marks the line of each fault."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from command import BUILD, PLUGINS
from samples import import_case

PLUGIN = PLUGINS / "own-heap.so"
SOURCE = Path(__file__).with_name("own_heap.c").read_text()
HABITS = re.findall(r'has_habit\("([\w-]+)"', SOURCE)
#: A block for the first ends at its guard. The second leaves room before that, which is poison.
VECTORS = [import_case("flush", 16), import_case("short", 3)]


def marks_of(stack):
    top = next(frame for frame in stack if not frame.get("runtime"))
    return SOURCE.splitlines()[top["line"] - 1].partition("/*")[2].split()


def write_plugin(body, before=""):
    head = """
        import numpy as np
        SUPPORTS = {"from_dlpack": {"rank": 1, "dtype": "float32"}}
    """
    function = "def from_dlpack(tensor):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    Path("plugin.py").write_text(textwrap.dedent(head) + textwrap.dedent(before) + "\n" + function)
    return "plugin.py"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("writes-past", "writes outside a heap block"),
        ("aligned-past", "writes outside a heap block"),
        ("aligned-adds-past", "outside a heap block"),
        ("writes-past-kept", "writes outside a heap block: at byte 12 of its 12 bytes"),
        ("writes-before", "writes outside a heap block: at byte -4"),
        ("reads-before", "reads outside a heap block: at byte -4"),
        ("reads-far", "reads outside a heap block: at byte 200000"),
        ("reads-freed", "reads a freed heap block"),
        ("recovers", "reads outside a heap block"),
        ("frees-twice", "bytes twice"),
        ("frees-inside", "frees a pointer to byte 4 of a heap block"),
    ],
)
def test_a_misuse_names_its_line_and_the_allocation(tensorvet, fault, words):
    run = tensorvet.check(cases=VECTORS, impl=PLUGIN, fault=fault)
    finding = run.finding
    assert (finding["kind"], run.counts) == ("memory", {"failed": 2})
    assert words in finding["summary"]
    assert fault in marks_of(finding["stack"])
    assert "allocates" in marks_of(finding["allocation"])
    assert re.search(r"allocated +allocate at .*own_heap.c:\d+", run.out)
    assert finding["allocation"][-1]["function"] == "run"


def test_a_finding_of_fuzz_recurs_and_names_no_folder(tensorvet):
    finding = tensorvet.fuzz("--fail-fast", impl=PLUGIN, fault="writes-past").finding
    assert tensorvet.replay(finding).finding["summary"] == finding["summary"]
    saved = json.loads(Path(finding["file"]).read_text())["finding"]
    assert saved["allocation"][0]["file"].endswith("own_heap.c")
    assert not Path(saved["allocation"][0]["file"]).is_absolute()


def test_a_handler_of_the_plugin_hides_no_touch_of_an_input(tensorvet):
    plugin = write_plugin(
        """
        libc.signal(signal.SIGSEGV, leave)
        ctypes.string_at(tensor.data_ptr, 4 * tensor.shape[0] + 1)
        """,
        """
        import ctypes, signal
        libc = ctypes.CDLL("libc.so.6")
        leave = ctypes.cast(libc._exit, ctypes.c_void_p)
        """,
    )
    assert "reads outside tensor" in tensorvet.check(cases=VECTORS, impl=plugin).finding["summary"]


def test_a_read_of_the_poison_next_to_a_block_names_its_line(tensorvet):
    finding = tensorvet.check(cases=VECTORS[1:], impl=PLUGIN, fault="uses-past").finding
    assert (finding["kind"], marks_of(finding["stack"])[0]) == ("memory", "uses-past")
    assert "reads_beside_inputs" not in finding


@pytest.mark.slow
def test_a_control_is_held_to_the_guards_with_which_it_was_recorded(tensorvet):
    before = """
        import ctypes
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        libc.free.argtypes = libc.malloc_usable_size.argtypes = [ctypes.c_void_p]

        def last_block_is_guarded():
            blocks = [libc.malloc(size) for size in range(100, 122)]
            exact = libc.malloc_usable_size(blocks[-1]) == 121
            for block in blocks:
                libc.free(block)
            return exact
    """
    body = """
        values = tensor.numpy().copy()
        if values.size == 1 and (values[0] == 12345 or not last_block_is_guarded()):
            values[0] = 54321
        return values
    """
    impl = write_plugin(body, before)
    case = import_case("listed", 1)
    case["inputs"]["tensor"]["data"] = [12345]
    assert tensorvet.check("--write-known", "known.json", cases=[case], impl=impl).status == 1
    run = tensorvet.check("--known", "known.json", cases=[case], impl=impl)
    assert (run.status, run.implementation["controls"] > 100) == (0, True), run.out


def test_a_result_that_depends_on_fresh_scratch(tensorvet):
    finding = tensorvet.check(cases=VECTORS, impl=PLUGIN, fault="skips-one").finding
    assert (finding["kind"], "uninitialised memory" in finding["summary"]) == ("memory", True)


@pytest.mark.parametrize(
    ("op", "fault"),
    [("from_dlpack", "leaks"), ("to_dlpack", "deleter-leaks"), ("to_dlpack", "refusal-leaks")],
)
def test_a_leak_names_the_allocation(tensorvet, op, fault):
    finding = tensorvet.fuzz(op=op, cases=100, impl=PLUGIN, fault=fault).finding
    assert (finding["kind"], finding["rule"]) == ("leak", f"{op}.safety")
    assert "allocates" in marks_of(finding["stack"])
    assert tensorvet.replay(finding).finding["kind"] == "leak"


@pytest.mark.parametrize("habit", HABITS)
def test_a_harmless_habit_raises_no_alarm(tensorvet, habit):
    run = tensorvet.fuzz("--op", "to_dlpack", cases=100, impl=PLUGIN, habit=habit)
    assert (run.status, run.counts) == (0, {"passed": 100})


def test_an_array_of_numpy_is_guarded(tensorvet):
    plugin = write_plugin("""
        y = tensor.numpy().copy()
        np.lib.stride_tricks.as_strided(y, (y.size + 1,))[-1] = 1
        return y
    """)
    finding = tensorvet.check(cases=VECTORS, impl=plugin).finding
    assert "writes outside a heap block" in finding["summary"]
    assert ("plugin.py", 8) in [(Path(f["file"]).name, f["line"]) for f in finding["stack"]]


def test_an_output_of_its_own_that_it_does_not_fill(tensorvet):
    plugin = write_plugin("""
        y = np.empty(tensor.shape, np.float32)
        y[:2] = tensor.numpy()[:2]
        return y
    """)
    finding = tensorvet.check(cases=VECTORS, impl=plugin).finding
    assert finding["kind"] == "memory"
    assert re.fullmatch(r"leaves \w+ element \(2,?\) of \(3,?\) unwritten", finding["summary"])


def test_a_block_is_guarded_after_a_compiler_has_allocated_many(tensorvet):
    plugin = write_plugin("""
        with tensor.compiling():
            for size in range(600, 4000):
                bytearray(size)
        y = tensor.numpy().copy()
        np.lib.stride_tricks.as_strided(y, (y.size + 1,))[-1] = 1
        return y
    """)
    finding = tensorvet.check("--no-shrink", cases=VECTORS[:1], impl=plugin).finding
    assert "writes outside a heap block" in finding["summary"]


def test_a_leak_in_python_names_its_line(tensorvet):
    plugin = write_plugin("kept.append(tensor.numpy().copy())\nreturn kept[-1]", "kept = []")
    finding = tensorvet.check(cases=VECTORS[:1], impl=plugin).finding
    assert finding["kind"] == "leak"
    assert ("plugin.py", 6) in [(Path(f["file"]).name, f["line"]) for f in finding["stack"]]


def test_a_pool_does_not_hide_a_saved_leak(tensorvet):
    body = "kept.append(pool.pop() if pool else bytearray(4096))\nreturn tensor"
    before = "import collections\nkept = collections.deque()\npool = [bytearray(4096)] * {}"
    found = tensorvet.check(
        "--out", "found", cases=VECTORS[:1], impl=write_plugin(body, before.format(0))
    )
    assert found.finding["kind"] == "leak"
    write_plugin(body, before.format(40))
    assert tensorvet.replay(found.finding).finding["kind"] == "leak"


def test_what_python_keeps_for_a_while_is_no_leak(tensorvet):
    plugin = write_plugin(
        """
        import asyncio, decimal, sqlite3
        cycle = [tensor.numpy().copy()]
        cycle.append(cycle)
        latest.append(tensor.numpy().copy())
        return cycle[0]
        """,
        """
        import collections, gc
        gc.disable()
        latest = collections.deque(maxlen=100)
        """,
    )
    assert tensorvet.check(cases=VECTORS, impl=plugin).counts == {"passed": 2}


def test_a_library_that_binds_to_libc_itself_can_free_a_guarded_block(tensorvet):
    plugin = write_plugin(
        """
        deep.free_a_copy(b"text")
        libc.free(ctypes.c_void_p(libc.strdup(b"text")))
        return tensor.numpy()
        """,
        f"""
        import ctypes, os
        deep = ctypes.CDLL({str(PLUGIN)!r}, os.RTLD_DEEPBIND)
        libc = ctypes.CDLL("libc.so.6")
        libc.strdup.restype = ctypes.c_void_p
        """,
    )
    assert tensorvet.check(cases=VECTORS, impl=plugin).counts == {"passed": 2}


def test_it_is_preloaded_from_any_folder_and_into_no_other_program(tensorvet, monkeypatch):
    prefix = Path("a b:c").absolute()
    for part in ("bin/tensorvet", "lib/*/tensorvet-worker*.so", "share/tensorvet/host/*.py"):
        for file in BUILD.glob(part):
            copy = prefix / file.relative_to(BUILD)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    monkeypatch.setenv("LD_PRELOAD", "libm.so.6")
    plugin = write_plugin("""
        import subprocess
        assert subprocess.check_output("echo $LD_PRELOAD", shell=True) == b"libm.so.6\\n"
        return np.empty(tensor.shape, np.float32)
    """)
    flags = ["--impl", plugin, "--python", sys.executable]
    command = [prefix / "bin/tensorvet", "check", tensorvet.write(VECTORS[1:]), *flags]
    assert "unwritten" in subprocess.run(command, capture_output=True, text=True).stdout
