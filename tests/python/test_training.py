"""The Fashion-MNIST examples, in Python and C#."""

import gzip
import hashlib
import os
import re
import sys
from pathlib import Path

import ndforge as nd
import numpy as np
import pytest
from conftest import import_peer
from support import ROOT, run

DATA = Path(os.environ.get("NDFORGE_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
SCRIPT = ROOT / "examples" / "python" / "training" / "fashion_mnist.py"
PROJECT = ROOT / "examples" / "csharp" / "FashionMnist"
PYTHON = (sys.executable, SCRIPT)
CSHARP = ("dotnet", PROJECT / "bin" / "Release" / "net10.0" / "FashionMnist.dll")
CHECKSUM = "e2d8af5f7c71877ecca6444b4cd9545030af211a0a7d4f72e352df0535b320ec"


def train(program, checkpoint, epochs, threads, **settings):
    """Gives the test accuracy that it printed for each epoch, in hundredths of a percent."""
    environment = os.environ | {"LC_ALL": "C", "NDFORGE_NUM_THREADS": str(threads), **settings}
    output = run(*program, DATA, checkpoint, str(epochs), env=environment)
    lines = re.findall(r"^epoch (\d)/\d: [\d.]+ s, test accuracy (\d+)\.(\d\d)%$", output, re.M)
    return {int(epoch): int(whole + fraction) for epoch, whole, fraction in lines}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    if not DATA.exists():
        reason = "needs Debian's dataset-fashion-mnist, or its folder in NDFORGE_FASHION_MNIST"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    checkpoint = tmp_path_factory.mktemp("training") / "straight.safetensors"
    return checkpoint, train(PYTHON, checkpoint, 5, threads=1)


def contents(checkpoint):
    return {name: array.tobytes() for name, array in nd.load(checkpoint).items()}


def test_five_epochs_reach_87_percent(trained):
    _, accuracies = trained
    assert accuracies[5] >= 8700


def test_it_ends_in_one_checksum(trained, tmp_path):
    narrow = tmp_path / "avx2.safetensors"
    train(PYTHON, narrow, 5, threads=7, NDFORGE_SIMD="avx2")
    for checkpoint in (trained[0], narrow):
        assert hashlib.sha256(checkpoint.read_bytes()).hexdigest() == CHECKSUM


def test_each_language_resumes_the_other_and_ends_with_the_same_bits(trained, tmp_path):
    straight, accuracies = trained
    checkpoint = tmp_path / "resumed.safetensors"
    for program, epochs in ((CSHARP, [1, 2]), (PYTHON, [3]), (CSHARP, [4, 5])):
        printed = train(program, checkpoint, epochs[-1], threads=2)
        assert printed == {epoch: accuracies[epoch] for epoch in epochs}
    assert contents(checkpoint) == contents(straight)


def test_pytorch_gets_the_same_accuracy_from_the_file(trained, torch):
    checkpoint, accuracies = trained
    layers = {"fc1": (784, 256), "fc2": (256, 128), "fc3": (128, 10)}
    model = torch.nn.ModuleDict({name: torch.nn.Linear(*sizes) for name, sizes in layers.items()})
    saved = import_peer("safetensors.torch").load_file(checkpoint)
    assert model.load_state_dict(saved, strict=False).missing_keys == []

    def read(name, header):
        data = gzip.decompress((DATA / f"t10k-{name}-ubyte.gz").read_bytes())
        return torch.tensor(np.frombuffer(data, np.uint8, offset=header))

    x = read("images-idx3", 16).reshape(-1, 784) / 255
    guesses = model.fc3(model.fc2(model.fc1(x).relu()).relu()).argmax(1)
    assert (guesses == read("labels-idx1", 8)).sum() == accuracies[5]


@pytest.mark.parametrize("source", [SCRIPT, PROJECT / "Program.cs"], ids=lambda path: path.name)
def test_an_example_is_under_80_lines(source):
    assert len(source.read_text().splitlines()) < 80
