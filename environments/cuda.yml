# Builds libndforge_cuda.so.
channels:
  - conda-forge
dependencies:
  - cuda-nvcc
  - cuda-cudart-static
  - libcublas-dev
