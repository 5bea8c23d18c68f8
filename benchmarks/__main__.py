"""Runs the suites, prints Markdown tables, and writes the same results as JSON."""

import argparse
from pathlib import Path

from . import machine, python_calls, report, sampling, sampling_cuda
from .harness import measure
from .native import BUILD

# A suite is a module with a function `cases()`. The first line of its docstring heads its table.
SUITES = (sampling, sampling_cuda, python_calls)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "filters",
        nargs="*",
        metavar="FILTER",
        help="run only the cases whose SUITE/NAME contains all of these, as in: sampling 2^24",
    )
    parser.add_argument("--seconds", type=float, default=2.0, help="time budget of each case")
    parser.add_argument("--json", type=Path, default=BUILD / "benchmarks.json", help="output file")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    setup = machine.describe()
    print(report.setup_list(setup))

    results = {}
    for suite in SUITES:
        name = suite.__name__.rpartition(".")[2]
        cases = [
            case
            for case in suite.cases()
            if all(text in f"{name}/{case.name}" for text in arguments.filters)
        ]
        if cases:
            print(report.table_head(str(suite.__doc__).splitlines()[0]))
        for case in cases:
            results[f"{name}/{case.name}"] = result = measure(case, arguments.seconds)
            print(report.table_rows(result), flush=True)

    if not results:
        raise SystemExit(f"No case that can run here matches {' '.join(arguments.filters)}")
    arguments.json.write_text(report.to_json(setup, results))
    print(report.summary(list(results.values())))


if __name__ == "__main__":
    main()
