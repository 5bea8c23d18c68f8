# Builds libndforge_cuda.so.
channels:
  - conda-forge
dependencies:
  - cuda-nvcc==13.2.51
  - cuda-cudart-static==13.2.51
  - libcublas-dev==13.3.0.5
  # What those need in turn.
  - binutils_linux-64==2.46.1
  - cuda-driver-dev_linux-64==13.2.75
  - cuda-nvcc-dev_linux-64==13.2.51
  - cuda-nvcc-impl==13.2.51
  - cuda-nvcc-tools==13.2.51
  - cuda-nvcc_linux-64==13.2.51
  - cuda-nvrtc==13.2.78
  - cuda-nvvm-dev_linux-64==13.2.51
  - cuda-nvvm-impl==13.2.51
  - cuda-nvvm-tools==13.2.51
  - gcc_linux-64==15.3.0
  - gxx_linux-64==15.3.0
  - libcublas==13.3.0.5
  - libnvptxcompiler-dev==13.2.51
  - libnvptxcompiler-dev_linux-64==13.2.51
