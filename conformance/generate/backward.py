"""What the grid_sample_backward topics have in common."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .cases import Json, any_of, case, error, values
from .gradients import Side, gradients
from .grids import Attributes, other_readings, usual_reading
from .sampling import Settings, output_shape
from .tensors import Shape, Tensor

OP = "grid_sample_backward"


def upstream_of(shape: Shape, dtype: str = "float32") -> Tensor:
    """Small odd numbers of both signs, with a period that no vector width divides."""
    return Tensor(dtype, shape, [2 * pow(2, i + 3, 29) - 29 for i in range(math.prod(shape))])


def inputs_of(x: Tensor, grid: Tensor, upstream: Tensor) -> dict[str, Json]:
    return {"x": x.json(), "grid": grid.json(), "grad_output": upstream.json()}


def derived(
    name: str,
    rules: Sequence[str],
    x: Tensor,
    grid: Tensor,
    attributes: Attributes,
    upstream: Tensor | None = None,
    or_error: str = "",
) -> Json:
    """A case that expects gradients. It lists every reading wherever they differ."""
    usual = usual_reading(attributes)
    given = upstream or upstream_of(output_shape(x, grid, usual), x.dtype)

    def outcome(reading: Settings, side: Side = Side.RIGHT) -> Json:
        grad_x, grad_grid = gradients(x, grid, given, reading, side)
        return {
            "outputs": {
                "grad_x": values(x.shape, grad_x, x.dtype),
                "grad_grid": values(grid.shape, grad_grid, grid.dtype),
            }
        }

    first = outcome(usual)
    others = [(rule, outcome(reading)) for rule, reading in other_readings(usual, x.dtype)]
    others += [("kink", outcome(usual, side)) for side in (Side.LEFT, Side.FLAT_EDGE)]
    others = [(rule, other) for rule, other in others if other != first]
    outcomes = [first, *(other for _, other in others), *([error(or_error)] if or_error else [])]
    rules = [*rules, *(rule for rule, _ in others)]
    return case(OP, name, rules, inputs_of(x, grid, given), any_of(outcomes), attributes)


def declined(
    name: str, rule: str, error_class: str, tensors: Sequence[Tensor], attributes: Attributes
) -> Json:
    """`tensors` are x, the grid and grad_output."""
    return case(OP, name, [rule], inputs_of(*tensors), error(error_class), attributes)
