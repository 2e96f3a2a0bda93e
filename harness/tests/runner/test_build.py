"""`tensorvet build`, from the build tree. harness/tests/package runs it from an installation."""

import os
import shutil
from pathlib import Path

import pytest
from command import COMMAND, Tensorvet

EXAMPLE = Tensorvet.root / "examples" / "c" / "contiguous.c"
HAS_SANITIZED_WORKER = (COMMAND.parents[1] / "lib/tensorvet/tensorvet-worker-asan").exists()


def test_c_and_cpp_go_together_and_names_stay_text(tensorvet):
    source = "$(touch injected); a b.c"
    Path(source).write_text(
        EXAMPLE.read_text() + "int helper(void); int new(void) { return helper(); }"
    )
    Path("@helper.cpp").write_text('extern "C" int helper() { return *new int(VALUE); }')
    flags = ["-DVALUE=(1 + 1)", "-std=c++20", "-Werror", "-lm"]
    built = tensorvet.plain("build", source, "@helper.cpp", "-o", "new/a b.so", "--", *flags)
    assert (built.status, built.err) == (0, "")
    assert tensorvet.run("check", "--impl", "new/a b.so").status == 0
    assert not Path("injected").exists()


@pytest.mark.skipif(not HAS_SANITIZED_WORKER, reason="this compiler has no sanitizers")
@pytest.mark.parametrize("compiler", sorted({os.environ["CC"], shutil.which("gcc") or "cc"}))
def test_a_sanitized_plugin_shows_what_only_a_sanitizer_sees(tensorvet, monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    start = "static TensorvetStatus call(const TensorvetCall* c) {"
    fault = "static char few[3]; volatile char* volatile p = few; p[c->inputs->ndim == 2 ? 3 : 0];"
    Path("overrun.c").write_text(EXAMPLE.read_text().replace(start, start + fault))
    assert tensorvet.plain("build", "overrun.c", "-o", "a.so", "--sanitize").status == 0
    run = tensorvet.run("check", "--impl", "a.so", "--op", "is_contiguous", "--fail-fast")
    assert run.finding["kind"] == "memory"
    assert (b"__sanitizer_cov_8bit_counters_init" in Path("a.so").read_bytes()) == (
        "clang" in compiler
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.c", "-o", "a.so"], "missing.c: there is no such file"),
        (["notes.txt", "-o", "a.so"], "notes.txt: this is no .c"),
        (["broken.c", "-o", "broken.c"], "would overwrite a source"),
        (["broken.c", "-o", "a.so"], "broken.c:1"),
        (["unlinked.c", "-o", "a.so"], "nowhere"),
    ],
)
def test_what_cannot_be_built_says_why(tensorvet, arguments, words):
    Path("notes.txt").touch()
    Path("broken.c").write_text("int f( {")
    Path("unlinked.c").write_text("int nowhere(void); int f(void) { return nowhere(); }")
    run = tensorvet.plain("build", *arguments)
    assert run.status == 2
    assert words in run.err
    assert not Path("a.so").exists()
