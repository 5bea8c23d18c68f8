"""ndforge.torch, which initializes a whole module."""

import copy
import importlib
import math
from collections import OrderedDict

import ndforge as nd
import pytest
from ndforge import init

SEED = nd.Generator(42)


@pytest.fixture
def nn(torch):
    return torch.nn


@pytest.fixture
def initialize(torch):
    function = importlib.import_module("ndforge.torch").initialize
    return lambda *arguments, **options: function(*arguments, **{"generator": SEED} | options)


@pytest.fixture
def named(nn):
    """Makes a module of the given children, with 7 in every tensor."""

    def make(**children):
        module = nn.Sequential(OrderedDict(children))
        for tensor in module.state_dict().values():
            tensor.fill_(7)
        return module

    return make


@pytest.fixture
def model(nn, named):
    def block():
        return named(fc=nn.Linear(4, 4), norm=nn.BatchNorm1d(4))

    return named(tokens=nn.Embedding(5, 4), blocks=nn.Sequential(block(), block()))


@pytest.fixture
def process_group(torch):
    importlib.import_module("torch.testing._internal.distributed.fake_pg")
    torch.distributed.init_process_group(
        "fake", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    yield
    torch.distributed.destroy_process_group()


def values(module):
    return [tensor.tolist() for tensor in module.state_dict().values()]


def distinct(tensor):
    return set(tensor.flatten().tolist())


def is_drawn(tensor, name, initializer=None):
    expected = nd.empty(tensor.shape, tensor.dtype)
    return tensor.tolist() == (initializer or init.Xavier())(expected, SEED.named(name)).tolist()


def test_each_weight_comes_from_the_generator_of_its_name(initialize, model, torch):
    model.blocks[1].to(torch.bfloat16).requires_grad_(False)
    assert initialize(model) is model
    for name in ("tokens.weight", "blocks.0.fc.weight", "blocks.1.fc.weight"):
        assert is_drawn(model.get_parameter(name), name)
    assert distinct(model.blocks[0].fc.bias) == {0}
    assert model.tokens.weight.requires_grad
    assert SEED.state == (42, 0)


def test_memory_format_changes_nothing(initialize, nn, torch):
    conv = initialize(nn.Conv2d(3, 4, 2).to(memory_format=torch.channels_last))
    assert not conv.weight.is_contiguous()
    assert is_drawn(conv.weight, "weight")


def test_without_a_generator_it_takes_one_default_draw(initialize, model):
    nd.seed(1)
    first, second = (values(initialize(model, generator=None)) for _ in range(2))
    assert nd.default_generator.state == (1, 2)
    nd.seed(1)
    assert values(initialize(model, generator=None)) == first != second


def test_normalization_layers_are_as_pytorch_makes_them(initialize, nn, named):
    for layer in [
        nn.LayerNorm((2, 3)),
        nn.LayerNorm(3, elementwise_affine=False),
        nn.RMSNorm(3),
        nn.GroupNorm(1, 3),
        nn.BatchNorm2d(3),
        nn.SyncBatchNorm(3),
        nn.InstanceNorm1d(3, affine=True, track_running_stats=True),
        nn.PReLU(3, init=0.125),
    ]:
        expected = values(layer)
        assert values(initialize(named(layer=layer))) == expected


def test_patterns_win_over_layer_types(initialize, model):
    patterns = {"blocks.1.norm.weight": init.Zeros(), "*.running_var": init.Constant(2)}
    initialize(model, patterns=patterns)
    assert [distinct(block.norm.weight) for block in model.blocks] == [{1}, {0}]
    assert distinct(model.blocks[0].norm.running_var) == {2}


def test_a_layers_name_is_not_read_as_a_pattern(initialize, nn, named):
    model = initialize(named(**{"*": nn.LayerNorm(2), "a\\?": nn.LayerNorm(2)}, fc=nn.Linear(2, 2)))
    assert distinct(model[0].weight) == distinct(model[1].weight) == {1}
    assert is_drawn(model.fc.weight, "fc.weight")


@pytest.mark.parametrize("weight", [None, init.Normal(scale=0.5)])
def test_recurrent_and_attention_layers_are_covered(initialize, nn, named, weight):
    model = named(
        lstm=nn.LSTM(2, 3, num_layers=2, bidirectional=True, proj_size=2),
        gru=nn.GRU(2, 3),
        cell=nn.LSTMCell(2, 3),
        attention=nn.MultiheadAttention(4, 2, add_bias_kv=True),
        cross_attention=nn.MultiheadAttention(4, 2, kdim=3),
    )
    for name, tensor in initialize(model, weight).named_parameters():
        assert is_drawn(tensor, name, weight) if tensor.ndim > 1 else distinct(tensor) == {0}, name


def test_a_padding_row_is_zero(initialize, nn):
    for kind in (nn.Embedding, nn.EmbeddingBag):
        expected = initialize(kind(3, 2)).weight.tolist()
        expected[1] = [0, 0]
        assert initialize(kind(3, 2, padding_idx=1)).weight.tolist() == expected


def test_other_buffers_are_left_alone(initialize, model, torch):
    model.register_buffer("bias", torch.ones(2))
    assert distinct(initialize(model, patterns={"*": init.Zeros()}).bias) == {1}


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize("is_one_object", [True, False])
def test_a_tied_weight_goes_by_its_smallest_name(initialize, nn, named, order, is_one_object):
    model = named(**{name: nn.Linear(3, 3) for name in order})
    if is_one_object:
        model.b.weight = model.a.weight
    else:
        model.b.weight.data = model.a.weight.data
    version = model.b.weight._version
    initialize(model)
    assert is_drawn(model.b.weight, "a.weight")
    assert model.b.weight._version > version


@pytest.mark.parametrize("chosen", ["a.weight", "b.weight"])
@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_pattern_on_any_name_of_a_tied_weight_applies(initialize, nn, named, chosen, device):
    model = named(a=nn.Embedding(3, 3), b=nn.Linear(3, 3)).to(device)
    model.b.weight = model.a.weight
    initialize(model, patterns={chosen: init.Normal()}, device="cpu")
    assert is_drawn(model.b.weight, "a.weight", init.Normal())

    with pytest.raises(ValueError, match=r'"a\.weight" and "b\.weight" are tied'):
        initialize(model, patterns={"a.weight": init.Normal(0, 1), "b.weight": init.Normal(0, 2)})
    assert is_drawn(model.b.weight, "a.weight", init.Normal())


def test_a_pattern_must_match_unless_the_module_is_part_of_a_model(initialize, model):
    patterns = {"*.bais": init.Ones()}
    for prefix in "", "_orig_mod":
        with pytest.raises(ValueError, match=r'"\*\.bais" matches no'):
            initialize(model, patterns=patterns, prefix=prefix)
    assert distinct(model.tokens.weight) == {7}
    assert distinct(initialize(model.blocks[0], patterns=patterns, prefix="a").fc.bias) == {0}
    assert distinct(initialize(model.blocks[1], patterns=patterns, partial=True).fc.bias) == {0}


@pytest.mark.parametrize("name", ["upsampling", "upsampling_2", "stn_loc"])
def test_mxnets_names_do_not_override_a_layers_type(initialize, nn, named, name):
    (layer,) = initialize(named(**{name: nn.Conv2d(2, 6, 4)}), init.Kaiming())
    assert is_drawn(layer.weight, f"{name}.weight", init.Kaiming())
    assert distinct(layer.bias) == {0}


@pytest.mark.parametrize(
    "name", ["gamma", "beta", "moving_mean", "moving_var", "moving_inv_var", "moving_avg"]
)
def test_a_parameter_with_one_of_mxnets_names_needs_a_pattern(initialize, nn, torch, name):
    block = nn.ParameterDict({name: torch.ones(2)})
    with pytest.raises(ValueError, match=f'"{name}"; add a pattern'):
        initialize(block)
    assert distinct(initialize(block, patterns={name: init.Constant(0.125)})[name]) == {0.125}


@pytest.fixture
def conv1d(nn, torch):
    """Stands in for the class of Transformers' GPT-2."""

    class Conv1D(nn.Module):
        __module__ = "transformers.pytorch_utils"

        def __init__(self, nf, nx):
            super().__init__()
            self.nf, self.nx = nf, nx
            self.weight = nn.Parameter(torch.empty(nx, nf))
            self.bias = nn.Parameter(torch.zeros(nf))

    return Conv1D


@pytest.mark.parametrize(
    ("make", "fan_in", "fan_out"),
    [
        (lambda nn, conv1d: conv1d(128, 32), 32, 128),
        (lambda nn, conv1d: type("Child", (conv1d,), {})(128, 32), 32, 128),
        (lambda nn, _: nn.Linear(32, 128), 32, 128),
        (lambda nn, _: nn.Embedding(128, 32), 32, 128),
        (lambda nn, _: nn.ConvTranspose1d(4, 16, 2), 8, 32),
        (lambda nn, _: nn.ConvTranspose3d(4, 16, 2), 32, 128),
        (lambda nn, _: nn.Conv2d(8, 32, 2, groups=4), 8, 128),
        (lambda nn, _: nn.ConvTranspose2d(8, 32, 2, groups=4), 8, 128),
    ],
)
def test_fans_follow_a_layers_inputs_and_outputs(initialize, nn, conv1d, make, fan_in, fan_out):
    layer = make(nn, conv1d)
    for factor, fan in ("in", fan_in), ("out", fan_out):
        kaiming, expected = init.Kaiming(factor_type=factor), init.Normal(0, math.sqrt(2 / fan))
        assert is_drawn(initialize(layer, kaiming).weight, "weight", expected)
        assert is_drawn(initialize(layer, patterns={"weight": kaiming}).weight, "weight", expected)


def test_axes_that_are_given_override_a_layers_own(initialize, conv1d):
    layer = initialize(conv1d(128, 32), init.Kaiming(in_axes=0, out_axes=1))
    assert is_drawn(layer.weight, "weight", init.Normal(0, 0.25))


def test_the_number_of_layers_is_not_limited_as_patterns_are(initialize, nn):
    model = nn.Sequential(*(nn.BatchNorm1d(1, device="meta") for _ in range(2001)))
    assert values(initialize(model, device="cpu")) == values(nn.BatchNorm1d(1)) * 2001


def test_a_shared_layer_goes_by_its_smallest_name(initialize, nn, named):
    layer = nn.Linear(3, 3)
    assert is_drawn(initialize(named(z=layer, a=layer)).z.weight, "a.weight")


@pytest.mark.parametrize("prefix", ["blocks.1", "blocks.1.", "_orig_mod.blocks.1"])
def test_a_part_with_its_prefix_matches_the_whole(initialize, model, prefix):
    part = initialize(copy.deepcopy(model.blocks[1]), prefix=prefix)
    assert values(part) == values(initialize(model).blocks[1])


@pytest.mark.usefixtures("process_group")
def test_wrappers_change_nothing(initialize, model, nn, torch):
    checkpoints = importlib.import_module(
        "torch.distributed.algorithms._checkpoint.checkpoint_wrapper"
    )
    expected = values(initialize(copy.deepcopy(model)))
    model.blocks[0] = torch.compile(
        checkpoints.checkpoint_wrapper(model.blocks[0]), backend="eager"
    )
    model.blocks[1] = nn.DataParallel(model.blocks[1])
    wrapped = nn.parallel.DistributedDataParallel(model.cpu(), init_sync=False)
    assert values(initialize(torch.compile(wrapped, backend="eager"))) == expected


def test_a_child_that_is_merely_called_module_keeps_its_name(initialize, nn, named):
    assert is_drawn(initialize(named(module=nn.Linear(2, 2))).module.weight, "module.weight")


def test_autograd_notices(initialize, model):
    loss = model.tokens.weight.square().sum()
    initialize(model)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda torch: torch.nn.ParameterDict({"gain": torch.ones(2)}), ValueError, "z.gain"),
        (lambda torch: torch.nn.ParameterDict({"weight": torch.ones(2)}), ValueError, "z.weight"),
        (lambda torch: torch.nn.LazyLinear(2), ValueError, "z.bias.* lazy"),
        (lambda torch: torch.nn.Linear(2, 2, device="meta"), ValueError, "z.bias.* meta"),
        (
            lambda torch: torch.nn.ParameterDict({"weight": torch.eye(2).to_sparse()}),
            NotImplementedError,
            "z.weight.*sparse",
        ),
        (
            lambda torch: torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(2, 2)),
            ValueError,
            "z.parametrizations.weight.original0",
        ),
    ],
)
def test_a_refusal_names_the_tensor_and_writes_nothing(
    initialize, model, torch, make, error, message
):
    before = values(model)
    with pytest.raises(error, match=message):
        initialize(torch.nn.ModuleDict({"a": model, "z": make(torch)}))
    assert values(model) == before


@pytest.mark.usefixtures("process_group")
def test_a_distributed_tensor_needs_a_generator_and_no_partial_sums(initialize, nn, torch):
    tensors = importlib.import_module("torch.distributed.tensor")
    layer = tensors.distribute_module(nn.Linear(2, 2), tensors.init_device_mesh("cpu", (1,)))
    with pytest.raises(ValueError, match=r"'bias' is a DTensor.* generator"):
        initialize(layer, generator=None)
    mesh = layer.bias.device_mesh
    layer.bias = nn.Parameter(tensors.DTensor.from_local(torch.ones(2), mesh, [tensors.Partial()]))
    with pytest.raises(NotImplementedError, match="'bias' is placed as P"):
        initialize(layer)


def test_a_meta_module_is_allocated_with_its_ties_and_equals_a_real_one(initialize, nn, torch):
    def make():
        layers = {"tokens": nn.Embedding(5, 4, padding_idx=1), "head": nn.Linear(4, 5)}
        model = nn.ModuleDict(layers | {"norm": nn.BatchNorm1d(4), "rnn": nn.GRU(4, 4)})
        model.head.weight = model.tokens.weight
        model.norm.bias.requires_grad_(False)
        model.register_buffer("mask", torch.ones(2), persistent=False)
        return model

    with torch.device("meta"):
        model = make()
    real = initialize(make())
    assert values(initialize(model, device="cpu", leave_on_meta=["mask"])) == values(real)
    assert model.head.weight is model.tokens.weight
    assert (model.norm.weight.requires_grad, model.norm.bias.requires_grad) == (True, False)
    assert model.rnn(torch.ones(1, 4))[0].equal(real.rnn(torch.ones(1, 4))[0])
    assert model.mask.is_meta


def test_buffers_that_would_stay_on_meta_are_listed_unless_named(initialize, nn, torch):
    with torch.device("meta"):
        model = nn.ModuleDict({"embeddings": nn.Embedding(5, 4)})
        model.embeddings.register_buffer("position_ids", torch.arange(5), persistent=False)
        model.embeddings.register_buffer("token_type_ids", torch.zeros(5))
        model.table = torch.ones(2)

    with pytest.raises(ValueError, match=r"'table', 'embeddings.position_ids', '.*type_ids'\]"):
        initialize(model, device="cpu")
    with pytest.raises(ValueError, match=r"\['table'\] would stay on the meta .* leave_on_meta"):
        initialize(model, device="cpu", leave_on_meta="*_ids")
    with pytest.raises(ValueError, match="'tabel', which matches no"):
        initialize(model, device="cpu", leave_on_meta=["*_ids", "tabel"])

    assert model.embeddings.weight.is_meta
    initialize(model, device="cpu", leave_on_meta=["*_ids", "table"])
    assert is_drawn(model.embeddings.weight, "embeddings.weight")


def test_a_refused_meta_module_stays_unallocated(initialize, nn, torch):
    with torch.device("meta"):
        model = nn.ParameterDict({"bias": torch.ones(2), "mystery": torch.ones(2)})
    with pytest.raises(ValueError, match="mystery"):
        initialize(model, device="cpu")
    assert model["bias"].is_meta


def test_only_a_module_is_taken(initialize, model):
    with pytest.raises(TypeError, match="OrderedDict"):
        initialize(model.state_dict())
