"""Runs dieharder on the raw words of one stream, or of many streams taken in turns.

./dev run python tools/dieharder.py names 0 2 100
"""

import argparse
import contextlib
import itertools
import subprocess
from collections.abc import Callable, Iterator

import ndforge as nd
import numpy as np

SEED = 42
WORDS_PER_CHUNK = 1 << 20
# Neighbours differ as little as they can, which is how related streams would show.
STREAMS: dict[str, Callable[[int], nd.Generator]] = {
    "seeds": nd.Generator,
    "draws": lambda i: nd.Generator(SEED, i),
    "names": lambda i: nd.Generator(SEED).named(f"layers.{i}.weight"),
}


def chunks(make_generator: Callable[[int], nd.Generator], count: int) -> Iterator[bytes]:
    """Word 0 of each of `count` streams, then word 1 of each, and so on."""
    words = np.empty((count, WORDS_PER_CHUNK // count), np.uint32)
    for start in itertools.count(0, words.shape[1]):
        shard = nd.Shard((1 << 48,), (start,))
        for i, row in enumerate(words):
            nd.random.bits(generator=make_generator(i), shard=shard, out=row)
        yield words.T.tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=["one", *STREAMS])
    parser.add_argument("tests", nargs="+", help="numbers from dieharder -l")
    parser.add_argument("--streams", type=int, default=64, help="how many take turns")
    arguments = parser.parse_args()

    nd.set_num_threads(1)
    # Each test continues where the last one stopped, so that they are independent.
    if arguments.source == "one":
        source = chunks(lambda _: nd.Generator(SEED), 1)
    else:
        source = chunks(STREAMS[arguments.source], arguments.streams)
    for test in arguments.tests:
        command = ["dieharder", "-g", "200", "-d", test]  # 200 is raw standard input.
        with (
            contextlib.suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE) as process,
        ):
            assert process.stdin is not None
            process.stdin.writelines(source)
        if process.returncode != 0:
            raise SystemExit(f"dieharder -d {test} ended with status {process.returncode}")


if __name__ == "__main__":
    main()
