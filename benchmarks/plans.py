"""A plan of bfloat16 truncated normals in the shape of Llama 3 8B.

One rank's share is timed against as many plain draws into one array, on one thread.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import ndforge as nd

from .harness import OURS, Case, Contender, Floor, measured_elsewhere, python_timer

RANKS = 64
SCALE = 0.02
AXES = {"rows": 0, "columns": -1}
PLAIN = "plain draws"
GPU_LIMIT = "20 ms"

WIDTH, KEY_WIDTH, HIDDEN, VOCABULARY, LAYERS = 4096, 1024, 14336, 128256, 32
LAYER = {
    "self_attn.q_proj": (WIDTH, WIDTH),
    "self_attn.k_proj": (KEY_WIDTH, WIDTH),
    "self_attn.v_proj": (KEY_WIDTH, WIDTH),
    "self_attn.o_proj": (WIDTH, WIDTH),
    "mlp.gate_proj": (HIDDEN, WIDTH),
    "mlp.up_proj": (HIDDEN, WIDTH),
    "mlp.down_proj": (WIDTH, HIDDEN),
    "input_layernorm": (WIDTH,),
    "post_attention_layernorm": (WIDTH,),
}
SHAPES = {
    "embed_tokens": (VOCABULARY, WIDTH),
    **{f"layers.{i}.{name}": shape for i in range(LAYERS) for name, shape in LAYER.items()},
    "norm": (WIDTH,),
    "lm_head": (VOCABULARY, WIDTH),
}
ELEMENTS = sum(map(math.prod, SHAPES.values()))


def llama() -> nd.Plan:
    plan = nd.Plan(seed=0).rule("*").fill("truncated_normal", scale=SCALE)
    for module, shape in SHAPES.items():
        plan.variable(f"{module}.weight", shape, nd.bfloat16)
    return plan


def share_filler(axis: int, rank: int = 37) -> Callable[[], None]:
    """Allocates and touches one rank's shards, and gives the call that fills them."""
    plan = llama()
    shards, offsets = {}, {}
    for name, (full_shape, dtype) in plan.parameters.items():
        shape, offset = list(full_shape), [0] * len(full_shape)
        shape[axis] //= RANKS
        offset[axis] = rank * shape[axis]
        shards[name], offsets[name] = nd.ones(shape, dtype), offset
    return partial(plan.materialize_into, shards, offsets)


def one_share(axis: int) -> Iterator[Contender]:
    nd.set_num_threads(1)
    yield Contender(OURS, python_timer(share_filler(axis)))
    out = nd.ones(ELEMENTS // RANKS, nd.bfloat16)
    yield Contender(PLAIN, python_timer(lambda: nd.random.truncated_normal(0, SCALE, out=out)))


def whole_on_gpu() -> Iterator[Contender]:
    plan = llama()
    weights = plan.materialize_all("cuda")

    def fill() -> None:
        plan.materialize_into(weights)
        nd.synchronize()

    yield Contender(OURS, python_timer(fill))
    yield Contender(GPU_LIMIT, measured_elsewhere(0.020), "a limit, not a measurement")


def cases() -> Iterator[Case]:
    for name, axis in AXES.items():
        floor = Floor(1 / 1.2, (PLAIN,))
        yield Case(f"1 of {RANKS}/{name}", ELEMENTS // RANKS, partial(one_share, axis), [floor])
    if nd.gpu_count() > 0:
        yield Case("whole/cuda", ELEMENTS, whole_on_gpu, [Floor(1, (GPU_LIMIT,))])
