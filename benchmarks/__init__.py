"""Times ndforge beside its peers. Run it with `./dev bench [FILTER...]`."""

import os

# Idle workers of OpenMP and OpenBLAS spin for up to 200 ms, which would slow the next contender.
# About 1 ms still keeps them awake between their own calls. Both read these as they load.
os.environ.setdefault("KMP_BLOCKTIME", "1")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "21")
