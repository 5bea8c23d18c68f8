# Formatters, linters and type checkers.
channels:
  - conda-forge
dependencies:
  - clang-tools=22
  - ruff
  - mypy
