"""Runs one call of a table row on every backend, and holds it to the row's reference."""

import contextlib
import itertools
import runpy
import warnings

import ndforge as nd
import numpy as np
import pytest
from support import LIBRARIES, ROOT

from . import domains
from .arrays import Operand, assert_matches, each_device
from .dtypes import floating, rounded, widened

read_registry = runpy.run_path(ROOT / "tools" / "codegen" / "registry.py")["read_registry"]
OPS = {op.name: op for op in read_registry(LIBRARIES / "libndforge.so").ops}

# What NumPy raises for a shape, axis or index that it cannot use.
REFUSALS = (ValueError, IndexError)


@contextlib.contextmanager
def numpy_quiet():
    """NumPy warns of overflows, NaNs and empty means, which the tests cause on purpose."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def parts_of(result):
    """An op's results, however many there are."""
    if result is None:
        return []
    return list(result) if isinstance(result, list | tuple) else [result]


def reference_result(row, values, dtype, options):
    """What the row's reference gives for inputs that have been promoted to the dtype."""
    if row.result is floating:
        values = [rounded(array, floating(dtype)) for array in values]
    with numpy_quiet():
        return row.reference(*map(widened, values), **options)


class Trial:
    """The inputs take the layouts in turn."""

    def __init__(self, row, shape, dtype, options, layouts=("contiguous",), seed=0):
        self.row, self.dtype = row, dtype
        self.description = f"{row.name} of {dtype} {shape} in {layouts} with {options}"
        self.options = {
            name: value(shape) if callable(value) else value for name, value in options.items()
        }
        self.operands = [
            Operand(spec.domain, spec.shape(shape), spec.dtype or dtype, layout, seed + i)
            for i, (spec, layout) in enumerate(zip(row.inputs, itertools.cycle(layouts)))
        ]
        self.result_dtype = options.get("dtype") or row.result(dtype)

    def result_dtypes(self):
        return itertools.cycle([self.result_dtype, *self.row.later_results])

    def call(self, device, inputs=None, **out):
        inputs = inputs or [operand.on(device) for operand in self.operands]
        placement = {} if inputs else {"dtype": self.dtype, "device": device}
        return self.row.function(*inputs, **self.options, **placement, **out)

    def expected(self):
        """None if the reference refuses the call."""
        values = [operand.values for operand in self.operands]
        try:
            return reference_result(self.row, values, self.dtype, self.options)
        except REFUSALS:
            return None

    def check(self):
        """Checks the result, and that the inputs and the memory around them are as they were."""
        expected = self.expected()
        for device in each_device():
            with self.described(device):
                if expected is None:
                    with pytest.raises(REFUSALS):
                        self.call(device)
                else:
                    self._check_on(device, expected)

    def check_out(self, layout):
        """Checks that a destination receives the result, and the memory around it nothing."""
        expected = self.expected()
        if expected is None:
            return
        out = Operand(domains.positive, np.shape(expected), self.result_dtype, layout, seed=9)
        for device in each_device():
            with self.described(device, f", into a {layout} out"):
                base, view = out.base_and_view(device)
                assert self.call(device, out=view) is view
                self._assert_written(out, base, expected)

    def check_aliased_out(self, index, reverse):
        """Writes over an input, or over its mirror image, if the result fits there."""
        expected, operand = self.expected(), self.operands[index]
        fits = (np.shape(expected), self.result_dtype) == (operand.shape, operand.dtype)
        if expected is None or not fits:
            return
        for device in each_device():
            with self.described(device, f", into input {index}{', reversed' * reverse}"):
                inputs = [operand.on(device) for operand in self.operands]
                out = nd.flip(inputs[index]) if reverse else inputs[index]
                self.call(device, inputs, out=out)
                assert_matches(out, expected, self.result_dtype, self.row.tolerance)

    def check_meta(self):
        """Checks that meta inputs give the shapes and dtypes that real ones do."""
        if self.expected() is None:
            return
        with self.described("meta"):
            real, meta = (parts_of(self.call(device)) for device in ("cpu", "meta"))
            assert [(x.shape, x.dtype) for x in meta] == [(x.shape, x.dtype) for x in real]
            assert all(x.device == "meta" for x in meta)

    def _check_on(self, device, expected):
        placed = [operand.base_and_view(device) for operand in self.operands]
        result = self.call(device, [view for _, view in placed])
        for i, (operand, (base, _)) in enumerate(zip(self.operands, placed, strict=True)):
            if i == 0 and self.row.updates_first:
                self._assert_written(operand, base, expected)
            else:
                assert_matches(base, operand.base, operand.dtype)
        if self.row.updates_first:
            return
        if isinstance(result, nd.Array):
            result, expected = [result], [expected]
        dtypes = self.result_dtypes()
        for part, expected_part in zip(result, expected, strict=True):
            assert part.device == device
            assert_matches(part, expected_part, next(dtypes), self.row.tolerance)
            if self.row.is_view and part.size:
                assert nd.shares_storage(part, placed[0][0])

    def _assert_written(self, operand, base, expected):
        whole = operand.base_holding(rounded(expected, operand.dtype))
        assert_matches(base, whole, operand.dtype, self.row.tolerance)

    @contextlib.contextmanager
    def described(self, device, more=""):
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            backend = nd.get_simd_level() if device == "cpu" else device
            raise AssertionError(f"{self.description}{more}, on {backend}: {error!r}") from error
