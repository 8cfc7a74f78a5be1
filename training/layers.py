"""The layers that the engine can run, besides PyTorch's `Linear`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class CausalConv(nn.Linear):
    """A causal convolution and a ReLU, on (batch, time, channels). Weight columns are ordered by tap, oldest first."""

    def __init__(self, channels: int, outputs: int, taps: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__(taps * channels, outputs)
        self.channels = channels
        self.taps = taps
        self.stride = stride
        self.dilation = dilation

    def forward(self, input: Tensor) -> Tensor:
        if self.taps == 1 and self.stride == 1:
            return super().forward(input).relu_()
        padded = functional.pad(input, (0, 0, (self.taps - 1) * self.dilation + 1 - self.stride, 0))
        # A 2-D convolution in the channels-last layout needs no copy of the input or the weights.
        image = padded[:, None].permute(0, 3, 1, 2)
        kernel = self.weight.view(-1, 1, self.taps, self.channels).permute(0, 3, 1, 2)
        output = functional.conv2d(image, kernel, self.bias, stride=(1, self.stride), dilation=(1, self.dilation))
        return output.relu_().permute(0, 2, 3, 1)[:, 0]


class _GruRecurrence(torch.autograd.Function):
    """The GRU's recurrence on (time, batch, ...), with only the sequential part of each pass inside its loop."""

    @staticmethod
    def forward(context: Any, input_gates: Tensor, state: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        step_count, batch_size, gate_count = input_gates.shape
        width = gate_count // 3
        states = state.new_empty(step_count + 1, batch_size, width)
        states[0] = state
        hidden_gates = torch.empty_like(input_gates)
        gates = state.new_empty(step_count, batch_size, 2 * width)
        candidates = state.new_empty(step_count, batch_size, width)
        for step in range(step_count):
            from_input = input_gates[step]
            from_hidden = torch.addmm(bias, state, weight.T, out=hidden_gates[step])
            gate = torch.add(from_input[:, : 2 * width], from_hidden[:, : 2 * width], out=gates[step]).sigmoid_()
            reset, update = gate.chunk(2, dim=1)
            candidate = candidates[step]
            torch.addcmul(from_input[:, 2 * width :], reset, from_hidden[:, 2 * width :], out=candidate).tanh_()
            state = torch.lerp(candidate, state, update, out=states[step + 1])
        context.save_for_backward(states, hidden_gates, gates, candidates, weight)
        return states[1:]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        states, hidden_gates, gates, candidates, weight = context.saved_tensors
        width = states.shape[2]
        reset, update = gates.split(width, dim=2)
        # The derivatives of each new state by its gates' inputs. The loop scales them into gradients.
        by_candidate = (1 - update) * (1 - candidates**2)
        by_hidden_candidate = by_candidate * reset
        by_reset = by_hidden_candidate * hidden_gates[..., 2 * width :] * (1 - reset)
        by_update = (states[1:] - candidates) * (1 - update)
        hidden_gradients = torch.stack([by_reset, by_update, by_hidden_candidate], dim=2)
        state_gradients = gradients[0].clone(memory_format=torch.contiguous_format)
        carried = torch.zeros_like(states[0])
        for step in reversed(range(len(candidates))):
            state_gradient = state_gradients[step].add_(carried)
            gate_gradients = hidden_gradients[step].mul_(state_gradient[:, None]).flatten(1)
            carried = torch.addmm(state_gradient * update[step], gate_gradients, weight)
        gate_rows = hidden_gradients.view(-1, 3 * width)
        weight_gradient = gate_rows.T @ states[:-1].flatten(0, 1)
        bias_gradient = gate_rows.sum(dim=0)
        # The input's gradient differs only in the candidate, which the reset gate does not scale.
        hidden_gradients[:, :, 2] = by_candidate * state_gradients
        return hidden_gradients.flatten(2), carried, weight_gradient, bias_gradient


def run_gru(gru: nn.GRU, rows: Tensor, state: Tensor) -> Tensor:
    """Returns the outputs of a one-layer GRU on (batch, time, channels), from a (batch, units) state.

    The result equals that of calling `gru`, whose backward pass is much slower on a CPU.
    """
    input_gates = functional.linear(
        rows.transpose(0, 1), gru.get_parameter("weight_ih_l0"), gru.get_parameter("bias_ih_l0")
    )
    hidden_parameters = gru.get_parameter("weight_hh_l0"), gru.get_parameter("bias_hh_l0")
    outputs: Tensor = _GruRecurrence.apply(input_gates, state, *hidden_parameters)
    return outputs.transpose(0, 1)


def delay_rows(rows: Tensor, step_count: int) -> Tensor:
    """Shifts (batch, time, channels) later by `step_count`, with zeros before the start."""
    return functional.pad(rows, (0, 0, step_count, -step_count))
