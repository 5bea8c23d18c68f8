"""Runs the suites, prints Markdown tables, and writes the same results as JSON."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from . import (
    checkpoints,
    distributions,
    machine,
    matmul,
    matmul_layers,
    mxnet_calls,
    optimizers,
    plans,
    python_calls,
    report,
    sampling,
    sampling_cuda,
    tensor_math,
    tensor_math_cuda,
    training,
)
from .harness import Result, measure
from .native import BUILD
from .sweep import csharp, cuda, interfaces, python, scaling
from .sweep import optimizers as optimizer_sweep


@dataclass(frozen=True)
class Suite:
    # It has a function `cases()`. The first line of its docstring heads its table.
    module: ModuleType
    # The time budget of each case.
    seconds: float = 2.0
    # Whether a case gets one line, and the suite a summary.
    is_compact: bool = False
    # The least acceptable geometric mean of our ratios to the fastest peer.
    mean_floor: float | None = None


SUITES = (
    Suite(sampling),
    Suite(sampling_cuda),
    Suite(plans),
    Suite(checkpoints),
    Suite(optimizers),
    Suite(python_calls),
    Suite(mxnet_calls, seconds=0.3),
    Suite(tensor_math, seconds=0.2, is_compact=True, mean_floor=1.5),
    Suite(tensor_math_cuda, seconds=0.2, is_compact=True),
    Suite(matmul, seconds=0.5),
    Suite(matmul_layers, seconds=0.2, is_compact=True, mean_floor=1.5),
    Suite(distributions, seconds=0.5),
    Suite(training),
    Suite(python, seconds=0.03, is_compact=True, mean_floor=2),
    Suite(cuda, seconds=0.03, is_compact=True),
    Suite(optimizer_sweep, seconds=0.1, is_compact=True, mean_floor=2),
    Suite(interfaces, seconds=0.02, is_compact=True, mean_floor=2),
    Suite(csharp, seconds=0.05, is_compact=True),
    Suite(scaling, seconds=0),
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "filters",
        nargs="*",
        metavar="FILTER",
        help="run only the cases whose SUITE/NAME contains all of these, as in: sampling 2^24",
    )
    parser.add_argument(
        "--seconds", type=float, help="time budget of each case; suites have their own"
    )
    parser.add_argument("--json", type=Path, default=BUILD / "benchmarks.json", help="output file")
    return parser.parse_args()


def run(suite: Suite, filters: list[str], seconds: float) -> dict[str, Result]:
    name = suite.module.__name__.partition(".")[2]
    cases = [
        case
        for case in suite.module.cases()
        if all(text in f"{name}/{case.name}" for text in filters)
    ]
    if not cases:
        return {}
    head, rows = report.COMPACT if suite.is_compact else report.DETAILED
    print(f"\n## {str(suite.module.__doc__).splitlines()[0].rstrip('.')}\n\n{head}")
    results = {}
    for case in cases:
        results[f"{name}/{case.name}"] = result = measure(case, seconds)
        print(rows(result), flush=True)
    if suite.is_compact:
        print(report.overview(list(results.values()), suite.mean_floor))
    return results


def main() -> None:
    arguments = parse_arguments()
    setup = machine.describe()
    print(report.setup_list(setup))

    results: dict[str, Result] = {}
    for suite in SUITES:
        seconds = suite.seconds if arguments.seconds is None else arguments.seconds
        results |= run(suite, arguments.filters, seconds)

    if not results:
        raise SystemExit(f"No case that can run here matches {' '.join(arguments.filters)}")
    arguments.json.write_text(report.to_json(setup, results))
    print(report.summary(list(results.values())))


if __name__ == "__main__":
    main()
