"""Files that cannot be used, or that change while they are open."""

import errno
import os

import ndforge as nd
import numpy as np
import pytest

SAVES = [
    lambda path: nd.save(path, nd.ones(2)),
    lambda path: nd.Plan(0).save(path),
    lambda path: nd.Plan(0).materialize_to_file(path),
]
LOADS = [nd.load, nd.Checkpoint, nd.Plan.load]


@pytest.mark.parametrize("use", SAVES + LOADS)
@pytest.mark.parametrize(
    ("name", "error", "code"),
    [
        ("absent/\udcff模型.safetensors", FileNotFoundError, errno.ENOENT),
        ("folder.safetensors", IsADirectoryError, errno.EISDIR),
        ("file/a.safetensors", NotADirectoryError, errno.ENOTDIR),
        ("n" * 300 + ".safetensors", OSError, errno.ENAMETOOLONG),
    ],
    ids=["absent", "folder", "file", "long"],
)
def test_an_error_has_the_errno_and_filename_that_open_gives(tmp_path, use, name, error, code):
    (tmp_path / "folder.safetensors").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(error) as raised:
        use(tmp_path / name)
    assert (raised.value.errno, raised.value.filename) == (code, str(tmp_path / name))


def test_numpy_rewriting_an_open_file_is_an_error(tmp_path):
    path = tmp_path / "a.npy"
    for _ in range(20):  # Some of these fall within one tick of the clock that dates files.
        np.save(path, np.float32([1, 2]))
        with nd.Checkpoint(path) as checkpoint:
            np.save(path, np.int32([1, 2]))
            with pytest.raises(OSError, match="changed since it was opened") as raised:
                checkpoint.load()
    assert (raised.value.errno, raised.value.filename) == (errno.ESTALE, str(path))


@pytest.mark.parametrize("offset", [-1, 0], ids=["overwritten", "extended"])
def test_a_change_in_place_is_an_error_that_leaves_the_targets_alone(path, offset):
    nd.save(path, nd.ones(4))
    target = nd.zeros(4)
    with nd.Checkpoint(path) as checkpoint:
        with path.open("r+b") as file:
            file.seek(offset, os.SEEK_END)
            file.write(b"\x7f")
        with pytest.raises(OSError, match="changed since it was opened"):
            checkpoint.load_into({"arr_0": target})
    assert not target.any()


def test_an_open_file_may_be_renamed_protected_and_deleted(path):
    nd.save(path, nd.ones(2))
    with nd.Checkpoint(path) as checkpoint:
        moved = path.rename(path.with_name("moved"))
        moved.chmod(0o400)
        moved.unlink()
        assert checkpoint.load()["arr_0"].tolist() == [1, 1]
