"""Each stated limit works when reached and is refused when passed, and large jobs stay linear.

Each case runs in a child, on a small stack. Its caps catch a hang or runaway memory, not slowness.
"""

import pytest
from support import run_python

CHILD = """
    import concurrent.futures, functools, os, pathlib, resource, struct, sys, threading
    import ndforge as nd

    folder, statements, *sizes = sys.argv[1:]
    os.chdir(folder)
    nd.set_num_threads(1)
    pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**31,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    threading.stack_size(2**18)

    def opened(*parts):
        pathlib.Path("file").write_bytes(b"".join(parts))
        try:
            return nd.Checkpoint("file")
        finally:
            os.remove("file")

    def safetensors(header):
        return opened(struct.pack("<Q", len(header)), header.encode())

    def nested(depth):
        return functools.reduce(lambda inner, _: [inner], range(depth), 0)

    def attempt(n):
        try:
            exec(statements, globals() | {"n": n})
        except (ValueError, IndexError, MemoryError, RuntimeError) as error:
            return f"{type(error).__name__}: {error}"
        return "ok"

    print(*concurrent.futures.ThreadPoolExecutor(1).map(attempt, map(int, sizes)), sep="\\n")
"""

EMPTY_ENTRY = '"dtype": "U8", "shape": [0], "data_offsets": [0, 0]'

# The limit, what to run for a size n, and part of the refusal.
LIMITS = {
    "dimensions": (32, "nd.zeros(())[(None,) * n]", "0 to 32 dimensions"),
    "dimensions by stacking": (32, "nd.stack([nd.zeros((1,) * (n - 1))])", "0 to 32 dimensions"),
    "bytes": (2**63 - 1, "nd.broadcast_to(nd.zeros(1, 'uint8'), (n // 2, 2))", "overflows 64 bits"),
    "elements of a draw": (
        2**48,
        "nd.random.normal(shape=1, shard=nd.Shard((n,), (n - 1,)))",
        "at most 2^48 elements",
    ),
    "integers in an argument": (32, "nd.split(nd.zeros(99), range(n))", "has 33 entries"),
    "integers in a string": (
        32,
        "nd.Plan(0).variable('w', 1).fill('xavier', in_axes=str(tuple(range(n))))",
        "0 to 32 dimensions",
    ),
    "nesting of lists": (32, "nd.asarray(nested(n))", "nested deeper than 32"),
    "nesting of an index": (32, "nd.zeros(1)[nested(n)]", "nested deeper than 32"),
    "items of an index": (128, "nd.zeros(1)[(True,) * n]", "at most 128"),
    "sections": (10**6, "nd.split(nd.empty(0), n)", "at most 1000000"),
    "number of a GPU": (63, "nd.prepare(nd.zeros, device=f'cuda:{n}')", "outside 0 to 63"),
    "arrays in a file": (
        10**6,
        "opened(struct.pack('<QQQ', 0x112, 0, n), bytes(4 * n), bytes(8))",
        "at most 1000000 arrays",
    ),
    "metadata keys": (
        10**6,
        """safetensors('{"__metadata__": {%s}}' % ','.join(f'"{i}":""' for i in range(n)))""",
        "at most 1000000 metadata keys",
    ),
    "safetensors header": (10**8, "safetensors('{}'.ljust(n))", "at most 100000000"),
    "nesting of a header": (
        8,
        f"""safetensors('{{"w": {{{EMPTY_ENTRY}, "x": %s}}}}' % nested(n - 2))""",
        "nested over 8 deep",
    ),
    "npy header": (
        2**20,
        "header = repr({'descr': '<f4', 'fortran_order': False, 'shape': (0,)}).ljust(n)\n"
        "opened(b'\\x93NUMPY\\2\\0', struct.pack('<I', n), header.encode())",
        "at most 1048576",
    ),
    "name in a params file": (
        2**16,
        "nd.save('a.params', {'x' * n: nd.zeros(1)}); nd.load('a.params')",
        "at most 65536",
    ),
    "plan read": (2**28, "nd.Plan.from_json(nd.Plan(0).to_json().ljust(n))", "at most 256 MiB"),
    "plan written": (
        2**28,
        "def plan(letters):\n"
        "    made = nd.Plan(0)\n"
        "    for i in range(256): made.variable(f'{i:03}' + 'x' * ((letters + i) // 256), 1)\n"
        "    return made\n"
        "plan(n - len(plan(0).to_json())).save('a.json'); nd.Plan.load('a.json')",
        "at most 256 MiB",
    ),
    "pattern of a plan": (1024, "nd.Plan(0).rule('*' * n).constant(0)", "at most 1024 bytes"),
    "pattern of name rules": (
        1024,
        "nd.init.Rules(patterns={'*' * n: nd.init.Zeros()})",
        "at most 1024 bytes",
    ),
    "rules of a plan": (
        10_000,
        "plan = nd.Plan(0)\nfor i in range(n): plan.rule(f'{i}.*').constant(0)",
        "at most 10000 rules",
    ),
    "name rules": (
        10_000,
        "nd.init.Rules(patterns=dict.fromkeys(map(str, range(n)), nd.init.Zeros()))",
        "at most 10000 rules",
    ),
}

# What has no limit but memory, at a size where a worse method would pass a cap or the stack.
LARGE_JOBS = {
    "stars in a pattern": (
        10**5,
        "plan = nd.Plan(0, partial=True).rule('*a' * 500 + 'b').constant(1).rule('*').constant(2)\n"
        "plan.variable('a' * n, ())\n"
        "assert plan.materialize('a' * n).item() == 2",
    ),
    "parameters of a plan": (
        100_000,
        "plan = nd.Plan(0)\n"
        "for i in range(n): plan.variable(f'layers.{i}.weight', (1, 1)).xavier()\n"
        "plan.save('a.json')\n"
        "assert len(nd.Plan.load('a.json').materialize_all()) == n",
    ),
    "names in a file": (
        50_000,
        "nd.save('a.safetensors', dict.fromkeys(map(str, range(n)), nd.zeros(1)))\n"
        "assert len(nd.load('a.safetensors')) == n",
    ),
    "groups of an optimizer": (
        20_000,
        "nd.optim.SGD([{'params': [nd.zeros(1)]} for _ in range(n)]).step([nd.ones(1)] * n)",
    ),
    "arrays in a list": (10**6, "assert nd.concat([nd.ones(1)] * n).size == n"),
    "depth of a graph": (
        50_000,
        "x = nd.ones(1, requires_grad=True)\nfor _ in range(n): x = x + 1\nx.backward()",
    ),
    "digits of a number": (10**7, "nd.Plan(0).rule('*').fill('normal', scale='1.' + '1' * n)"),
    "name of a generator": (10**7, "nd.Generator(0).named('x' * n)"),
    "empty axis": (2**40, "x = nd.empty((n, 0)); repr(x), x + 1, x.sum(), x.sort(), nd.tril(x)"),
}


@pytest.mark.parametrize(("limit", "statements", "refusal"), LIMITS.values(), ids=LIMITS)
def test_a_limit_can_be_reached_but_not_passed(tmp_path, limit, statements, refusal):
    at, past = run_python(CHILD, tmp_path, statements, str(limit), str(limit + 1)).splitlines()
    assert at == "ok"
    assert refusal in past


@pytest.mark.parametrize(("size", "statements"), LARGE_JOBS.values(), ids=LARGE_JOBS)
def test_a_large_job_finishes(tmp_path, size, statements):
    assert run_python(CHILD, tmp_path, statements, str(size)) == "ok"


def test_printing_shows_at_most_a_million_elements(tmp_path):
    statements = """
        text = str(nd.broadcast_to(nd.asarray(7), (2,) * 6 + (5,) * 6 + (n,)))
        assert text.count("7") == 10**6 if n == 1 else text == "[...]"
    """
    assert run_python(CHILD, tmp_path, f"if True:{statements}", "1", "2").split() == ["ok"] * 2


def test_reading_endless_empty_lists_can_be_interrupted():
    source = """
        import functools, resource, signal
        import ndforge as nd

        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        lists = functools.reduce(lambda inner, _: [inner] * 1000, range(5), [])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            nd.asarray(lists)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(source) == "interrupted"
