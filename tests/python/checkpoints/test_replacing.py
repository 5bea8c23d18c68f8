"""What a save does to the destination, when it succeeds and when it does not."""

import os
import stat

import ndforge as nd
import pytest
from support import run_python

OLD = [1.0, 2.0]


def only_array(path):
    (array,) = nd.load(path).values()
    return array


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("outcome", ["failed", "killed"])
def test_a_save_that_stops_at_any_write_leaves_the_old_file(path, outcome):
    nd.save(path, [nd.asarray(OLD)])
    # A limit on file sizes stops the write that would pass it. These limits fall in each write: the
    # header, both parts of the elements, and the last bytes.
    source = """
        import os, resource, signal, sys, ndforge as nd
        path, outcome = sys.argv[1:]
        new = {"w": nd.ones(3 << 20)}
        whole = path.replace("模型", "whole")
        nd.save(whole, new)
        size = os.path.getsize(whole)
        os.remove(whole)
        for limit in [0, 1, 1000, 8 << 20, 9 << 20, size - 1]:
            if (child := os.fork()) == 0:
                if outcome == "killed":
                    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
                try:
                    nd.save(path, new)
                except OSError as error:
                    os._exit(7 if f'{path}": File too large' in str(error) else 1)
                os._exit(0)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            print({7: "failed", -signal.SIGXFSZ: "killed"}.get(code, code))
            assert nd.load(path)["arr_0"].tolist() == [1, 2]
    """
    assert run_python(source, path, outcome).split() == [outcome] * 6
    if outcome == "failed" or has_unnamed_files(path.parent):
        assert list(path.parent.iterdir()) == [path]


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("file", "arrays", "metadata", "error", "message"),
    [
        ("a.pt", {}, None, ValueError, "must be .safetensors, .params or .npy"),
        ("a.npy", [nd.ones(1)] * 2, None, ValueError, "one array, not 2"),
        ("a.npy", {"w": nd.ones(1, "bfloat16")}, None, TypeError, '"w": .npy has no bfloat16'),
        ("a.params", {"w": nd.ones(1, "int16")}, None, TypeError, '"w": .* cannot read int16'),
        ("a.params", {"w" * 70_000: nd.ones(1)}, None, ValueError, "at most 65536"),
        ("a.params", {}, {"a": "b"}, ValueError, "only a .safetensors file can hold metadata"),
        ("a.safetensors", [nd.ones(1, "complex128")], None, TypeError, "has no complex128"),
        ("a.safetensors", {"__metadata__": nd.ones(1)}, None, ValueError, "reserves the name"),
        ("a.safetensors", {}, {"epoch": 3}, TypeError, '"epoch" must be a str, not int'),
        ("a.safetensors", {1: nd.ones(1)}, None, TypeError, "name must be a str, not int"),
        ("a.safetensors", {"a\0": nd.ones(1)}, None, ValueError, "NUL"),
        ("a.safetensors", {"state": {}}, None, TypeError, "'state' must be an array"),
    ],
)
def test_a_refused_save_leaves_the_old_file(tmp_path, file, arrays, metadata, error, message):
    path = tmp_path / file
    path.write_text("old")
    with pytest.raises(error, match=message):
        nd.save(path, arrays, metadata)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(tmp_path):
    path = tmp_path / "a.npy"
    umask = os.umask(0o027)
    try:
        nd.save(path, nd.ones(1))
        assert mode_of(path) == 0o640
        for mode in [0o600, 0o666]:
            path.chmod(mode)
            nd.save(path, nd.ones(1))
            assert mode_of(path) == mode
    finally:
        os.umask(umask)


def test_a_write_protected_file_is_not_replaced(tmp_path):
    path = tmp_path / "a.npy"
    nd.save(path, nd.asarray(OLD))
    path.chmod(0o444)
    if os.access(path, os.W_OK):  # As root, who must not take the file over.
        os.chown(path, 1234, 5678)
        nd.save(path, nd.asarray(OLD))
        assert (path.stat().st_uid, path.stat().st_gid, mode_of(path)) == (1234, 5678, 0o444)
    else:
        with pytest.raises(PermissionError, match="Permission denied"):
            nd.save(path, nd.ones(1))
    assert only_array(path).tolist() == OLD


def test_a_link_stays_a_link_even_before_its_target_exists(tmp_path):
    (tmp_path / "store").mkdir()
    link = tmp_path / "latest.npy"
    link.symlink_to("store/blob")
    for value in [1, 2]:
        nd.save(link, nd.asarray(value))
        assert link.is_symlink()
        assert only_array(tmp_path / "store" / "blob").item() == value


def test_a_destination_that_cannot_be_a_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"cannot write .*absent/a\.npy"):
        nd.save(tmp_path / "absent" / "a.npy", nd.ones(1))
    (tmp_path / "folder.npy").mkdir()
    with pytest.raises(OSError, match="not a regular file"):
        nd.save(tmp_path / "folder.npy", nd.ones(1))
    (tmp_path / "loop.npy").symlink_to("loop.npy")
    with pytest.raises(OSError, match="levels of symbolic links"):
        nd.save(tmp_path / "loop.npy", nd.ones(1))


def test_an_open_checkpoint_outlives_its_replacement(path):
    nd.save(path, [nd.asarray(OLD)])
    with nd.Checkpoint(path) as checkpoint:
        nd.save(path, [nd.zeros(5)])
        assert checkpoint.load()["arr_0"].tolist() == OLD
    with pytest.raises(ValueError, match="closed"):
        checkpoint.load()
