"""A learned embedding, kernel ridge regression in it, and a small decoder (chapter 18).

For h × w patches of DINOv2, four kernels on its features work on 2h × 2w cells. A kernel on colours
works on 4h × 4w, where the strokes are given. The colours and the result lie on 8h × 8w.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

WEIGHTS = Path(__file__).with_suffix(".safetensors")  # From benchmarks/learned_kernel
EARLIER = (7,)  # The layer of DINOv2 that is read as well as the last
_TOKEN = 768  # Features of a patch, from those two layers
_WIDE, _MIDDLE, _NARROW = 64, 32, 16  # Our channels, on h × w, 2h × 2w and 4h × 4w
_DIMENSIONS = 12  # Of each kernel's embedding
_LENGTHS = (48.0, 24.0, 12.0, 5.0)  # Each kernel's ℓ before training, in cells
_COLOUR_LENGTHS, _COLOUR_WIDTH = (48.0,), 0.25  # Those of the kernel on colours
_MOST_DOUBT = 4
_FINE_MAPS = 3  # That kernel's two maps, and the strokes


class Embedded(NamedTuple):
    """All that does not depend on the strokes, for a batch of pictures."""

    meaning: Tensor  # (B, kernels, 1 + dimensions, 2h, 2w): embeddings that start from DINOv2
    colour: Tensor  # (B, 1, 1 + dimensions, 4h, 4w): an embedding that starts from the colours
    wide: Tensor
    middle: Tensor
    narrow: Tensor


class Kernels(nn.Module):
    """κ = exp(−‖e(x) − e(y)‖² − |x − y|² / ℓ²) for several embeddings e, each with its ℓ and γ."""

    def __init__(self, lengths: tuple[float, ...]) -> None:
        super().__init__()
        self.log_length = nn.Parameter(torch.tensor(lengths).log())
        self.log_gamma = nn.Parameter(torch.full((len(lengths),), -2.0))

    def forward(self, embeddings: Tensor, seeds: Tensor) -> Tensor:
        """Ψ = κ(·, X)(𝐊 + Γ)⁻¹ψ, and then the total similarity to each class's examples X.

        `embeddings` is (kernels, 1 + dimensions, *cells) for one picture. Its first channel is the
        doubt d of a cell as an example, as on an edge, and Γ is diagonal with the entries γ exp(d).
        `seeds` is (K, 4h, 4w), and the result is (K, 2 · kernels, *cells).
        """
        cells = embeddings.shape[2:]
        ink = functional.adaptive_avg_pool2d(seeds, (cells[0], cells[1]))
        # A class's inkiest cell in each patch is an example, so that no stroke goes unheard.
        patch = 4 * cells[0] // seeds.shape[1]
        most, where = functional.max_pool2d(ink, patch, return_indices=True)
        examples = where[most > 0].unique()
        labels = functional.normalize(ink.flatten(1)[:, examples], p=1, dim=0)

        places = torch.cartesian_prod(*map(torch.arange, cells)).T
        lengths = self.log_length.exp().view(-1, 1, 1)
        e = torch.cat([embeddings[:, 1:].flatten(2), places / lengths], dim=1)
        norms = (e * e).sum(dim=1, keepdim=True)
        products = torch.baddbmm(-norms, 2 * e[..., examples].mT, e)
        kappa = (products - norms[..., examples].mT).clamp(min=-30).exp()  # Denormals are slow.
        doubt = _MOST_DOUBT * embeddings[:, 0].flatten(1)[:, examples].tanh()
        ridge = torch.diag_embed((self.log_gamma[:, None] + doubt).exp())
        coefficients = torch.linalg.solve(kappa[..., examples] + ridge, labels.T[None])
        maps = torch.cat([coefficients.mT @ kappa, (labels * (-doubt[:, None]).sigmoid()) @ kappa])
        return maps.transpose(0, 1).unflatten(2, cells)


class KernelNetwork(nn.Module):
    """It scores one class against all the others, so that every class is treated alike."""

    def __init__(self) -> None:
        super().__init__()
        kernels = len(_LENGTHS)
        self.project = nn.Linear(_TOKEN, _WIDE)
        self.wide = nn.Sequential(_layer(_WIDE), nn.Conv2d(_WIDE, _WIDE, 1))
        self.narrow = nn.Sequential(nn.PixelUnshuffle(2), _layer(12, _NARROW), _layer(_NARROW))
        self.from_wide = nn.Conv2d(_WIDE, _MIDDLE, 1)
        self.from_narrow = _layer(_NARROW, _MIDDLE, stride=2)
        self.middle = nn.Sequential(_layer(_MIDDLE), nn.Conv2d(_MIDDLE, _MIDDLE, 1))
        self.head = nn.Conv2d(_MIDDLE, kernels * (1 + _DIMENSIONS), 1)
        self.tint = nn.Conv2d(_NARROW, 1 + 3, 1)
        self.on_meaning, self.on_colour = Kernels(_LENGTHS), Kernels(_COLOUR_LENGTHS)

        self.vote = nn.Parameter(torch.full((kernels,), 2.0))
        self.read = nn.Conv2d(2 * (2 * kernels + _FINE_MAPS), _MIDDLE, 1)
        self.entry, self.shrink = _layer(_MIDDLE), _layer(_MIDDLE, _WIDE, stride=2)
        self.down = nn.ModuleList(_layer(_WIDE, stride=2) for _ in range(2))
        self.up = nn.ModuleList(_layer(_WIDE) for _ in range(2))
        self.to_middle, self.exit = nn.Conv2d(_WIDE, _MIDDLE, 1), _layer(_MIDDLE)
        self.to_narrow = nn.Conv2d(_MIDDLE, _NARROW, 1)
        self.read_fine = nn.Conv2d(2 * _FINE_MAPS, _NARROW, 1)
        self.pixels = nn.Sequential(
            _layer(_NARROW), nn.Conv2d(_NARROW, 4, 3, padding=1), nn.PixelShuffle(2)
        )

    def embed(self, tokens: Tensor, colours: Tensor) -> Embedded:
        """`tokens` is DINOv2's output, and `colours` is RGB from 0 to 1."""
        wide = self.project(tokens.movedim(1, -1)).movedim(-1, 1)
        wide = wide + self.wide(wide)
        narrow = self.narrow(4 * colours - 2)
        local = self.from_narrow(narrow)
        broad = _enlarged(self.from_wide(wide), local)
        middle = broad + self.middle(broad + local)
        meaning = self.head(middle / 2).unflatten(1, (-1, 1 + _DIMENSIONS))
        colour = self.tint(narrow)
        colour[:, 1:] += functional.avg_pool2d(colours, 2) / _COLOUR_WIDTH
        return Embedded(meaning, colour[:, None], wide, middle, narrow)

    def extend(self, meaning: Tensor, colour: Tensor, seeds: Tensor) -> tuple[Tensor, Tensor]:
        """Each class's coarse maps and fine maps, for one picture. All are linear in the labels."""
        fine = torch.cat([self.on_colour(colour, seeds), seeds[:, None]], dim=1)
        coarse = torch.cat([self.on_meaning(meaning, seeds), functional.avg_pool2d(fine, 2)], dim=1)
        return coarse, fine

    def decode(self, picture: Embedded, coarse: Tensor, fine: Tensor) -> tuple[Tensor, Tensor]:
        """A class's logits, and those of the kernels alone, which a small UNet corrects.

        The maps, from `extend`, start with the axes (B, 2): the class, and the rest.
        """
        votes = self.vote.view(-1, 1, 1) * (coarse[:, 0] - coarse[:, 1])[:, : len(self.vote)]
        first = votes.sum(dim=1, keepdim=True)
        coarse, fine = (4 * (maps.flatten(1, 2) / 2).tanh() for maps in (coarse, fine))
        middle = self.entry(picture.middle + self.read(coarse))
        x, skips = picture.wide / 2 + self.shrink(middle), []
        for layer in self.down:
            skips.append(x)
            x = layer(x)
        for layer, skip in zip(self.up, reversed(skips), strict=True):
            x = skip + layer(skip + _enlarged(x, skip))
        x = middle + self.exit(middle + _enlarged(self.to_middle(x), middle))
        x = picture.narrow + self.read_fine(fine) + _enlarged(self.to_narrow(x), fine)
        correction = self.pixels(x)
        return _enlarged(first, correction) + 4 * correction, first


def check(encoder: Any) -> None:
    if 2 * encoder.config.hidden_size != _TOKEN or encoder.config.num_hidden_layers < max(EARLIER):
        raise ValueError(
            "RKSEG_DINO holds another network than facebook/dinov2-small, on whose features the "
            "kernel of method 'dino' was trained; point it at a copy of that one, or unset it"
        )


def embedded(tokens: Tensor, colours: NDArray) -> Callable[[NDArray], NDArray]:
    """Embed one picture. The function that is returned takes seeds, and gives logits."""
    network = trained()
    picture = network.embed(tokens, torch.from_numpy(colours).expand(1, 3, -1, -1))

    def logits(marked: NDArray) -> NDArray:
        seeds = torch.from_numpy(marked).float()[None]  # A tiny picture has fewer cells than 4h.
        seeds = functional.interpolate(seeds, picture.narrow.shape[2:], mode="nearest-exact")[0]
        coarse, fine = network.extend(picture.meaning[0], picture.colour[0], seeds)
        # Ψ is linear in the labels, so that of the rest is the sum of the others.
        contests = zip(_with_rest(coarse), _with_rest(fine), strict=True)
        each = [network.decode(picture, c[None], f[None])[0][0] for c, f in contests]
        return torch.cat(each).numpy()

    return logits


@cache
def trained() -> KernelNetwork:
    with torch.random.fork_rng(devices=[]):  # The caller's random numbers are left alone.
        network = KernelNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.requires_grad_(False)


def _with_rest(maps: Tensor) -> Tensor:
    return torch.stack([maps, maps.sum(dim=0) - maps], dim=1)


def _layer(inputs: int, outputs: int | None = None, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs or inputs, 3, stride, padding=1)
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


def _enlarged(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[2:], mode="bilinear")
