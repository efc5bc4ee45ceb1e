"""The problem `gp` of science/ in PyTorch, in float64."""

import sys

import torch

from .science_timing import answer, read_problem


def loss_and_gradient(p: torch.Tensor, data: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    (x, y), (length, signal, noise) = data.reshape(2, -1, 1), p.exp()
    covariance = signal * (-0.5 / length**2 * (x - x.T) ** 2).exp()
    covariance.diagonal().add_(noise)
    factor = torch.linalg.cholesky(covariance)
    white = torch.linalg.solve_triangular(factor, y, upper=False)
    loss = 0.5 * white.square().sum() + factor.diagonal().log().sum()
    return loss.detach(), torch.autograd.grad(loss, p)[0]


def main() -> None:
    p, data = map(torch.from_numpy, read_problem(sys.argv[1]))
    p.requires_grad_()
    answer(lambda: loss_and_gradient(p, data))


if __name__ == "__main__":
    main()
