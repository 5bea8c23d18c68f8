"""Times ndforge beside its peers. Run it with `./dev bench [FILTER...]`."""

import os

# Idle workers of OpenMP and OpenBLAS spin for up to 200 ms, which would slow the next contender.
# About 1 ms still keeps them awake between their own calls. Both read these as they load.
os.environ.setdefault("KMP_BLOCKTIME", "1")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "21")

# A cap on our instruction set holds for the peers' products too.
if os.environ.get("NDFORGE_SIMD") == "avx2":
    os.environ.update(
        ATEN_CPU_CAPABILITY="avx2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        OPENBLAS_CORETYPE="Haswell",
        OPENBLAS_L2_SIZE="512",  # With the 1024 of a newer core, these kernels crash on float64.
    )
