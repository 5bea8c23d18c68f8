# The sanitizers and libFuzzer.
channels:
  - conda-forge
dependencies:
  - clang-22==22.1.5
  - compiler-rt22==22.1.5
  # What those need in turn.
  - compiler-rt22_linux-64==22.1.5
  - libclang-cpp22.1==22.1.5
  - libiconv==1.18
  - libllvm22==22.1.8
  - libxml2==2.15.4
  - libxml2-16==2.15.4
