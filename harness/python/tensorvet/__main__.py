"""The `tensorvet` command. Python plug-ins run in this interpreter unless --python is given."""

import os
import sys

from tensorvet._run import command


def main() -> None:
    if sys.argv[1:] == ["--cmake-dir"]:
        print(command().parents[1] / "lib" / "cmake" / "tensorvet")
        return
    os.environ.setdefault("TENSORVET_PYTHON", sys.executable)
    if os.path.basename(sys.argv[0]) == "tensorvet":
        os.environ.setdefault("TENSORVET_COMMAND", sys.argv[0])
    os.execv(command(), [str(command()), *sys.argv[1:]])


if __name__ == "__main__":
    main()
