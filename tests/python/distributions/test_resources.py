"""A large fill uses every thread and next to no memory; a shard costs only its own share."""

import json

import pytest
from support import run_python


def measure(name, shape, shard):
    """In a fresh process on three threads: extra MiB at the peak, and the threads that worked."""
    source = f"""
        import json
        from pathlib import Path
        import ndforge as nd

        def peak_mib():
            return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

        def ticks():
            stats = Path("/proc/self/task").glob("*/stat")
            return {{path: int(path.read_text().rpartition(")")[2].split()[11]) for path in stats}}

        nd.set_num_threads(3)
        out = nd.ones({shape}, "bfloat16")
        memory, before = peak_mib(), ticks()
        for _ in range(50):  # A busy machine may keep a thread waiting through a whole fill.
            nd.random.{name}(out=out, shard={shard})
            workers = sum(count > before.get(path, 0) for path, count in ticks().items())
            if workers == 3:
                break
        print(json.dumps([peak_mib() - memory, workers]))
    """
    return json.loads(run_python(source))


@pytest.mark.parametrize("name", ["normal", "truncated_normal"])
@pytest.mark.parametrize(
    ("shape", "shard"),
    [
        ((1 << 28,), None),
        # Drawing these whole rows, or all that precede them, would outlast the child's time limit.
        ((1 << 20, 64), "nd.Shard((1 << 24, 1 << 24), (1 << 23, 12345))"),
    ],
    ids=["whole", "shard"],
)
def test_a_large_fill_uses_every_thread_and_little_memory(name, shape, shard):
    extra_mib, workers = measure(name, shape, shard)
    assert extra_mib < 16
    assert workers == 3
