# Formatters, linters and type checkers.
channels:
  - conda-forge
dependencies:
  - clang-tools=22
  - clang-22  # for the built-in headers that clang-tidy needs
  - ruff
  - mypy
