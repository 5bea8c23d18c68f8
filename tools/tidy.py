"""Runs clang-tidy on what the build compiles. Arguments narrow it to paths that match them."""

import json
import re
import subprocess
import sys
from pathlib import Path

BUILD = Path("build").resolve()

# Options of GCC's that Clang rejects, and precompiled headers, which only GCC can read.
GCC_ONLY = re.compile(
    r" (-f(sched|no-tree-)\S+|-mstringop\S+|-Winvalid-pch|-include \S+cmake_pch\S+)"
)


def main() -> int:
    # nvcc's entries are left out: the host build of the CUDA backend covers the same files.
    entries = {
        entry["file"]: entry | {"command": GCC_ONLY.sub("", entry["command"])}
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if "nvcc" not in entry["command"] and not Path(entry["file"]).is_relative_to(BUILD)
    }
    database = BUILD / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    environment = Path(sys.prefix)
    (sysroot,) = environment.glob("*/sysroot")
    (gcc,) = environment.glob("lib/gcc/*/*")
    options = [f"--sysroot={sysroot}", f"--gcc-install-dir={gcc}", "-w"]
    options.append(f"-isystem{environment}/include")
    command = ["run-clang-tidy", "-quiet", "-hide-progress", f"-p={database}"]
    command += [f"-extra-arg={option}" for option in options]
    return subprocess.run(command + sys.argv[1:], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
