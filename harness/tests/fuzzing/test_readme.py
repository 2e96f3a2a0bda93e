"""The README's kernel gives the finding that the README shows."""

import re
from pathlib import Path


def test_the_kernel_has_that_one_mistake(tensorvet):
    readme = (tensorvet.root / "README.md").read_text()
    kernel, shown = re.findall(r"```(?:python|text)\n(.*?)```", readme, re.DOTALL)
    plan = ["fuzz", "--cases", 3000, "--seed", 1, *tensorvet.flags("kernel.py")]
    Path("kernel.py").write_text(kernel)
    assert tensorvet.run(*plan).out.startswith(shown)
    Path("kernel.py").write_text(kernel.replace("np.floor", "np.rint").replace(" + 0.5", ""))
    assert tensorvet.run(*plan).status == 0
