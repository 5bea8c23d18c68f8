"""Ten times the elements, tensors or graph nodes take at most twelve times the memory."""

import pytest
from support import run_python

PROGRAM = """
import pathlib, re, sys
import ndforge as nd

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])

def named(n, **options):
    return {f"layer{i}.bias": nd.zeros(8, **options) for i in range(n)}

nd.set_num_threads(1)
work, n, path = sys.argv[1], int(sys.argv[2]), sys.argv[3]
before = peak()
exec(work)
print(peak() - before)
"""

ADAM = """
weights = named(n, requires_grad=True).values()
for weight in weights:
    weight.grad = nd.ones(8)
nd.optim.Adam(weights, clip_norm=1).step()
"""

CHAIN = """
x = nd.ones(4, requires_grad=True)
for _ in range(n):
    x = nd.tanh(x)
x.sum().backward()
"""

ROWS = """
leaf, copy = nd.ones((n, 4), requires_grad=True), nd.zeros((n, 4))
for i in range(n):
    copy[i] = leaf[i]
copy.sum().backward()
"""

PLAN = """
plan = nd.Plan(0)
for i in range(n):
    plan.variable(f"layer{i}.weight", (8, 8)).xavier()
nd.Plan.from_json(plan.to_json())
"""

# What to do for a given n, and the smaller n.
WORKS = {
    "cumsum": ("nd.randn(n).exp().cumsum()", 2_000_000),
    "mask": ("x = nd.randn(n); x[x > 0]", 2_000_000),
    "concat": ("nd.concat(list(named(n).values()))", 10_000),
    "initialize": ("nd.init.Rules().apply(named(n))", 10_000),
    "plan": (PLAN, 10_000),
    "adam": (ADAM, 10_000),
    "checkpoint": ("nd.save(path, named(n)); nd.load(path)", 5_000),
    "chain": (CHAIN, 10_000),
    "rows": (ROWS, 10_000),
}


@pytest.mark.parametrize(("work", "n"), WORKS.values(), ids=WORKS)
def test_peak_memory_grows_no_faster_than_the_work(work, n, tmp_path):
    path = tmp_path / "arrays.safetensors"
    small, large = (int(run_python(PROGRAM, work, str(size), path)) for size in (n, 10 * n))

    assert 2 * small < large <= 12 * small
