# Formatters, linters and type checkers.
channels:
  - conda-forge
dependencies:
  - clang-tools==22.1.0
  - clang-22==22.1.5  # for the built-in headers that clang-tidy needs
  - ruff==0.16.9
  - mypy==1.20.0
  # What those need in turn.
  - clang-format==22.1.0
  - clang-format-22==22.1.0
  - compiler-rt22==22.1.5
  - compiler-rt22_linux-64==22.1.5
  - libclang-cpp22.1==22.1.5
  - libclang-cpp23.1==23.1.3
  - libclang13==23.1.3
  - libiconv==1.18
  - libllvm22==22.1.8
  - libllvm23==23.1.3
  - libxml2==2.15.4
  - libxml2-16==2.15.4
  - mypy_extensions==1.1.0
  - psutil==7.2.2
  - python-librt==0.8.1
