"""The layers that several parts of the network use."""

import torch
from torch import Tensor, nn

from tagbeam.schemas.model_info import SEPARATOR_WEIGHT


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """Several times as fast on CPU as torch's own, since one random number serves four values."""
    if not training or not rate:
        return values
    bits = torch.empty(values.numel() // 4 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
    kept = bits.view(torch.int16)[: values.numel()].view(values.shape) >= int((rate - 0.5) * 2**16)
    return values * kept.to(values.dtype).div_(1 - rate)


def linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class LaneLSTM(nn.Module):
    """A BiLSTM whose state and output are zero on separators. Gates are in the order input, forget, cell, output."""

    separator_weight: Tensor

    def __init__(self, inputs: int, units: int, recurrent_dropout: float = 0.0) -> None:
        super().__init__()
        self.units, self.recurrent_dropout = units, recurrent_dropout
        bound = (6 / (inputs + 5 * units)) ** 0.5
        self.input_weight = nn.Parameter(torch.empty(2, 4 * units, inputs).uniform_(-bound, bound))
        self.state_weight = nn.Parameter(torch.empty(2, 4 * units, units).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.tensor([0.0, 1.0, 0.0, 0.0]).repeat_interleave(units).repeat(2, 1))
        closing = torch.tensor([SEPARATOR_WEIGHT, SEPARATOR_WEIGHT, 0.0, 0.0]).repeat_interleave(units)
        self.register_buffer("separator_weight", closing.repeat(2, 1)[..., None], persistent=False)

    def forward(self, inputs: Tensor, separators: Tensor) -> Tensor:
        """`[time, lanes, 2 * units]`: the forward outputs, then the backward ones."""
        inputs = torch.cat([inputs, separators[..., None].to(inputs.dtype)], dim=-1)
        input_weight = torch.cat([self.input_weight, self.separator_weight], dim=-1)
        state_weight = dropout(self.state_weight, self.recurrent_dropout, self.training)
        directions = zip(input_weight, state_weight, self.bias, torch.zeros_like(self.bias), strict=True)
        weights = [weight for direction in directions for weight in direction]
        start = inputs.new_zeros(2, inputs.shape[1], self.units)
        return torch.lstm(inputs, (start, start), weights, True, 1, 0.0, self.training, True, False)[0]
