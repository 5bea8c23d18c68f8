"""The table of hashes of every op and its gradient, on each backend."""

import os

import pytest
from support import LIBRARIES, ROOT, run

PROGRAM = LIBRARIES.parent / "bin" / "same_bits"
TABLE = ROOT / "tests" / "data" / "math_hashes.tsv"


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("level", ["baseline", "avx2", "avx512"])
def test_on_the_cpu(level, threads):
    settings = {"NDFORGE_SIMD": level, "NDFORGE_NUM_THREADS": str(threads)}
    assert run(PROGRAM, TABLE, "cpu", env=os.environ | settings) == "0 failures"


def test_on_cuda():
    assert run(PROGRAM, TABLE, "cuda") == "0 failures"


def test_an_op_without_a_row_fails(tmp_path):
    table = tmp_path / "table.tsv"
    table.write_text("# No rows.\n")
    with pytest.raises(AssertionError, match=r"math\.exp has no row"):
        run(PROGRAM, table, "cpu")
