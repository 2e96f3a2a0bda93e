"""Small cases. The misbehaving plug-ins go wrong on rank 3 alone."""

import math


def tensor(*shape):
    return {"dtype": "float32", "shape": shape, "data": list(range(1, math.prod(shape) + 1))}


def import_case(name, *shape):
    return {"id": name, "op": "from_dlpack", "inputs": {"tensor": tensor(*shape)}}


def sample_case(name, x, grid):
    return {"id": name, "op": "grid_sample", "inputs": {"x": tensor(*x), "grid": tensor(*grid)}}


IMPORTS = [
    import_case("before", 2, 2),
    import_case("trigger", 2, 2, 2),
    import_case("after", 4),
]
UNEQUAL_RANKS = sample_case("unequal-ranks", (1, 1, 2, 2), (1, 1, 2))
UNEQUAL_RANKS["expect"] = {"error": "rank"}
#: PyTorch rejects it, and the references give the empty output.
OPEN_CASE = sample_case("open", (1, 1, 0, 2), (1, 0, 1, 2))
#: Text that would act, were it put into HTML, XML, Markdown, Python, C++ or a terminal.
HOSTILE = (
    "<script>document.title='injected'</script> ]]> & ``` | \x1b[31m\x01 */ \\\n#error\n"
    '"""\nopen("injected", "w")\n"""\r\u202e'
)
