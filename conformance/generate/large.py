"""The cases of `check --large`. They are too big for literal values, so the oracle judges them."""

from __future__ import annotations

from collections.abc import Iterator

from .backward import OP, inputs_of
from .cases import Json, case, topic
from .grids import grid_of, inside, settings
from .tensors import Random, Shape, Tensor

ENDS = grid_of([[-1, -1], *inside(2, 4), [1, 1]])
FLOAT_LIMIT = (1 << 24) + 1  # the first count that float32 cannot hold: 97 * 257 * 673


def pixels(dtype: str, shape: Shape, strides: Shape | None = None, offset: int = 0) -> Tensor:
    return Tensor(dtype, shape, Random(1, 0, 100), strides, offset=offset)


def points(shape: Shape, strides: Shape | None = None, offset: int = 0) -> Tensor:
    return Tensor("float32", shape, Random(2, -1, 1), strides, offset=offset)


def sampling(name: str, x: Tensor, grid: Tensor, mode: str, layout: str = "nchw") -> Json:
    inputs = {"x": x.json(), "grid": grid.json()}
    given = settings(mode, "zeros", 1, layout=layout)
    return case("grid_sample", f"large/{name}", ["large-index"], inputs, None, given)


def deriving(name: str, x: Tensor, grid: Tensor, upstream: Tensor, layout: str = "nchw") -> Json:
    given = settings("linear", "zeros", 1, layout=layout)
    return case(OP, f"large/{name}", ["large-index"], inputs_of(x, grid, upstream), None, given)


def importing(name: str, rule: str, tensor: Tensor) -> Json:
    return case("from_dlpack", f"large/{name}", [rule], {"tensor": tensor.json()}, None)


@topic("offsets", "Few elements, gigabytes apart.", "large")
def offsets() -> Iterator[Json]:
    far = (1 << 30) + 5  # float32 elements, so past 2^32 bytes
    x = pixels("float32", [1, 2, 3, 4])
    yield sampling("x-offset-past-uint32", pixels("float32", x.shape, offset=far), ENDS, "linear")
    yield sampling("grid-offset-past-uint32", x, points([1, 2, 3, 2], offset=far), "linear")
    for name, step in {"int32": (1 << 31) + 64, "uint32": (1 << 32) + 64}.items():
        wide = pixels("uint8", [1, 2, 3, 4], [0, step, 4, 1])
        yield sampling(f"channel-stride-past-{name}", wide, ENDS, "nearest")
        tall = pixels("uint8", [1, 2, 3, 4], [0, 4, step // 2, 1])
        yield sampling(f"row-offset-past-{name}", tall, ENDS, "linear")
        yield importing(f"stride-past-{name}", "strided", pixels("uint8", [2, 9], [step, 1]))
    apart = pixels("float32", [2, 3, 4, 2], [-far, 8, 2, 1], offset=far)
    grid = points([2, 2, 3, 2], [far, 6, 2, 1])
    yield sampling("batches-4-gib-apart", apart, grid, "linear", "nhwc")
    upstream = pixels("float32", [2, 2, 3, 2], [far, 6, 2, 1])
    yield deriving("batches-4-gib-apart", apart, grid, upstream, "nhwc")
    upstream = pixels("float32", [1, 2, 2, 3], offset=far)
    yield deriving("grad-output-offset-past-uint32", x, points([1, 2, 3, 2]), upstream)
    # One plane stands for every channel of x, so only grad_x takes memory.
    x = pixels("float32", [1, 513, 1024, 1024], [0, 0, 1024, 1])
    yield deriving("grad-x-past-2-gib", x, ENDS, pixels("float32", [1, 513, 2, 3]))
    yield importing("offset-past-uint32", "byte-offset", pixels("float32", [3, 5], offset=far))


@topic("past-uint16", "More batches or channels than a launch axis holds.", "large")
def counts() -> Iterator[Json]:
    x, grid = pixels("float32", [65537, 2, 2, 3]), points([65537, 1, 2, 2])
    yield sampling("batch-past-uint16", x, grid, "linear")
    yield deriving("batch-past-uint16", x, grid, pixels("float32", [65537, 2, 1, 2]))
    x, grid = pixels("float32", [65537, 2, 2, 2, 3]), points([65537, 1, 1, 1, 3])
    yield sampling("batch-past-uint16-3d-nhwc", x, grid, "nearest", "nhwc")
    yield sampling("channels-past-uint16", pixels("float32", [1, 65537, 2, 3]), ENDS, "cubic")
    x, upstream = pixels("float32", [1, 65537, 2, 3]), pixels("float32", [1, 65537, 2, 3])
    yield deriving("channels-past-uint16", x, points([1, 2, 3, 2]), upstream)
    x, upstream = pixels("float32", [1, 1, 300, 300]), pixels("float32", [1, 1, 257, 259])
    yield deriving("points-past-uint16", x, points([1, 257, 259, 2]), upstream)
    yield importing("rows-past-uint16", "strided", pixels("int16", [65537, 3], [1, 65537]))


@topic("past-float32", "Counts of 2^24 + 1.", "large")
def float_limit() -> Iterator[Json]:
    x = pixels("float32", [1, 673, 3, 4])
    yield sampling("outputs-past-float32", x, points([1, 97, 257, 2]), "nearest")
    x = pixels("float32", [1, 1, 5, 7])
    yield sampling("points-past-float32", x, points([1, 97 * 257, 673, 2]), "linear")
    x, upstream = pixels("float32", [1, 1, 97 * 257, 673]), pixels("float32", [1, 1, 2, 3])
    yield deriving("pixels-past-float32", x, ENDS, upstream)
    yield importing("elements-past-float32", "contiguous", pixels("float32", [FLOAT_LIMIT]))


@topic("past-int32", "More than 2^31 elements.", "large")
def past_int32() -> Iterator[Json]:
    yield sampling("x-past-int32", pixels("uint8", [1, 2049, 1024, 1024]), ENDS, "linear")
    yield sampling("plane-past-int32", pixels("int8", [1, 46400, 46400, 1]), ENDS, "linear", "nhwc")
    x, grid = pixels("uint8", [1, 3, 4, 32769]), points([1, 256, 256, 2])
    yield sampling("output-past-int32", x, grid, "nearest", "nhwc")
    x, upstream = pixels("float32", [1, 2049, 1024, 1024]), pixels("float32", [1, 2049, 2, 3])
    yield deriving("x-past-int32", x, ENDS, upstream)
    x, upstream = pixels("float16", [32769, 16, 64, 64]), pixels("float16", [32769, 16, 1, 1])
    grid = Tensor("float16", [32769, 1, 1, 2], Random(2, -1, 1))
    yield deriving("batches-past-int32", x, grid, upstream)
    yield importing("elements-past-int32", "contiguous", pixels("uint8", [32769, 65536]))
