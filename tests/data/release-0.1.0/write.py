"""Wrote the files in this folder. The tests take the settings and the inputs from here."""

import ndforge as nd
import numpy as np

STEPS = 3
SHAPES = {"fc.weight": (2, 3), "fc.bias": (2,)}
RULES = {
    "SGD": {"lr": 0.1, "momentum": 0.9, "dampening": 0.25, "weight_decay": 0.1},
    "Adam": {"lr": 0.1, "betas": (0.8, 0.9), "weight_decay": 0.1, "amsgrad": True},
    "AdamW": {"lr": 0.1, "weight_decay": 0.2, "amsgrad": True},
    "Adagrad": {"lr": 0.1, "lr_decay": 0.1, "initial_accumulator_value": 0.5},
    "RMSprop": {"lr": 0.1, "alpha": 0.9, "momentum": 0.5, "centered": True},
    "Adadelta": {"lr": 0.5, "rho": 0.5, "eps": 1e-3},
}
# The dtype and the settings of each parameter's own group.
GROUPS = {
    "fc.weight": ("float16", {"lr": 0.01, "weight_decay": 0.2}),
    "fc.bias": ("bfloat16", {"lr": 0.001, "weight_decay": 0}),
}
PARAMS_DTYPES = [
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "bool",
    "uint8",
    "int8",
    "int32",
    "int64",
]
SAFETENSORS_DTYPES = [*PARAMS_DTYPES, "int16", "uint16", "uint32", "uint64", "complex64"]


def pattern(name, step):
    """The first weights for step 0, and then each step's gradient. Every float dtype holds them."""
    index = np.arange(np.prod(SHAPES[name])).reshape(SHAPES[name])
    return (((index * 5 + step * 3) % 11 - 5.5) / 4).astype(np.float32)


def take_step(optimizer, weights, step):
    optimizer.step([nd.copy(pattern(name, step), dtype=x.dtype) for name, x in weights.items()])


def trainings():
    for rule, settings in RULES.items():
        weights = {name: nd.copy(pattern(name, 0)) for name in SHAPES}
        yield rule.lower(), weights, getattr(nd.optim, rule)(weights, **settings)
    weights = {name: nd.copy(pattern(name, 0), dtype=GROUPS[name][0]) for name in SHAPES}
    groups = [{"params": {name: x}} | GROUPS[name][1] for name, x in weights.items()]
    yield "groups", weights, nd.optim.AdamW(groups)


def write_checkpoints():
    following = {}
    for label, weights, optimizer in trainings():
        for step in range(1, STEPS + 1):
            take_step(optimizer, weights, step)
        nd.save(f"{label}.safetensors", weights | optimizer.state_dict())
        take_step(optimizer, weights, STEPS + 1)
        following |= {f"{label}/{key}": x for key, x in (weights | optimizer.state_dict()).items()}
    nd.save("next.safetensors", following)


def write_plan():
    plan = nd.Plan(42).rule("*.bais").constant(1).rule("*.bias").constant(0.5)
    plan.rule("*.weight").normal(scale=0.02)
    plan.variable("tokens.weight", (5, 4))
    plan.variable("fc.weight", (3, 4), "bfloat16").xavier()
    plan.variable("fc.bias", 3)
    plan.variable("head.weight", (5, 4))
    plan.save("plan.json")
    values = plan.materialize_all()
    tied = values["tied"] = nd.empty((5, 4))
    plan.materialize_into({"tokens.weight": tied, "head.weight": tied})
    nd.save("plan.safetensors", values)


def write_generator():
    generator = nd.Generator(2**63 + 7)
    for _ in range(2):
        nd.random.uniform(shape=3, generator=generator)
    state = nd.asarray(generator.state, "uint64")
    draw = nd.random.normal(shape=8, generator=generator)
    nd.save("generator.safetensors", {"state": state, "next": draw})


def write_arrays():
    numbers = nd.arange(6).reshape(2, 3)
    arrays = {dtype: numbers.astype(dtype) for dtype in SAFETENSORS_DTYPES}
    nd.save("arrays.safetensors", arrays, metadata={"release": "0.1.0"})
    nd.save("arrays.params", {dtype: arrays[dtype] for dtype in PARAMS_DTYPES})
    nd.save("array.npy", arrays["float32"])


if __name__ == "__main__":
    write_checkpoints()
    write_plan()
    write_generator()
    write_arrays()
