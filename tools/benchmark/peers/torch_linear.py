"""PyTorch has two engines for a dense layer. MKL, the default, is slow on AMD's CPUs."""

from collections.abc import Callable
from timeit import repeat

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor, Tensor, Tensor | None], Tensor]


def through_onednn(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return functional.linear(x.to_mkldnn(), weight, bias).to_dense()


def faster_linear(batch_size: int, weight: Tensor) -> Linear:
    """Tries both, forward and backward, on a layer of this shape."""
    operands = [torch.ones(batch_size, weight.shape[1]), torch.ones(weight.shape)]
    x, w = (operand.requires_grad_() for operand in operands)

    def seconds(linear: Linear) -> float:
        return min(repeat(lambda: torch.autograd.grad(linear(x, w, None).sum(), [x, w]), number=2))

    engines: list[Linear] = [functional.linear, through_onednn]
    return min(engines, key=seconds)
