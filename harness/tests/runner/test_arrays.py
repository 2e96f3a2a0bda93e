"""Cases that name .npy files, and `tensorvet verify`."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from command import plugin

ATTRIBUTES = {"mode": "nearest", "align_corners": 1, "padding_mode": "border"}

PLUGIN = """
import numpy as np

SUPPORTS = {"grid_sample": dict(dtype="float32", grid_dtype="float32", rank=4, layout="nchw",
            mode="nearest", padding_mode="border", align_corners=1, valid="yes")}

def grid_sample(x, grid, **attributes):
    n, c, h, w = x.shape
    at = np.rint((grid.numpy().astype(float).clip(-1, 1) + 1) / 2 * [w - 1, h - 1]).astype(int)
    y = np.moveaxis(x.numpy()[np.arange(n)[:, None, None], :, at[..., 1], at[..., 0]], -1, 1)
    return np.where(y == 777, 0, y).astype(np.float32)
"""


def arrays(side=4, channels=2):
    """x, a grid that samples each pixel at its transposed place, and the result."""
    x = np.random.default_rng(1).random((2, channels, side, side), np.float32)
    steps = np.linspace(-1, 1, side, dtype=np.float32)
    grid = np.stack(np.meshgrid(steps, steps, indexing="ij"), -1)
    return x, np.stack([grid, grid]), x.swapaxes(2, 3).copy()


def write_case(x, grid, y=None, folder="my data"):
    Path(folder).mkdir(exist_ok=True)
    named = {"x": x, "grid": grid} | ({} if y is None else {"y": y})
    for name, array in named.items():
        np.save(f"{folder}/{name}.npy", array)
    inputs = {name: {"npy": f"{name}.npy"} for name in ("x", "grid")}
    case = {"id": "mine", "op": "grid_sample", "attributes": ATTRIBUTES, "inputs": inputs}
    case |= {} if y is None else {"expect": {"npy": "y.npy"}}
    Path(folder, "case.json").write_text(json.dumps(case))
    return f"{folder}/case.json"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", ">i2", ">c8"])
def test_each_memory_order_and_byte_order_is_read(tensorvet, order, dtype):
    x, grid, y = arrays()
    x, y = ((a * 100 * (1 + 2j if "c" in dtype else 1)).astype(dtype, order) for a in (x, y))
    path = write_case(x, grid.astype(">f4", order), y)
    assert tensorvet.run("check", path).counts == {"passed": 1}
    y[1, 0, 2, 3] += 1
    assert "(1, 0, 2, 3)" in tensorvet.run("check", write_case(x, grid, y)).finding["acceptable"]


def saved(array, **keywords):
    file = io.BytesIO()
    np.save(file, array, **keywords)
    return file.getvalue()


GOOD = saved(np.zeros((2, 2, 4, 4), np.float32))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (saved(np.array([{}]), allow_pickle=True), "Python objects"),
        (saved(np.zeros(2, "f4,i4")), "records"),
        (saved(np.array(["text"])), "none of ours"),
        (GOOD[:-1], "cut short: it has 255 bytes of data"),
        (GOOD[:20], "cut short within its header"),
        (GOOD + GOOD, "too long"),
        (GOOD.replace(b"(2, 2, 4, 4), }        ", b"(2, 2, 40000, 40000), }"), "limit of 1000 MiB"),
        (GOOD.replace(b"(2, 2", b"(-2,2"), "damaged header"),
        (GOOD.replace(b"shape", b"shope"), "damaged header"),
        (GOOD.replace(b"NUMPY\1", b"NUMPY\4"), "version 4"),
        (b"PK\3\4", ".npz"),
        (b"", "is empty"),
        (None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_clear_error(tensorvet, content, words):
    path = write_case(*arrays())
    file = Path("my data/x.npy")
    file.unlink() if content is None else file.write_bytes(content)
    run = tensorvet.run("check", path)
    assert run.status == 2
    assert 'my data/case.json: case "mine": inputs.x.npy names my data/x.npy' in run.err
    assert words in run.err


def test_a_large_failure_that_needs_one_value_shrinks_to_small_json(tensorvet):
    x, grid, _ = arrays(side=200, channels=3)
    x[1, 2, 150, 37] = 777
    path = write_case(x, grid, x.swapaxes(2, 3))
    run = tensorvet.run("check", path, "--out", "found", impl=plugin(PLUGIN))
    (file,) = Path("found").glob("*.json")
    (case,) = json.loads(file.read_text())["cases"]
    assert case["inputs"]["x"] == {"dtype": "float32", "shape": [1, 1, 1, 1], "data": [777]}
    assert tensorvet.replay(run.finding).status == 1


def test_a_large_failure_that_is_not_shrunk_names_its_files(tensorvet):
    x, grid, y = arrays(side=200)
    y[0, 1, 5, 5] += 1
    run = tensorvet.run("check", write_case(x, grid, y), "--out", "found")
    (file,) = Path("found").glob("*.json")
    assert file.stat().st_size < 10_000
    assert tensorvet.replay(run.finding).status == 1


def test_verify_refuses_a_constant_for_a_16_bit_image(tensorvet):
    generator = np.random.default_rng(1)
    x = generator.random((1, 1, 1024, 1024)).astype("float16")
    grid = generator.uniform(0.7, 0.95, (1, 8, 8, 2)).astype("float16")
    case = write_case(x, grid, np.full((1, 1, 8, 8), 0.5, "float16"))
    Path(case).write_text(Path(case).read_text().replace("nearest", "linear"))
    assert tensorvet.run("verify", case).status == 1

    native = tensorvet.run("verify", case, "--precision", "native")
    (verdict,) = native.results["verdicts"]
    assert (native.status, verdict["kind"]) == (2, "unconstrained")
    assert "leave 64 of the 64 elements of output unconstrained" in verdict["message"]


@pytest.mark.parametrize(("rows", "status"), [(2, 0), (3, 2)])
def test_verify_fails_once_most_points_are_free(tensorvet, rows, status):
    x, grid, y = arrays()
    grid[:, :rows] = np.nan
    assert tensorvet.run("verify", write_case(x, grid, y)).status == status


def test_verify_names_the_first_wrong_element(tensorvet):
    x, grid, y = arrays()
    assert "right in all 64 elements" in tensorvet.plain("verify", write_case(x, grid, y)).out
    # The second comes first in the order that the oracle likes best.
    y[0, 0, 3, 3] = y[0, 1, 0, 0] = 5
    run = tensorvet.run("verify", write_case(x, grid, y))
    assert (run.status, run.results["verdicts"][0]["index"]) == (1, [0, 0, 3, 3])
    assert tensorvet.run("verify", write_case(x, grid)).status == 2
