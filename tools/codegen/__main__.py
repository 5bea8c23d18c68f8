"""Usage: python -m tools.codegen LANGUAGE LIBRARY OUTPUT_FILE"""

import argparse
from collections.abc import Callable
from pathlib import Path

from tools.codegen import csharp
from tools.codegen.registry import Registry, read_registry

EMITTERS: dict[str, Callable[[Registry], str]] = {"csharp": csharp.emit}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.codegen")
    parser.add_argument("language", choices=EMITTERS)
    parser.add_argument("library", type=Path, help="the built libndforge")
    parser.add_argument("output", type=Path, help="the file to write")
    options = parser.parse_args()

    try:
        text = EMITTERS[options.language](read_registry(options.library))
    except (OSError, ValueError) as error:
        parser.exit(1, f"codegen: {error}\n")

    # An unchanged file keeps its date, so that what is compiled from it is not rebuilt.
    if not options.output.exists() or options.output.read_text(encoding="utf-8") != text:
        options.output.parent.mkdir(parents=True, exist_ok=True)
        options.output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
