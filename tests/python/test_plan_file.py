"""Plans as JSON."""

import hashlib
import json
import math
import pickle
import re

import ndforge as nd
import numpy as np
import pytest
from support import ROOT, bytes_of, run_python

STORED = ROOT / "tests" / "data" / "plan_v1.json"
TEXT = STORED.read_text(encoding="utf-8")


def test_a_stored_version_1_plan_keeps_its_bytes(device):
    arrays = nd.Plan.load(STORED).materialize_all(device)

    lines = [f"{hashlib.sha256(bytes_of(x)).hexdigest()}  {name}" for name, x in arrays.items()]
    assert lines == STORED.with_suffix(".sha256").read_text(encoding="utf-8").splitlines()


def test_a_saved_plan_spells_out_its_ops_and_every_argument(tmp_path):
    path = tmp_path / "données_模型.json"
    plan = nd.Plan(2**64 - 1)
    plan.rule("*.bias").uniform(-1, 0.1 + 0.2).rule("*").normal(scale=0.02)
    plan.variable("fc1.weight", (128, 784)).xavier()
    plan.variable("fc1.bias", 128, "float64")
    plan.variable("conv.weight", (8, 3, 3, 5), nd.float16).msra(in_axes=[3])
    plan.variable('权重 "a"\\', (37, 53), nd.bfloat16)
    plan.variable("mask", ()).constant(-math.inf)

    plan.save(path)

    assert path.read_text(encoding="utf-8") == TEXT
    assert pickle.loads(pickle.dumps(plan)).to_json() == TEXT


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        *((x, "float64") for x in (0.1 + 0.2, 5e-324, 1e300, -0.0, math.inf, math.nan)),
        *((x, "int64") for x in (2**53 + 1, -(2**63))),
        (2**64 - 1, "uint64"),
        (True, "bool"),
        (complex(-1e-7, math.inf), "complex128"),
    ],
)
def test_numbers_survive_a_tool_that_reads_only_doubles(value, dtype):
    def as_double(digits):
        return int(float(digits))

    text = nd.Plan(2**63 + 1).variable("w", 1, dtype).constant(value).to_json()

    plan = nd.Plan.from_json(json.dumps(json.loads(text, parse_int=as_double)))

    assert plan.seed == 2**63 + 1
    assert bytes_of(plan.materialize("w")) == np.array([value], dtype).tobytes()


@pytest.mark.parametrize(
    ("filler", "settings", "written"),
    [
        ("xavier", {"in_axes": -1, "out_axes": (0,)}, '"in_axes": -1, "out_axes": [0]'),
        ("lecun", {"in_axes": "1", "out_axes": "(0,)"}, '"in_axes": 1, "out_axes": [0]'),
        ("constant", {"value": "+Infinity"}, '"value": "+Infinity"'),
        ("constant", {"value": "1e2"}, '"value": 100.0'),
        ("dirac", {"groups": 2}, '"groups": 2}'),
        ("parameterized_truncated_normal", {"low": "None"}, '"low": null, "high": 2.0'),
    ],
)
def test_a_setting_is_saved_in_the_form_that_it_was_given(filler, settings, written):
    text = nd.Plan(0).variable("w", (2, 2)).fill(filler, **settings).to_json()

    assert written in text
    assert nd.Plan.from_json(text).to_json() == text


def test_a_nan_with_a_payload_fills_as_its_saved_copy_does():
    nan = np.uint64(0xFFF8_0000_0000_07A2).view(np.float64).item()
    plan = nd.Plan(0).variable("w", 1, "float64").constant(nan)

    for each in plan, nd.Plan.from_json(plan.to_json()):
        assert bytes_of(each.materialize("w")) == np.uint64(0xFFF8 << 48).tobytes()


@pytest.mark.parametrize(
    "edited",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        json.dumps(json.loads(TEXT), sort_keys=True, indent="\t"),
        json.dumps(json.loads(TEXT, object_pairs_hook=lambda pairs: dict(reversed(pairs)))),
        re.sub(r"\.0\b", "", TEXT).replace(f'"{2**64 - 1}"', str(2**64 - 1)),
    ],
    ids=["bom", "crlf", "sorted", "reversed", "numbers"],
)
def test_a_plan_saved_by_an_editor_loads_the_same(edited, tmp_path):
    path = tmp_path / "plan.json"
    path.write_bytes(edited.encode())

    assert nd.Plan.load(path).to_json() == TEXT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1,', '"version": 1', "malformed JSON at line 4, column 8"),
        ("0.02", "1e999", "malformed JSON at line 7"),
        ("ndforge-plan", "other", "this is not a plan"),
        ('"seed"', '"sead"', 'unknown key "sead"'),
        ("615", "616", "seed: must be an integer from 0 to 2^64 - 1"),
        ('"loc": 0.0', '"loc": 0, "loc": 1', '"rules[1].filler.args.loc": the key appears twice'),
        ('"loc"', '"mu"', 'rules[1]: "*": filler: init.normal: unknown argument "mu"'),
        ("0.02", "true", "init.normal: scale must be a number"),
        ("init.normal", "array.empty", 'unknown filler "array.empty"'),
        ("[128]", "[128.5]", 'parameters[1]: "fc1.bias": shape: must be a list of sizes'),
        ("[128]", "[1099511627776, 1099511627776]", 'parameters[1]: "fc1.bias": '),
        ("[128]", "[" * 100_000, '"parameters[1].shape[0][0][0][0][0]": nested over 8 deep'),
        (', "dtype": "float64"', "", '"fc1.bias": the key "dtype" is missing'),
        ('"float64"', '"real"', 'parameters[1]: "fc1.bias": dtype: '),
        ('"mask"', '"fc1.bias"', 'parameters[4]: the parameter "fc1.bias" is declared twice'),
        ("mask", "ma\\u0000sk", '"parameters[4].name": a string contains NUL'),
        ("\n}\n", "\n}\0{", "is NUL; save the plan as UTF-8"),
        ("[128]", str([1] * 1000), "over 1000 values are in one entry"),
        ('"seed"', f'"more": {{"a": {[1] * 1000}}}, "seed"', "over 1000 values are in one entry"),
    ],
    ids=lambda text: text[:20].encode("unicode_escape").decode(),
)
def test_a_malformed_plan_names_the_file_and_the_place(old, new, message, tmp_path):
    path = tmp_path / "broken.json"
    path.write_text(TEXT.replace(old, new), encoding="utf-8")

    with pytest.raises(ValueError, match=f"broken.json.*{re.escape(message)}"):
        nd.Plan.load(path)


def test_a_plan_cut_short_anywhere_is_refused():
    for length in range(len(TEXT.rstrip())):
        with pytest.raises(ValueError, match="malformed JSON at line"):
            nd.Plan.from_json(TEXT[:length])


def test_a_newer_version_is_refused_before_its_keys():
    with pytest.raises(NotImplementedError, match="has version 2"):
        nd.Plan.from_json(TEXT.replace('"version": 1', '"version": 2, "new": 0'))
    with pytest.raises(NotImplementedError, match="has version 2"):
        nd.Plan.from_json('{"parameters": [{"new": 0}], "format": "ndforge-plan", "version": 2}')


def test_a_path_that_cannot_be_used_is_named(tmp_path):
    with pytest.raises(OSError, match=r"cannot read .*absent\.json"):
        nd.Plan.load(tmp_path / "absent.json")
    with pytest.raises(OSError, match="not a regular file"):
        nd.Plan(0).save(tmp_path)


def test_saving_keeps_a_link_and_the_files_permissions(tmp_path):
    path, link = tmp_path / "plan.json", tmp_path / "link.json"
    path.touch(0o600)
    link.symlink_to(path)

    nd.Plan.load(STORED).save(link)

    assert path.read_text(encoding="utf-8") == TEXT
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_save_that_fails_halfway_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "plan.json"
    path.write_text("old")
    source = """
        import ndforge as nd, resource, sys
        plan = nd.Plan.load(sys.argv[1])
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        try:
            plan.save(sys.argv[2])
        except OSError as error:
            print(error)
    """

    assert "cannot write" in run_python(source, str(STORED), str(path))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
