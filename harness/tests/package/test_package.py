"""The examples, built outside the source tree against the unpacked CPack archive."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command import COMMAND, Tensorvet

ROOT = Tensorvet.root


def run(*command, status=0, **settings):
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert (done.returncode == 0) == (status == 0), done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    config = COMMAND.parents[1] / "CPackConfig.cmake"
    run("cpack", "--config", config, "-B", folder)
    (archive,) = folder.glob("*.tar.gz")
    run("tar", "-xf", archive, "-C", folder)
    shutil.rmtree(folder / "_CPack_Packages")
    return (folder / archive.name.removesuffix(".tar.gz")).rename(folder / "moved here")


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: shutil.copytree(ROOT / "examples" / name, tmp_path / name)


def build(source, prefix):
    said = run("cmake", "-S", source, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    return said


def test_the_archive_stands_alone(prefix, tmp_path):
    for verb in (["check"], ["fuzz", "--cases", "1000", "--seed", "1"]):
        assert "cpu" in run(prefix / "bin" / "tensorvet", *verb, cwd=tmp_path)
    for file in (prefix / "lib" / "cmake").rglob("*.cmake"):
        assert str(ROOT) not in file.read_text()
        assert "libcudart" not in file.read_text()


def test_c(prefix, example):
    source = example("c") / "contiguous.c"
    command = prefix / "bin" / "tensorvet"
    run(command, "build", source, "-o", "example.so", "--", "-std=c99")
    run(command, "check", "--impl", "example.so")
    run(command, "fuzz", "--impl", "example.so", "--cases", "50000", "--seed", "1")


@pytest.mark.parametrize("name", ["vector.c", "vector.cpp", "vector.py"])
def test_dlpack(prefix, example, name):
    command, impl = prefix / "bin" / "tensorvet", example("dlpack") / name
    if impl.suffix != ".py":
        run(command, "build", impl, "-o", impl := "vector.so")
    for verb in (["check"], ["fuzz", "--cases", "3000", "--seed", "1"]):
        run(command, *verb, "--impl", impl, "--python", sys.executable, "--json", "out.json")
        rules = json.loads(Path("out.json").read_text())["implementations"][0]["rules"]
        for rule in ("from_dlpack.release", "to_dlpack.lifetime", "is_contiguous_as.column-major"):
            assert rules[rule]["passed"] > 0, rule


@pytest.mark.parametrize(
    ("name", "right", "wrong", "diagnosis"),
    [
        ("linear.cpp", "slope * scale", "slope", "gradient-scale"),
        ("nearest.py", "np.add.at(grad_x, ", "grad_x.__setitem__(", "overwrites"),
    ],
)
@pytest.mark.slow
def test_gradients(prefix, example, name, right, wrong, diagnosis):
    command, source = prefix / "bin" / "tensorvet", example("gradients") / name
    impl = source if source.suffix == ".py" else "gradients.so"
    for status, diagnoses in enumerate([[], [diagnosis]]):
        if impl != source:
            run(command, "build", source, "-o", impl)
        flags = ["--impl", impl, "--python", sys.executable, "--json", "out.json", "--seed", "1"]
        run(command, "fuzz", *flags, "--cases", "3000", "--min-cases", "2000", status=status)
        findings = json.loads(Path("out.json").read_text())["implementations"][0]["findings"]
        assert [finding["diagnosis"]["id"] for finding in findings] == diagnoses
        source.write_text(source.read_text().replace(right, wrong))


@pytest.mark.slow
def test_cpp_passes_and_then_fails_with_a_fault(prefix, example):
    source = example("cpp")
    build(source, prefix)
    assert "100% tests passed" in run("ctest", "--test-dir", "build", "--no-tests=error")
    kernel = source / "sampler.cpp"
    kernel.write_text(kernel.read_text().replace("j >= width", "j > width"))
    # Most cases now cost a process. libFuzzer gets a tenth of them, and needs some hundreds.
    lists = source / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("OP grid_sample", "OP grid_sample CASES 20000"))
    build(source, prefix)
    report = run("ctest", "--test-dir", "build", "--output-on-failure", status=1)
    assert "\n0% tests passed" in report
    assert "outside x" in report


def test_a_project_with_libraries_known_faults_and_regressions(prefix, example):
    source = shutil.copytree(Path(__file__).with_name("kernels"), Path("kernels"))
    said = build(source, prefix)
    assert "reference.libfuzzer is left out: it needs SOURCES" in said
    if "has no libFuzzer" in said:
        pytest.skip("this compiler has no libFuzzer")
    assert re.findall(r"tensorvet: (.*) is not instrumented", said) == ["vendor"]
    commands = [c["command"] for c in json.loads(Path("build/compile_commands.json").read_text())]
    for library in ("extents", "scan", "kernel"):
        assert not any("-fsanitize" in c for c in commands if f"/{library}.dir/" in c)
        assert any("fuzzer-no-link" in c for c in commands if f"/{library}_instrumented.dir/" in c)
    # Two of the three plug-ins are built alike, and so only once.
    built = re.findall(
        r"/(\w+)\.dir/plugin\.c\.o -c", run("ninja", "-C", "build", "-t", "commands")
    )
    assert sorted(built) == ["fuzzer", "fuzzer_plugin", "tuned_plugin"]

    known = ["--write-known", source / "tests" / "known.json", "--seed", "1", "--cases", "20000"]
    plugin = ["--impl", "build/tests/libfuzzer_plugin.so", "--op", "is_contiguous"]
    assert "unit-axis" in run(prefix / "bin" / "tensorvet", "fuzz", *plugin, *known, status=1)
    assert re.search(r"[1-9]\d* known", run("ctest", "--test-dir", "build", "-V", "-R", "itself"))

    def ctest(pattern, **variables):
        line = ["ctest", "--test-dir", "build", "--output-on-failure", "-R", pattern]
        report = subprocess.run(line, capture_output=True, text=True, env=os.environ | variables)
        return dict(re.findall(r"Test +#\d+: (\S+) \.+\W+(\w+)", report.stdout)), report.stdout

    assert ctest("^fuzzer(.libfuzzer)?$")[0] == {"fuzzer": "Passed", "fuzzer.libfuzzer": "Passed"}
    outcomes, report = ctest("^fuzzer(.libfuzzer)?$", OVERRUN="1")
    assert outcomes == {"fuzzer": "Passed", "fuzzer.libfuzzer": "Failed"}
    assert "extents.c" in report

    # The folder of REGRESSIONS is missing, then has no finding, and then gains one.
    saved = source / "tests" / "saved"
    plain, sanitized = "fuzzer.regressions", "fuzzer.libfuzzer.regressions"
    outcomes, report = ctest("regressions")
    assert (outcomes, str(saved) in report) == ({plain: "Failed", sanitized: "Failed"}, True)
    saved.mkdir()
    (saved / "README.md").touch()
    assert ctest("regressions")[0] == {plain: "Skipped", sanitized: "Skipped"}
    shutil.copytree("build/tests/fuzzer.libfuzzer-findings", saved, dirs_exist_ok=True)
    assert ctest("regressions", OVERRUN="1")[0] == {plain: "Passed", sanitized: "Failed"}
    assert ctest("regressions")[0] == {plain: "Passed", sanitized: "Passed"}


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
@pytest.mark.slow
def test_cuda_builds_and_passes_or_is_skipped(prefix, example):
    build(example("cuda"), prefix)
    report = run("ctest", "--test-dir", "build", "--no-tests=error")
    assert "Skipped" in report or shutil.which("nvidia-smi")


@pytest.mark.skipif(not shutil.which("clang++-19"), reason="the emulation needs clang")
@pytest.mark.slow
def test_emulated_cuda_passes_and_then_fails_with_a_fault_in_a_header(prefix, example):
    source = example("cuda_sampler")
    build(source, prefix)
    assert "0 tests failed out of 3" in run("ctest", "--test-dir", "build")
    with (source / "sampler.cuh").open("a") as header:
        header.write("#define __syncthreads()\n")
    build(source, prefix)
    report = run("ctest", "--test-dir", "build", "--output-on-failure", status=1)
    assert "3 tests failed out of 3" in report
    assert "sampler.cu:" in report


@pytest.mark.slow
def test_a_declared_operation_passes_and_then_fails_under_ctest(prefix, example, monkeypatch):
    monkeypatch.setenv("TENSORVET_PYTHON", sys.executable)
    source = example("operations")
    build(source, prefix)
    assert "100% tests passed" in run("ctest", "--test-dir", "build", "--no-tests=error")
    kernel = source / "softmax.cpp"
    kernel.write_text(kernel.read_text().replace("i < columns; ++i) y", "i <= columns; ++i) y"))
    build(source, prefix)
    assert "\n0% tests passed" in run("ctest", "--test-dir", "build", status=1)
    if Path("build/fuzzer").exists():
        assert "a call of softmax" in run("build/fuzzer", "-runs=1000", "-seed=1", status=1)


def test_the_libraries_link(prefix, example):
    build(shutil.copytree(Path(__file__).with_name("consumer"), "consumer"), prefix)
    run("build/consumer")


@pytest.fixture
def pytest_with_package(prefix, tmp_path):
    """The package as the wheel lays it out. scripts/test-install builds the wheel itself."""
    package = shutil.copytree(ROOT / "harness/python/tensorvet", tmp_path / "site" / "tensorvet")
    (package / "prefix").symlink_to(prefix)
    environment = {**os.environ, "PYTHONPATH": str(package.parent)}
    return lambda *line, **more: run(sys.executable, "-m", *line, env=environment, **more)


def test_python_passes_and_then_fails_with_a_fault(example, pytest_with_package):
    source = example("python") / "test_sampler.py"
    source.write_text(source.read_text().replace("100_000", "10_000"))
    assert "2 passed" in pytest_with_package("pytest", source)
    source.write_text(source.read_text().replace("np.rint(", "np.floor(0.5 + "))
    report = pytest_with_package("pytest", source, status=1)
    assert "2 failed" in report
    assert "grid_sample.nearest-ties" in report
    assert "tensorvet" in pytest_with_package("tensorvet", "--version")


def test_python_errors(example, pytest_with_package):
    shutil.copy(Path(__file__).with_name("python_api.py"), "test_api.py")
    assert "16 passed, 1 skipped" in pytest_with_package("pytest", "test_api.py")


@pytest.mark.skipif(not shutil.which("gdb"), reason="there is no gdb")
@pytest.mark.slow
@pytest.mark.parametrize("name", ["walkthrough", "operations"])
def test_the_commands_of_a_page(prefix, example, name):
    folder = example(name)
    environment = {**os.environ, "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    environment["TENSORVET_PYTHON"] = sys.executable
    page = (ROOT / f"docs/{name}.md").read_text()
    blocks = re.findall(r"```(sh|text)\n(.*?)```", page, re.DOTALL)
    assert {language for language, _ in blocks} == {"sh", "text"}
    said = ""
    for language, text in blocks:
        for line in filter(None, text.splitlines()):
            if language == "text":
                assert line in said
                continue
            done = subprocess.run(
                line, shell=True, cwd=folder, env=environment, capture_output=True, text=True
            )
            said = done.stdout + done.stderr
            assert done.returncode == line.endswith("# exits with 1"), line + said


def test_the_guide_quotes_the_examples():
    guide = "".join(
        (ROOT / "docs" / name).read_text()
        for name in ("plugins.md", "dlpack.md", "cuda.md", "operations.md")
    )
    quotes = re.findall(r"\]\(\.\./(examples/\S+)\):\n\n```\w+\n(.*?)```", guide, re.DOTALL)
    assert len(quotes) >= 7
    for path, text in quotes:
        assert text in (ROOT / path).read_text(), path
