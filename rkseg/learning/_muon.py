"""The Muon optimiser (Jordan et al., 2024), which needs fewer steps than AdamW on these networks.

PyTorch's own takes no convolutions, and computes in bfloat16 even where a CPU only emulates that.
"""

from collections.abc import Iterable

import torch

_MOMENTUM, _DECAY = 0.95, 0.1
_POLYNOMIAL = 3.4445, -4.775, 2.0315  # The authors' coefficients of x, x³ and x⁵
_SIZE = 0.2  # An update's root mean square. AdamW's is about the same, so one rate serves both.


class Muon(torch.optim.AdamW):
    """The `hidden` weights move along their orthogonalised momentum, and the others by AdamW."""

    def __init__(
        self, parameters: Iterable[torch.Tensor], hidden: list[torch.Tensor], dtype: torch.dtype
    ) -> None:
        # A GradScaler would leave the unscaling to a fused optimiser, and a CPU uses no scaler.
        super().__init__(parameters, fused=hidden[0].device.type == "cpu")
        self._hidden, self._dtype = hidden, dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for weight in self._hidden:
            gradient, state = weight.grad, self.state[weight]
            assert gradient is not None
            if not state:  # AdamW loads no state that lacks a step.
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
            ahead = gradient.lerp_(state["momentum"], _MOMENTUM).movedim(1, -1)  # Nesterov's
            update = orthogonalised(ahead.flatten(1), self._dtype)
            weight.mul_(1 - rate * _DECAY).sub_(
                update.reshape(ahead.shape).movedim(-1, 1),
                alpha=rate * _SIZE * max(update.shape) ** 0.5,
            )
            weight.grad = None  # So that AdamW passes over it.
        super().step()


def orthogonalised(matrix: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """The same singular vectors, with values near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, dtype).T
    x, (a, b, c) = (matrix / (matrix.norm() + 1e-12)).to(dtype), _POLYNOMIAL
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
