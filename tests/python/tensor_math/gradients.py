"""Holds the engine's gradients to central differences of a NumPy function, in float64."""

import ndforge as nd
import numpy as np

from .arrays import download, upload
from .harness import parts_of

STEP = 1e-6
DEVICES = ("cpu", "cuda:0")


class Gradients:
    """The gradients of a randomly weighted sum of a function's results, for each float input."""

    def __init__(self, reference, values):
        self.values = [np.array(value) for value in values]
        self.floats = [i for i, value in enumerate(self.values) if value.dtype == np.float64]
        self._reference = reference
        rng = np.random.default_rng(7)
        self.weights = [rng.uniform(0.5, 1.5, np.shape(part)) for part in self._results()]
        self.expected = {i: self._differences(self.values[i]) for i in self.floats}

    def inputs(self, device, tracked=None):
        """New arrays of the values. Those at `tracked`, or all the floats, are leaves."""
        arrays = [upload(value, device=device) for value in self.values]
        for i in self.floats if tracked is None else tracked:
            arrays[i].requires_grad = True
        return arrays

    def loss(self, result):
        pairs = zip(parts_of(result), self.weights, strict=True)
        return sum((part * upload(weight, device=part.device)).sum() for part, weight in pairs)

    def assert_found_in(self, inputs, description=""):
        for i, array in enumerate(inputs):
            if not array.is_leaf:
                assert array.grad is None
                continue
            # A leaf that has no effect on the result need not get a gradient.
            grad = nd.zeros_like(array.detach()) if array.grad is None else array.grad
            assert (grad.shape, grad.dtype, grad.device) == (array.shape, array.dtype, array.device)
            assert not grad.requires_grad
            np.testing.assert_allclose(
                download(grad),
                self.expected[i],
                rtol=1e-6,
                atol=1e-7 * max(1, np.abs(self.expected[i]).max(initial=0)) * self._noise(),
                err_msg=f"input {i} on {array.device} {description}",
            )

    def check(self, function, tracked=None, description=""):
        for device in DEVICES:
            inputs = self.inputs(device, tracked)
            self.loss(function(*inputs)).backward()
            self.assert_found_in(inputs, description)

    def of_next_order(self, function):
        """The gradients of `function`, as a function of its inputs and of the weights, and a check
        of that by differences of what it gives when it is not recorded."""
        count = len(self.values)

        def gradients(*arrays, create_graph=True):
            inputs, weights = arrays[:count], arrays[count:]
            tracked = [inputs[i] for i in self.floats]
            pairs = zip(parts_of(function(*inputs)), weights, strict=True)
            # The sines give every input a part in the loss, at every order.
            terms = [part * weight for part, weight in pairs] + [x.sin() for x in tracked]
            return list(nd.grad(sum(t.sum() for t in terms), tracked, create_graph=create_graph))

        def reference(*values):
            arrays = [upload(value) for value in values]
            for array in arrays:
                array.requires_grad = array.dtype == "float64"
            return [download(grad) for grad in gradients(*arrays, create_graph=False)]

        return Gradients(reference, [*self.values, *self.weights]), gradients

    def _results(self):
        results = self._reference(*(value.copy() for value in self.values))
        return [np.array(part) for part in parts_of(results)]

    def _noise(self):
        """Differences of large results keep fewer digits."""
        return max(1, *(np.abs(part).max(initial=0) / 100 for part in self._results()))

    def _differences(self, value):
        gradient = np.zeros_like(value)
        for index in np.ndindex(value.shape):
            middle = value[index]
            value[index] = middle + STEP
            above = self._results()
            value[index] = middle - STEP
            below = self._results()
            value[index] = middle
            changes = zip(above, below, self.weights, strict=True)
            gradient[index] = sum(((a - b) * w).sum() for a, b, w in changes) / (2 * STEP)
        return gradient
