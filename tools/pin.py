"""The body of `./dev pin`: moves every pinned version to the newest that fits with the others.

An environment file lists what we ask for, and then, under `INDIRECT`, what that needs in turn. To
add a package, put its bare name in the first part and run this.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path

BASE = Path("environment.yml")
LAYERS = sorted(Path("environments").glob("*.yml"))
USER_TOOLS = Path("tests/install/tools.yml")
NUGET = Path("Directory.Packages.props")
INDIRECT = "  # What those need in turn.\n"

# Choices that only a person should change.
LIMITS = [
    "cuda-version=13.2",
    "dotnet-sdk=10",
    "gxx=15",  # The newest that nvcc 13 accepts.
    "clang-tools=22",  # As clang-22, which has the built-in headers that clang-tidy needs.
    "jax>=0.10",  # Or the solver takes old peers, to keep some small library new.
    "pytorch-cpu>=2.10",
    "python=3.12",
    "sysroot_linux-64=2.28",  # The oldest glibc that the packages run on.
]

Versions = dict[str, str]


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def direct_part(file: Path) -> str:
    return file.read_text().partition(INDIRECT)[0]


def requested(*files: Path) -> list[str]:
    lists = (direct_part(file).partition("dependencies:")[2] for file in files)
    return [name for text in lists for name in re.findall(r"^  - ([\w.-]+)", text, re.M)]


def solve(names: list[str], limits: list[str]) -> Versions:
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "settings.yml")
        settings.write_text(json.dumps({"channels": ["conda-forge"], "pinned_packages": limits}))
        options = ["--dry-run", "--json", f"--rc-file={settings}", f"--prefix={folder}/env"]
        plan = json.loads(output_of("micromamba", "create", *options, *names))
    return {package["name"]: package["version"] for package in plan["actions"]["LINK"]}


def write(file: Path, versions: Versions) -> None:
    head, label, direct = direct_part(file).partition("dependencies:")
    direct = re.sub(r"(?m)^  - ([\w.-]+)\S*", lambda m: f"  - {m[1]}=={versions[m[1]]}", direct)
    indirect = sorted(versions.keys() - requested(file))
    lines = "".join(f"  - {name}=={versions[name]}\n" for name in indirect)
    file.write_text(head + label + direct + (INDIRECT + lines if lines else ""))


def pin_conda() -> Versions:
    # Solved together first, so that no layer changes a version that another has installed.
    together = solve(requested(BASE, *LAYERS), LIMITS)
    agreed = [f"{name}=={version}" for name, version in together.items()]
    base = solve(requested(BASE), agreed)
    write(BASE, base)
    for layer in LAYERS:
        versions = solve(requested(BASE, layer), agreed)
        own = (versions.keys() - base.keys()) | set(requested(layer))
        write(layer, {name: versions[name] for name in own})
    write(USER_TOOLS, solve(requested(USER_TOOLS), agreed))
    return base


def newest_release(package: str) -> str:
    found = output_of("dotnet", "package", "search", package, "--exact-match", "--format=json")
    feeds = json.loads(found)["searchResult"]
    versions: list[str] = [entry["version"] for feed in feeds for entry in feed["packages"]]
    return max(versions, key=lambda version: [int(part) for part in version.split(".")])


def pin_nuget() -> None:
    """Moves each package but those with a Label, which says why it is held."""
    entry = r'(<PackageVersion Include="([^"]+)" Version=")[^"]+(" />)'
    moved = re.sub(entry, lambda m: f"{m[1]}[{newest_release(m[2])}]{m[3]}", NUGET.read_text())
    NUGET.write_text(moved)


def main() -> None:
    sdk = {"version": pin_conda()["dotnet-sdk"], "rollForward": "disable"}
    pin_nuget()  # While global.json still names the SDK that is installed.
    Path("global.json").write_text(json.dumps({"sdk": sdk}, indent=2) + "\n")


if __name__ == "__main__":
    main()
