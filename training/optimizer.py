"""The optimizer of both networks."""

import math

import torch
from torch import Tensor, nn

WARMUP_STEPS = 100
MOMENTUM = 0.95
# Matrices with a smaller dimension are output layers, which Muon does not suit.
MIN_MUON_DIMENSION = 16


def orthogonalize(matrix: Tensor) -> Tensor:
    """Moves all singular values close to 1, by the five Newton-Schulz iterations of Jordan et al. (2024)."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    result: Tensor = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = result @ result.T
        result = 3.4445 * result + (-4.775 * gram + 2.0315 * gram @ gram) @ result
    return result


class Optimizer:
    """Muon for the hidden matrices and Adam for the rest. The learning rate warms up, then falls linearly to zero.

    `torch.optim.Muon` computes in bfloat16, which most processors emulate: it took a sixth of each training step.
    """

    def __init__(self, model: nn.Module, step_count: int, learning_rate: float, weight_decay: float) -> None:
        self.parameters = list(model.parameters())
        self.momenta = {
            parameter: torch.zeros_like(parameter)
            for parameter in self.parameters
            if parameter.ndim == 2 and min(parameter.shape) >= MIN_MUON_DIMENSION
        }
        self.adam = torch.optim.Adam([parameter for parameter in self.parameters if parameter not in self.momenta])
        self.step_count = step_count
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay

    def apply_step(self, step_index: int, loss: Tensor) -> None:
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self.parameters, 1.0)
        learning_rate = self.learning_rate * min((step_index + 1) / WARMUP_STEPS, 1 - step_index / self.step_count)
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        with torch.no_grad():
            for matrix, momentum in self.momenta.items():
                assert matrix.grad is not None
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                update = orthogonalize(matrix.grad.lerp(momentum, MOMENTUM))
                matrix.mul_(1 - learning_rate * self.weight_decay)
                # This scale gives the update the RMS of an Adam update.
                matrix.sub_(update, alpha=learning_rate * 0.2 * math.sqrt(max(matrix.shape)))
        for parameter in self.parameters:
            parameter.grad = None
