"""`twostage`'s network. `crates/engine/src/phones/detectors/twostage/network.rs` runs it."""

import torch
from torch import Tensor, nn

from layers import CausalConv, delay_rows
from phones.labels import CLASS_COUNT, FIRST_CLASS_COLUMN

FEATURE_COUNT = 64
EMBEDDING_WIDTH = 32
WIDTH = 48
FRAMES_PER_STEP = 2
# Each block's dilation and look-ahead, in steps.
# The block without look-ahead extends the receptive field backward.
BLOCKS = ((1, 1), (3, 3), (12, 0), (7, 7), (2, 2))
# Output row `i` describes input row `i - LAG_FRAMES`. The first frame of a step also waits for the second.
LAG_FRAMES = 1 + FRAMES_PER_STEP * sum(look_ahead for _, look_ahead in BLOCKS)


class Network(nn.Module):
    """Outputs, for each frame, the logits that a phone starts and that a closure is released, then one per class."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = CausalConv(FEATURE_COUNT, EMBEDDING_WIDTH, taps=1)
        self.downsample = CausalConv(EMBEDDING_WIDTH, WIDTH, taps=4, stride=FRAMES_PER_STEP)
        self.blocks = nn.ModuleList(CausalConv(WIDTH, WIDTH, taps=3, dilation=dilation) for dilation, _ in BLOCKS)
        # The frames of a step have their own boundary logits, and share the class logits.
        self.logits = nn.Linear(WIDTH, FRAMES_PER_STEP * FIRST_CLASS_COLUMN + CLASS_COUNT)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.downsample(self.embed(features))
        for block, (_, look_ahead) in zip(self.blocks, BLOCKS, strict=True):
            hidden = block(hidden) + delay_rows(hidden, look_ahead)
        boundaries, classes = self.logits(hidden).split([FRAMES_PER_STEP * FIRST_CLASS_COLUMN, CLASS_COUNT], dim=2)
        boundaries = boundaries.reshape(len(features), -1, FIRST_CLASS_COLUMN)
        return torch.cat([boundaries, classes.repeat_interleave(FRAMES_PER_STEP, dim=1)], dim=2)
