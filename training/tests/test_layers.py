import pytest
import torch
from torch import nn

from layers import CausalConv, run_gru
from optimizer import orthogonalize


def test_gru_outputs_and_gradients_match_pytorch():
    torch.manual_seed(1)
    gru = nn.GRU(5, 4, batch_first=True)
    rows = torch.randn(3, 7, 5, requires_grad=True)
    state = torch.randn(3, 4, requires_grad=True)
    expected = gru(rows, state[None])[0]
    actual = run_gru(gru, rows, state)
    torch.testing.assert_close(actual, expected)
    inputs = [rows, state, *gru.parameters()]
    output_gradient = torch.randn_like(expected)
    expected_gradients = torch.autograd.grad(expected, inputs, output_gradient)
    torch.testing.assert_close(torch.autograd.grad(actual, inputs, output_gradient), expected_gradients)


@pytest.mark.parametrize(
    ("stride", "dilation", "input_indices"), [(1, 1, [2, 3, 4]), (2, 1, [7, 8, 9]), (1, 2, [0, 2, 4])]
)
def test_convolution_reads_its_taps_oldest_first(stride, dilation, input_indices):
    torch.manual_seed(1)
    conv = CausalConv(channels=3, outputs=8, taps=3, stride=stride, dilation=dilation)
    rows = torch.randn(1, 12, 3)
    expected = (conv.weight @ rows[0, input_indices].flatten() + conv.bias).relu()
    torch.testing.assert_close(conv(rows)[0, 4], expected)


def test_orthogonalize_equalizes_singular_values():
    torch.manual_seed(1)
    singular_values = torch.linalg.svdvals(orthogonalize(torch.randn(48, 16) * torch.linspace(1, 10, 16)))
    assert singular_values.min() > 0.6
    assert singular_values.max() < 1.3
