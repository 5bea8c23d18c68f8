"""Real processes on this machine, each of which initializes its own part of a model."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, lacks_peer, run


@pytest.mark.usefixtures("torch")
def test_dtensor_and_fsdp_shards_gather_into_the_single_process_model(tmp_path):
    run(sys.executable, Path(__file__).with_name("gloo_ranks.py"), tmp_path)
    results = [json.loads((tmp_path / f"{count}.json").read_text()) for count in range(1, 5)]
    whole = results[0]["single process"]
    assert len(results[0]) == 8
    assert results == [dict.fromkeys(results[0], whole)] * 4


@pytest.mark.usefixtures("torch")
def test_the_fsdp_example_confirms_its_claim():
    output = run(sys.executable, ROOT / "examples/python/cluster/fsdp.py")
    assert "The shards equal the whole model: True" in output


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_mpi_ranks_gather_the_single_process_weight(count, monkeypatch):
    if shutil.which("mpirun") is None:
        lacks_peer("MPICH")
    # Shared memory and the loopback interface only.
    monkeypatch.setenv("UCX_TLS", "self,sm")
    monkeypatch.setenv("FI_TCP_IFACE", "lo")
    monkeypatch.setenv("FI_SOCKETS_IFACE", "lo")
    launcher = ["mpirun", "-localhost", "127.0.0.1", "-hosts", "127.0.0.1", "-n", str(count)]
    output = run(*launcher, sys.executable, ROOT / "examples/python/cluster/mpi.py")
    assert output == f"The shards of {count} ranks equal the whole weight: True"
