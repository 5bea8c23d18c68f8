"""Checks the packages in a folder: their size, their licences and what their libraries need."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

MAX_CPU_BYTES = 15_000_000
MAX_GLIBC = (2, 28)
GLIBC = {"ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "librt"}
# The extension must share the unwinder that glibc itself loads to end a thread.
EXTENSION_NEEDS = {"libgcc_s", "libndforge"}

ROOT = Path(__file__).parents[1]
CPU_LICENCES = {"LICENSE", *(path.name for path in (ROOT / "licenses").iterdir())}
CUDA_LICENCES = {"LICENSE", "GCC-runtime.txt", "NVIDIA-CUDA-EULA.txt"}
SPDX_NAMES = {
    "DLPack.txt": "Apache-2.0",
    "GCC-runtime.txt": "GPL-3.0-or-later WITH GCC-exception-3.1",
    "Highway.txt": "Apache-2.0",  # Our choice of its two.
    "LICENSE": "Apache-2.0",
    "NVIDIA-CUDA-EULA.txt": "LicenseRef-NVIDIA-CUDA-EULA",
    "fmt.txt": "MIT",
    "nlohmann-json.txt": "MIT",
}
# The files in which a package may declare its licences, and how.
DECLARATIONS = {
    "*.nuspec": r'<license type="expression">(.+)</license>',
    "*.dist-info/METADATA": r"^License-Expression: (.+)",
    "*/PKG-INFO": r"^License-Expression: (.+)",
    "*/lib*/pkgconfig/ndforge.pc": r"^License: (.+)",
    "README.md": r"^SPDX-License-Identifier: (.+)",
    "*/share/doc/*/README.md": r"^SPDX-License-Identifier: (.+)",
}


def declaration_faults(folder: Path, licences: set[str]) -> Iterator[str]:
    expected = " AND ".join(sorted({SPDX_NAMES[name] for name in licences}))
    declared = {
        expression
        for files, pattern in DECLARATIONS.items()
        for path in folder.glob(files)
        for expression in re.findall(pattern, path.read_text(encoding="utf-8"), re.M)
    }
    if declared != {expected}:
        yield f"it must declare the licence {expected!r}, but declares {sorted(declared)}"


def library_faults(library: Path) -> Iterator[str]:
    command = ["readelf", "--dynamic", "--version-info", "--wide", str(library)]
    report = subprocess.check_output(command, text=True)
    allowed = GLIBC | EXTENSION_NEEDS if library.name.startswith("_core.") else GLIBC
    for name in set(re.findall(r"\(NEEDED\).*\[(.+)\.so", report)) - allowed:
        yield f"{library.name} needs {name}"
    for path in set(re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", report)) - {"$ORIGIN"}:
        yield f"{library.name} searches {path}"
    for major, minor in set(re.findall(r"GLIBC_(\d+)\.(\d+)", report)):
        if (int(major), int(minor)) > MAX_GLIBC:
            yield f"{library.name} needs glibc {major}.{minor}"


def package_faults(package: Path) -> Iterator[str]:
    is_cuda = "cuda" in package.name.lower()
    is_zip = package.suffix in (".whl", ".nupkg")
    if is_zip and not is_cuda and package.stat().st_size >= MAX_CPU_BYTES:
        yield f"it must be under {MAX_CPU_BYTES:,} bytes"

    with tempfile.TemporaryDirectory() as folder:
        if is_zip:
            shutil.unpack_archive(package, folder, "zip")
        else:
            shutil.unpack_archive(package, folder, filter="data")
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        names = {path.name for path in files}
        licences = CUDA_LICENCES if is_cuda else CPU_LICENCES
        for name in licences - names:
            yield f"it lacks {name}"
        yield from declaration_faults(Path(folder), licences)
        if is_zip and "libmxnet.so" in names:
            yield "it holds libmxnet.so"
        for path in files:
            if ".so" in path.suffixes and not path.is_symlink():
                yield from library_faults(path)


def main() -> None:
    faults: list[str] = []
    for package in sorted(Path(sys.argv[1]).iterdir()):
        print(f"{package.stat().st_size / 1e6:6.1f} MB  {package.name}")
        faults += [f"{package.name}: {fault}" for fault in package_faults(package)]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
