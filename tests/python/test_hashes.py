"""Python and Rust reproduce the table of hashes that C and C# do."""

import csv
import hashlib
import json
import shutil

import ndforge as nd
import numpy as np
from support import LIBRARIES, NORMALS_OF_42, ROOT, bytes_of, lacks_peer, run, werror

TABLE = (ROOT / "tests" / "data" / "hashes.tsv").read_text()
ROWS = list(csv.DictReader((r for r in TABLE.splitlines() if r[0] != "#"), delimiter="\t"))


def shape_of(row):
    return () if row["shape"] == "-" else tuple(map(int, row["shape"].split(",")))


def fill(row, out):
    pairs = [] if row["params"] == "-" else [pair.split("=") for pair in row["params"].split()]
    params = {key: text if text.isidentifier() else json.loads(text) for key, text in pairs}
    generator = nd.Generator(int(row["seed"]))
    family, name = row["op"].split(".")
    if family == "init":
        return getattr(nd.init, name.title().replace("_", ""))(**params)(out, generator)
    return getattr(getattr(nd, family), name)(**params, generator=generator, out=out)


def assert_table_matches(results):
    hashes = [hashlib.sha256(result).hexdigest() for result in results]
    assert hashes
    assert [row for row, got in zip(ROWS, hashes, strict=True) if got != row["sha256"]] == []


def test_the_table_has_the_extreme_seeds():
    assert {0, 2**63, 2**64 - 1} <= {int(row["seed"]) for row in ROWS}


def test_our_arrays_reproduce_the_table(device):
    assert_table_matches(
        bytes_of(fill(row, nd.empty(shape_of(row), row["dtype"], device))) for row in ROWS
    )


def test_categorical_whose_weights_do_not_fit_in_the_table(device):
    weights = nd.asarray([1, 0, 2.5, 4, 0.25], device=device)
    x = nd.random.categorical(weights, shape=10007, generator=nd.Generator(42))
    expected = "2d7877fdcf467c93c5962cf54b43de3121912f8ee7bd323017f132bdf3943214"
    assert hashlib.sha256(bytes_of(x)).hexdigest() == expected


def test_column_major_pytorch_tensors_reproduce_the_table(torch):
    def tensor(row):
        shape = shape_of(row)
        reverse = list(reversed(range(len(shape))))
        return torch.empty(shape[::-1], dtype=getattr(torch, row["dtype"])).permute(reverse)

    assert_table_matches(
        fill(row, tensor(row)).flatten().contiguous().view(torch.uint8).numpy() for row in ROWS
    )


def build_rust(source, folder):
    if shutil.which("rustc") is None:
        lacks_peer("rustc")
    program = folder / source.stem
    linking = ["-L", LIBRARIES, "-C", f"link-arg=-Wl,-rpath,{LIBRARIES}"]
    run("rustc", "--edition", "2024", *werror("-Dwarnings"), source, "-o", program, *linking)
    return program


def test_rust_reproduces_the_table(tmp_path):
    program = build_rust(ROOT / "tests" / "python" / "run_hash_table.rs", tmp_path)
    run(program, input=TABLE, cwd=tmp_path)
    assert_table_matches((tmp_path / str(number)).read_bytes() for number in range(len(ROWS)))


def test_the_rust_example_prints_the_known_values(tmp_path):
    printed = run(build_rust(ROOT / "examples" / "rust" / "draw.rs", tmp_path))
    assert np.float32(json.loads(printed)).tolist() == NORMALS_OF_42.tolist()
