# The libraries that we time ourselves against.
channels:
  - conda-forge
dependencies:
  - benchmark
  - mkl-devel
  - numpy>=2
  - pytorch-cpu>=2.10
