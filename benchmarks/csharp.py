"""The times of the C# binding, from the program in csharp/."""

import json
import subprocess
import tempfile
from pathlib import Path

from .harness import Timer, measured_elsewhere
from .native import ROOT


def timer(case: str) -> Timer:
    command = ["dotnet", "run", "-c", "Release", "--project", str(ROOT / "benchmarks" / "csharp")]
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        command += ["--", "--filter", case, "--json", str(results)]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise RuntimeError(f"The C# benchmarks failed:\n{run.stdout}{run.stderr}")
        return measured_elsewhere(json.loads(results.read_text())[case] * 1e-9)
