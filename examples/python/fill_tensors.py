"""Fills a NumPy array and a PyTorch tensor in place, with the same numbers.

./dev install peers && ./dev run python examples/python/fill_tensors.py
"""

import ndforge as nd
import numpy as np
import torch


def main() -> None:
    array = np.empty((2, 3), dtype=np.float32)
    nd.random.normal(out=array, generator=nd.Generator(42))

    # Layout and device change nothing: this one is column-major, and on a GPU if there is one.
    tensor = torch.empty(3, 2, device="cuda" if torch.cuda.is_available() else "cpu").T
    nd.random.normal(out=tensor, generator=nd.Generator(42))

    print(array)
    print("PyTorch has the same values:", tensor.tolist() == array.tolist())


if __name__ == "__main__":
    main()
