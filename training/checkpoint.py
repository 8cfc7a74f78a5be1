"""Training checkpoints, as safetensors files."""

from pathlib import Path

from safetensors.torch import save
from torch import nn


def save_checkpoint(network: nn.Module, path: Path) -> None:
    """Writes atomically, because `training/run` skips a stage whose output exists."""
    temporary_path = path.with_suffix(".partial")
    temporary_path.write_bytes(save(network.state_dict()))
    temporary_path.replace(path)
