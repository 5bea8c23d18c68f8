"""Each format against its definition, and its reference reader and writer."""

import hashlib
import json
import os
import struct
from pathlib import Path

import ndforge as nd
import numpy as np
import pytest
from support import DTYPES, NUMPY_DTYPES, bytes_of, sample_values

from . import by_hand
from .by_hand import entry, params_file, record, safetensors_file

MATRIX = np.float32([[1, 2, 3], [4, 5, 6]])
TRANSPOSED = [[1, 4], [2, 5], [3, 6]]


def described(arrays):
    return {name: (x.shape, x.dtype.name, bytes_of(x)) for name, x in arrays.items()}


def listed(arrays):
    return {name: x.tolist() for name, x in arrays.items()}


def assorted_tensors(torch):
    names = [name for name in DTYPES if name != "complex128"]
    tensors = {n: torch.tensor(sample_values(n), dtype=getattr(torch, n)) for n in names}
    return tensors | {'权重 "a"\\\n': torch.tensor(2.5), "": torch.ones(0, 3)}


# ---- safetensors


def test_the_reference_reads_our_safetensors(torch, safetensors, reference, tmp_path, device):
    path, tensors = tmp_path / "a.safetensors", assorted_tensors(torch)
    arrays = {name: nd.asarray(x, device=device) for name, x in tensors.items()}
    metadata = {"format": "pt", "note": '模型 "}\t'}
    nd.save(path, arrays, metadata)

    loaded = {name: nd.asarray(x) for name, x in reference.load_file(path).items()}
    assert described(loaded) == described(arrays)
    with safetensors.safe_open(path, "pt") as file:
        assert file.metadata() == metadata
    assert list(nd.load(path)) == list(arrays)


def test_we_read_the_references_safetensors(torch, reference, tmp_path, device):
    path, tensors = tmp_path / "a.safetensors", assorted_tensors(torch)
    reference.save_file(tensors, path, {"epoch": "模型"})

    loaded = nd.load(path, device=device)
    assert described(loaded) == described({name: nd.asarray(x) for name, x in tensors.items()})
    assert {x.device for x in loaded.values()} == {device}
    assert nd.Checkpoint(path).metadata == {"epoch": "模型"}


def test_the_reference_sees_a_transposed_views_values(reference, tmp_path):
    nd.save(tmp_path / "a.safetensors", {"w": nd.asarray(MATRIX).T})
    assert listed(reference.load_file(tmp_path / "a.safetensors")) == {"w": TRANSPOSED}


def test_saved_elements_are_aligned_for_readers_that_map_the_file(tmp_path):
    path = tmp_path / "a.safetensors"
    arrays = {name: nd.ones(3, name) for name in ["int8", "float16", "float64", "float32"]}
    nd.save(path, arrays)
    contents = path.read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    for name, stored in json.loads(contents[8:start]).items():
        assert (start + stored["data_offsets"][0]) % arrays[name].itemsize == 0


# At 274, the file starts with the same eight bytes as a .params file.
@pytest.mark.parametrize("length", [201, 202, 274])
def test_safetensors_data_may_start_at_any_offset(write, length):
    header = {"w": entry("F32", [2, 3], 1, 25), "b": entry("U8", [], 0, 1), "__metadata__": None}
    header["w"]["later"] = {"shape": ["ignored"]}
    text = json.dumps(header).encode().ljust(length)
    path = write(safetensors_file(text, b"\x07" + MATRIX.tobytes()))
    assert listed(nd.load(path)) == {"w": MATRIX.tolist(), "b": 7}


def test_a_dtype_that_we_lack_is_listed_and_the_rest_load(torch, reference, tmp_path):
    path = tmp_path / "a.safetensors"
    reference.save_file({"q": torch.ones(2, 4).to(torch.float8_e5m2), "s": torch.ones(1)}, path)
    assert nd.Checkpoint(path).entries == {"q": ((2, 4), "F8_E5M2"), "s": ((1,), nd.float32)}
    assert listed(nd.load(path, ["s"])) == {"s": [1]}
    with pytest.raises(NotImplementedError, match=r'a\.safetensors": "q": .*F8_E5M2'):
        nd.load(path)


# ---- .npy


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_numpy_reads_our_npy(tmp_path, dtype):
    values = np.array(sample_values(dtype), dtype).T
    nd.save(tmp_path / "a.npy", nd.asarray(values))
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), values, strict=True)


@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (1,) * 32])
def test_npy_shapes_are_python_tuples(tmp_path, shape):
    path = tmp_path / "a.npy"
    nd.save(path, {"x": nd.ones(shape)})
    assert f"'shape': {shape}".encode() in path.read_bytes()
    assert np.load(path, mmap_mode="r" if 0 not in shape else None).shape == shape
    np.save(path, np.full(shape, 3.5))
    np.testing.assert_array_equal(nd.load(path)["arr_0"].numpy(), np.full(shape, 3.5), strict=True)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_we_read_numpys_npy(tmp_path, dtype, order, byte_order, device):
    values = np.array([sample_values(dtype)] * 4, dtype)
    np.save(tmp_path / "a.npy", values.astype(values.dtype.newbyteorder(byte_order), order=order))
    loaded = nd.load(tmp_path / "a.npy", device=device)
    assert described(loaded) == {"arr_0": (values.shape, dtype, values.tobytes())}


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_npy_version_loads(tmp_path, version):
    with open(tmp_path / "a.npy", "wb") as file:
        np.lib.format.write_array(file, MATRIX, version)
    assert listed(nd.load(tmp_path / "a.npy")) == {"arr_0": MATRIX.tolist()}


def test_an_npy_header_may_be_spelled_as_other_writers_do(write):
    header = '{"shape":(2L,3L,),"fortran_order":False,"descr":"<f4"}\r\n'
    path = write(by_hand.npy_file(header, MATRIX.tobytes()))
    assert listed(nd.load(path)) == {"arr_0": MATRIX.tolist()}


@pytest.mark.parametrize("descr", [*"?bBhHiIqQefdFD", ">f", "<d", "=i", *NUMPY_DTYPES])
def test_an_npy_dtype_may_be_a_letter_or_a_name(write, descr):
    values = MATRIX.astype(descr)
    path = write(by_hand.npy_file(by_hand.npy_header((2, 3), descr), values.tobytes()))
    loaded, expected = nd.load(path)["arr_0"], np.load(path)
    assert (loaded.dtype.name, loaded.tolist()) == (expected.dtype.name, expected.tolist())


@pytest.mark.parametrize(
    ("dtype", "word"),
    [(object, "|O"), ("U3", "<U3"), ("M8[s]", "<M8[s]"), ([("]'", "f4", (2,))], "structured")],
)
def test_an_npy_of_other_things_is_listed_but_not_loaded(tmp_path, dtype, word):
    np.save(tmp_path / "a.npy", np.zeros(2, dtype))
    assert nd.Checkpoint(tmp_path / "a.npy").entries == {"arr_0": ((2,), word)}
    with pytest.raises(NotImplementedError, match="no arrays of type"):
        nd.load(tmp_path / "a.npy")


# ---- .params


@pytest.mark.parametrize("version", ["legacy", "V1", "V2", "V3"])
def test_every_params_version_loads_with_its_names(write, version):
    arrays = {f"arg:权重_{d}": np.array(sample_values(d), d) for d in by_hand.MXNET_DTYPES}
    records = [record(x, version, device=(2, 7)) for x in arrays.values()]
    loaded = nd.load(write(params_file(records, list(arrays))))
    assert described(loaded) == {n: (x.shape, x.dtype.name, x.tobytes()) for n, x in arrays.items()}
    assert {x.device for x in loaded.values()} == {"cpu"}


def test_we_write_params_as_mxnet_does(tmp_path, device):
    path = tmp_path / "données_模型.params"
    half = nd.asarray([1.0], nd.bfloat16)
    nd.save(path, {"权重": nd.asarray(MATRIX, device=device).T, "half": half})
    records = [record(np.float32(TRANSPOSED)), record(np.uint16([0x3F80]), code=12)]
    assert path.read_bytes() == params_file(records, ["权重", "half"])
    assert listed(nd.load(path)) == {"权重": TRANSPOSED, "half": [1]}


def test_a_scalar_makes_a_params_file_version_3(tmp_path):
    arrays = [MATRIX, np.array(7)]
    nd.save(tmp_path / "a.params", arrays)
    assert (tmp_path / "a.params").read_bytes() == params_file([record(x, "V3") for x in arrays])
    assert listed(nd.load(tmp_path / "a.params")) == {"arr_0": MATRIX.tolist(), "arr_1": 7}


def test_sparse_and_none_arrays_are_listed_and_the_rest_load(write):
    records = {
        "rows": by_hand.sparse_record(1, (9, 3), MATRIX, [0, 4]),
        "csr": by_hand.sparse_record(2, (2, 9), MATRIX[0], [0, 1, 3], [5, 0, 8]),
        "none": struct.pack("<Iii", by_hand.VERSIONS["V2"], -1, 0),
        "dense": record(MATRIX),
    }
    with nd.Checkpoint(write(params_file(records.values(), list(records)))) as checkpoint:
        types = [entry.dtype for entry in checkpoint.entries.values()]
        assert types == ["row_sparse float32", "csr float32", "none", nd.float32]
        assert listed(checkpoint.load("dense")) == {"dense": MATRIX.tolist()}
        with pytest.raises(NotImplementedError, match="row_sparse"):
            checkpoint.load()


def test_a_repeated_name_in_a_params_file_is_not_guessed_at(write):
    path = write(params_file([record(MATRIX)] * 3, ["w", "b", "w"]))
    assert list(nd.load(path, ["b"])) == ["b"]
    with pytest.raises(ValueError, match='more than one array is named "w"'):
        nd.load(path)


def test_files_that_mxnet_wrote_load():
    if "NDFORGE_MXNET_SAMPLES" not in os.environ:
        pytest.skip("needs NDFORGE_MXNET_SAMPLES: a folder of MXNet's files, with expected.json")
    folder = Path(os.environ["NDFORGE_MXNET_SAMPLES"])
    files = json.loads((folder / "expected.json").read_text())
    assert files
    for file, expected in files.items():
        loaded = nd.load(folder / file)
        assert list(loaded) == [x["name"] or f"arr_{i}" for i, x in enumerate(expected["arrays"])]
        for array, wanted in zip(loaded.values(), expected["arrays"], strict=True):
            assert (list(array.shape), array.dtype.name) == (wanted["shape"], wanted["dtype"])
            assert hashlib.sha256(bytes_of(array)).hexdigest() == wanted["sha256"]
            assert array.numpy().sum(dtype=np.float64) == pytest.approx(wanted["sum"], abs=1e-9)


def test_an_extension_may_be_in_any_letter_case(path):
    nd.save(path, nd.ones(2))
    for suffix in (path.suffix.upper(), path.suffix.title()):
        nd.save(other := path.with_suffix(suffix), nd.ones(2))
        assert other.read_bytes() == path.read_bytes()


def test_a_plans_extension_may_be_in_any_letter_case(tmp_path):
    nd.Plan(0).variable("w", 2).constant(3).materialize_to_file(tmp_path / "a.SAFETENSORS")
    assert nd.load(tmp_path / "a.SAFETENSORS")["w"].tolist() == [3, 3]


@pytest.mark.parametrize("space", [b" ", b"\r\n\t", b" " * 5000], ids=["one", "others", "many"])
def test_a_safetensors_header_may_start_with_white_space(write, space):
    header = safetensors_file({"w": entry("U8", [2], 0, 2)})[8:]
    assert nd.load(write(safetensors_file(space + header, b"\1\2")))["w"].tolist() == [1, 2]
