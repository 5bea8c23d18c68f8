"""The examples and the manual's samples run."""

import os
import re
import runpy

import ndforge as nd
import pytest
from support import LIBRARIES, ROOT, run, werror

from .pages import by_page, marked

EXAMPLES = sorted((ROOT / "examples" / "python").glob("*.py"))
PYTHON = by_page(marked(None, "python"))
CSHARP = by_page(marked(None, "csharp"))
COMPILERS = {"c": ("gcc", "-std=c11"), "cpp": ("g++", "-std=c++20")}
BINDING = ROOT / "bindings" / "csharp" / "NDForge" / "bin" / "Release" / "net10.0" / "NDForge.dll"
PROJECT = f"""
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <Nullable>enable</Nullable>
    <ImplicitUsings>enable</ImplicitUsings>
    <TreatWarningsAsErrors Condition="'$(NDFORGE_WERROR)' == 'ON'">true</TreatWarningsAsErrors>
    <UseAppHost>false</UseAppHost>
    <NuGetAudit>false</NuGetAudit>
  </PropertyGroup>
  <ItemGroup><Reference Include="{BINDING}" /></ItemGroup>
</Project>
"""

# How many samples of each page no test runs. Each has its reason beside it.
NOT_RUN = {"docs/install.md": 1, "docs/random.md": 1}


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_confirms_its_claim(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.endswith(": True\n")


@pytest.mark.usefixtures("torch", "jax")
@pytest.mark.parametrize("page", PYTHON)
def test_a_pages_python_runs_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for sample in PYTHON[page]:
        exec(compile("\n" * (sample.line - 1) + sample.code, ROOT / page, "exec"), names)


@pytest.fixture(scope="module")
def csharp_program(tmp_path_factory):
    """One program for all pages, whose argument picks the page."""
    source, classes = "using NDForge;\n", []
    declaration = re.compile(r"^sealed class .*?^}\n", re.DOTALL | re.MULTILINE)
    for page, samples in CSHARP.items():
        body = "".join(f'#line {s.line} "{ROOT / page}"\n{s.code}' for s in samples)
        classes += declaration.findall(body)  # C# wants them after all the statements.
        body = declaration.sub("", body).replace("using NDForge;", "")
        source += f'if (args[0] == "{page}") {{\n{body}Console.WriteLine("finished");\n}}\n'
    folder = tmp_path_factory.mktemp("csharp")
    (folder / "Program.cs").write_text(source + "".join(classes))
    (folder / "Samples.csproj").write_text(PROJECT)
    run("dotnet", "build", "--disable-build-servers", "--output", "out", cwd=folder)
    return folder / "out" / "Samples.dll"


@pytest.mark.parametrize("page", CSHARP)
def test_a_pages_csharp_runs_in_order(page, csharp_program, tmp_path):
    environment = os.environ | {"NDFORGE_LIBRARY": str(LIBRARIES / "libndforge.so")}
    assert run("dotnet", csharp_program, page, cwd=tmp_path, env=environment).endswith("finished")


@pytest.mark.parametrize("sample", marked(None, *COMPILERS), ids=str)
def test_a_c_or_cpp_program_runs(sample, tmp_path):
    source = tmp_path / f"program.{sample.language}"
    source.write_text(f'#line {sample.line} "{ROOT / sample.page}"\n{sample.code}')
    flags = ["-Wall", *werror("-Werror"), f"-I{ROOT / 'include'}", f"-L{LIBRARIES}", "-lndforge"]
    run(*COMPILERS[sample.language], source, *flags, f"-Wl,-rpath,{LIBRARIES}", cwd=tmp_path)
    run(tmp_path / "a.out", cwd=tmp_path)


@pytest.mark.parametrize("sample", marked("run"), ids=str)
def test_shell_commands_succeed(sample, tmp_path):
    """They see the checkout through links, and their page's first C sample as program.c."""
    for entry in ROOT.iterdir():
        (tmp_path / entry.name).symlink_to(entry)
    if programs := by_page(marked(None, "c")).get(sample.page):
        (tmp_path / "program.c").write_text(programs[0].code)
    run("bash", "-euo", "pipefail", "-c", sample.code, cwd=tmp_path)


@pytest.mark.parametrize("sample", marked(None, "json"), ids=str)
def test_a_plan_file_is_as_the_library_writes_it(sample):
    assert nd.Plan.from_json(sample.code).to_json().strip() == sample.code.strip()


@pytest.mark.parametrize("sample", marked("excerpt of"), ids=str)
def test_an_excerpt_is_in_its_file(sample):
    def squeezed(text):
        return re.sub(r"\s+", " ", text).strip()

    assert squeezed(sample.code) in squeezed((ROOT / sample.detail).read_text())


def test_every_other_sample_says_what_runs_it_or_why_nothing_does():
    known = {"python", "csharp", "json", "text", *COMPILERS}
    assert [str(s) for s in marked(None) if s.language not in known] == []
    assert [str(s) for s in marked("run by") if not (ROOT / s.detail).is_file()] == []
    assert [str(s) for s in marked("not run") if not s.detail] == []
    assert {page: len(found) for page, found in by_page(marked("not run")).items()} == NOT_RUN
