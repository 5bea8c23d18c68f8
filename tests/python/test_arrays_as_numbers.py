"""An array may stand for a number, unless that would cut off its gradient."""

import ndforge as nd
import numpy as np
import pytest
from test_signatures import OPS

NUMBER_ARGUMENTS = [
    (op, name)
    for op, (arguments, _) in OPS.items()
    for name, kind in (argument.split(" = ")[0].split(": ") for argument in arguments)
    if kind in ("float", "scalar")
]
# For the required arguments that are no inputs, by their type.
FILLERS = {"scalar": 1, "float": 1.0, "int": 1, "ints": (1,)}

USES = {
    "fill_": lambda a: nd.zeros(2).fill_(a),
    "alpha": lambda a: nd.add(nd.ones(2), nd.ones(2), alpha=a),
    "scalar_like": lambda a: nd.scalar_like(a, nd.ones(2)),
    "initializer": lambda a: nd.init.Constant(a),
    "optimizer": lambda a: nd.optim.SGD([nd.ones(2)], lr=a),
    "setting": lambda a: setattr(nd.optim.SGD([nd.ones(2)]), "lr", a),
    "betas": lambda a: nd.optim.Adam([nd.ones(2)], betas=(a, a)),
    "filler": lambda a: nd.Plan(0).variable("w", 2).constant(a),
}
each_use = pytest.mark.parametrize("use", USES.values(), ids=USES)


@pytest.fixture(params=["ndforge", "torch"])
def leaf(request):
    if request.param == "torch":
        return request.getfixturevalue("torch").tensor(0.5, requires_grad=True)
    return nd.full((), 0.5, requires_grad=True)


def test_no_number_argument_of_any_op_cuts_off_a_gradient(leaf):
    assert NUMBER_ARGUMENTS
    for op, name in NUMBER_ARGUMENTS:
        required = (argument.split(": ") for argument in OPS[op][0] if " = " not in argument)
        others = {other: FILLERS[kind] for other, kind in required if kind in FILLERS}
        with pytest.raises(TypeError, match="no gradient; detach"):
            nd.prepare(op, **others | {name: leaf})


@each_use
def test_an_array_that_requires_a_gradient_is_refused(use, leaf):
    for array in (leaf, leaf * 1):
        with pytest.raises(TypeError, match="no gradient; detach"):
            use(array)


@each_use
def test_its_value_may_be_taken_on_purpose(use, leaf):
    use(leaf.detach())
    use(leaf.item())
    with nd.no_grad():
        use(leaf)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, "bool"),
        (-3, "int8"),
        (2**53 + 1, "int64"),
        (2**64 - 1, "uint64"),
        (0.5, "bfloat16"),
        (0.1, "float64"),
        (0.1 - 2j, "complex128"),
    ],
)
def test_the_value_arrives_exactly(value, dtype, device):
    assert nd.full((), nd.full((), value, dtype, device), dtype).item() == value


def test_a_setting_keeps_the_value_and_not_the_array():
    lr, nesterov = nd.asarray(0.5), nd.asarray(True)
    optimizer = nd.optim.SGD([nd.ones(2)], lr=lr, momentum=0.5, nesterov=nesterov)
    lr.zero_(), nesterov.zero_()
    assert (optimizer.lr, optimizer.nesterov) == (0.5, True)


@each_use
@pytest.mark.parametrize("masked", [np.ma.masked, np.ma.array(0.5, mask=True)], ids=["one", "0-d"])
def test_a_masked_number_is_refused(use, masked):
    with pytest.raises(TypeError, match="lose its mask"):
        use(masked)
