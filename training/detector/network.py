"""The detector's network. `crates/engine/src/vad/detectors/neural/network.rs` runs it."""

import torch
from torch import Tensor, nn

from layers import CausalConv, delay_rows, run_gru

FEATURE_COUNT = 144
WIDTH = 64
HEAD_WIDTH = 32
# The network takes one step per two frames. Its head also reads the GRU's output of these many steps before.
HEAD_DELAY_STEPS = (3, 6)
# The columns of the output. In row i, EARLY describes frame i, and LATE describes frame i − LOOK_AHEAD_FRAMES.
EARLY, LATE = range(2)
LOOK_AHEAD_FRAMES = 12


class DetectorNetwork(nn.Module):
    """Outputs an early and a late speech logit per row of features, and the GRU's final state."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = CausalConv(FEATURE_COUNT, WIDTH, taps=1)
        self.downsample = CausalConv(WIDTH, WIDTH, taps=3, stride=2)
        self.context = CausalConv(WIDTH, WIDTH, taps=3)
        self.gru = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.head = CausalConv((2 + len(HEAD_DELAY_STEPS)) * WIDTH, HEAD_WIDTH, taps=1)
        self.logits = nn.Linear(HEAD_WIDTH, 4)

    def forward(self, features: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        local = self.downsample(self.embed(features))
        local = local + self.context(local)
        gru_output = run_gru(self.gru, local, torch.zeros(len(features), WIDTH) if state is None else state)
        delayed = [delay_rows(gru_output, step_count) for step_count in HEAD_DELAY_STEPS]
        logits = self.logits(self.head(torch.cat([gru_output, local, *delayed], dim=2)))
        return logits.reshape(len(features), -1, 2), gru_output[:, -1]
