"""`tensorvet build --emulate-cuda`, and what a run says of such a plug-in."""

import shutil
from pathlib import Path

import pytest
from command import HAS_LIBFUZZER, Tensorvet

LANGUAGE = Path(__file__).with_name("language.cu")
EXAMPLE = Tensorvet.root / "examples" / "cuda_sampler"

pytestmark = pytest.mark.skipif(not HAS_LIBFUZZER, reason="the emulation needs clang")


def build(tensorvet, *arguments):
    return tensorvet.plain("build", "--emulate-cuda", "-o", "plugin.so", *arguments)


def fuzz(tensorvet, *arguments, op="grid_sample", cases=300):
    return tensorvet.fuzz(*arguments, op=op, cases=cases, impl="plugin.so")


def build_example(tensorvet, right, wrong, *flags):
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    text = Path("sampler.cu").read_text()
    assert right in text
    Path("sampler.cu").write_text(text.replace(right, wrong))
    built = build(tensorvet, "plugin.cu", "sampler.cu", *flags)
    assert (built.status, built.err) == (0, "")


def test_the_language_and_the_runtime_in_every_order(tensorvet):
    built = build(tensorvet, LANGUAGE, "--", "-arch=sm_90", "-lineinfo", "-gencode", "arch=x")
    assert built.status == 0, built.err
    run = fuzz(tensorvet, op="is_contiguous", cases=40)
    assert (run.status, run.counts) == (0, {"passed": 40}), run.out


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
@pytest.mark.slow
def test_those_checks_are_cuda(tensorvet):
    built = tensorvet.plain("build", LANGUAGE, "-o", "plugin.so")
    assert built.status == 0, built.err


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            '__device__ void f() {\n asm volatile("exit;"); }',
            "kernel.cu:2: the CUDA emulation does not cover inline PTX",
        ),
        (
            "#include <cudnn.h>\ncudnnHandle_t handle;",
            "kernel.cu:2: the CUDA emulation does not cover cuDNN",
        ),
    ],
)
def test_what_is_not_covered_is_named(tensorvet, source, words):
    Path("kernel.cu").write_text(source)
    built = build(tensorvet, "kernel.cu")
    assert (built.status, words in built.err, Path("plugin.so").exists()) == (2, True, False)


def test_the_users_headers_come_first_and_the_toolkits_last(tensorvet):
    for name in ("own/launch.h", "own/cublas_v2.h"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"int own_{Path(name).stem};")
    Path("toolkit/crt").mkdir(parents=True)
    for name in ("crt/host_defines.h", "cuda_fp16.h", "curand.h"):
        Path("toolkit", name).write_text("#error the toolkit's")
    headers = ["launch.h", "cublas_v2.h", "cuda_fp16.h", "curand.h", "thrust/sort.h"]
    source = "".join(f"#include <{name}>\n" for name in headers)
    Path("kernel.cu").write_text(source + "half sum = own_launch + own_cublas_v2;")
    built = build(tensorvet, "kernel.cu", "--", "-Itoolkit", "-I", "own", "-Xcompiler", "-O1,-g")
    assert (built.status, built.err) == (0, "")


@pytest.mark.slow
def test_a_buffer_like_a_vast_input_is_no_hang(tensorvet):
    zeros = (
        "const size_t bytes = 4UL * sizes.batch * sizes.channels * sizes.height * sizes.width;"
        "void* like; cudaMalloc(&like, bytes); cudaMemset(like, 0, bytes); cudaFree(like);"
    )
    build_example(tensorvet, "  sample_kernel<<<", zeros + "sample_kernel<<<")
    run = fuzz(tensorvet, cases=9000)
    assert not run.findings
    assert "would read or copy all of an input of gigabytes" in run.out


def test_a_finding_has_its_line_block_and_thread_and_says_emulated(tensorvet):
    build_example(tensorvet, "threadIdx.x >= count", "threadIdx.x > count")
    run = fuzz(tensorvet, "--junit", "junit.xml", "--markdown", "summary.md")
    finding = run.finding
    frames = [(Path(frame["file"]).name, frame["function"]) for frame in finding["stack"]]
    assert frames == [("sampler.cu", "sample_kernel"), ("sampler.cu", "<<<launch>>>")]
    assert (finding["block"], finding["thread"]) == ([0, 0, 0], [1, 0, 0])
    assert finding["emulated"] and run.implementation["emulated"]
    tensorvet.plain("report", "results.json", "--html", "report.html")
    reports = [Path(name).read_text() for name in ("junit.xml", "summary.md", "report.html")]
    assert all("(emulated)" in text for text in (run.out, *reports))
    assert tensorvet.replay(finding).finding["summary"] == finding["summary"]


@pytest.mark.slow
def test_a_fault_in_a_kernel_can_be_known(tensorvet):
    build_example(tensorvet, "threadIdx.x >= count", "threadIdx.x > count")
    fuzz(tensorvet, "--write-known", "known.json")
    assert fuzz(tensorvet, "--known", "known.json").status == 0


def test_a_device_variable_is_private_to_its_file_unless_device_code_is_linked(tensorvet):
    for name in ("a.cu", "b.cu"):
        Path(name).write_text("__constant__ float table[2];")
    assert build(tensorvet, "a.cu", "b.cu").status == 0
    Path("b.cu").write_text(
        "extern __constant__ float table[2]; __global__ void k(float* y) { *y = *table; }"
    )
    assert build(tensorvet, "a.cu", "b.cu", "--", "-rdc=true").status == 0


def test_a_hang_names_its_thread(tensorvet):
    build_example(
        tensorvet,
        "  if (threadIdx.x >= count) return;",
        "  while (threadIdx.x == 5) (void)*(volatile float*)grid;\n"
        "  if (threadIdx.x >= count) return;",
    )
    run = fuzz(tensorvet, "--timeout", 0.02, "--startup-timeout", 0.2, "--fail-fast", "--no-shrink")
    assert (run.finding["kind"], run.finding["thread"]) == ("timeout", [5, 0, 0])


def test_sanitizers_and_libfuzzer_see_into_a_kernel(tensorvet):
    # The cast is undefined on a host, and harmless on a device.
    overrun = "volatile int far = int(1e30f * s.width); __syncthreads();"
    overrun += "float local[2] = {}; local[(s.channels > 2) * 2] = 1;"
    build_example(tensorvet, "__syncthreads();", overrun, "--sanitize")
    run = fuzz(tensorvet, "--engine", "libfuzzer", "--fail-fast")
    assert "no coverage" not in run.err
    assert "out of bounds" in run.finding["actual"] and run.counts["passed"] > 0


@pytest.mark.slow
def test_a_leak_on_the_device_is_found_before_it_wears_the_worker_out(tensorvet):
    leak = (
        "for (int i = 0; i < 100; ++i) { void* p; if (cudaMalloc(&p, 8)) return cudaErrorUnknown; }"
    )
    build_example(tensorvet, "  sample_kernel<<<", leak + "sample_kernel<<<")
    assert set(fuzz(tensorvet, "--no-shrink", op=None, cases=20).kinds) == {"leak"}
