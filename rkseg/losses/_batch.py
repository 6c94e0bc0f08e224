"""The tensors that a loss sees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields

from ._torch import torch


@dataclass(frozen=True, eq=False)
class Batch:
    """Images with their labels: a whole training set, or the part of it in one step.

    Index it like a tensor to take some of the images.

    Attributes
    ----------
    images : Tensor, shape (B, channels, H, W)
        In [0, 1].
    scribbles : Tensor of int, shape (B, H, W)
        Class indices, and 255 where there is no stroke.
    memberships : Tensor, shape (B, K, H, W)
        :math:`u`, from each image's own scribbles; 0 for a class that has no stroke there.
        Where only one class has strokes, it is 1 on them and 0 elsewhere.
    masks : Tensor of int, shape (B, H, W), optional
        For full supervision only. :func:`rkseg.learning.prepare` leaves them out.
    """

    images: torch.Tensor
    scribbles: torch.Tensor
    memberships: torch.Tensor
    masks: torch.Tensor | None = None

    def __post_init__(self) -> None:
        shapes = {name: tuple(tensor.shape) for name, tensor in self.tensors().items()}
        if len({shape[:1] for shape in shapes.values()}) > 1 or self.images.ndim != 4:
            raise ValueError(
                f"the shapes are {shapes}; all must begin with the number of images, and images "
                f"must be (B, channels, H, W)"
            )

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: slice | list[int] | torch.Tensor) -> "Batch":
        return self.map(lambda tensor: tensor[index])

    def tensors(self) -> dict[str, torch.Tensor]:
        """The fields that are filled, by name."""
        return {f.name: x for f in fields(self) if (x := getattr(self, f.name)) is not None}

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> "Batch":
        """Apply a function to each field, as in ``batch.map(lambda x: x.flip(-1))``."""
        return Batch(**{name: change(tensor) for name, tensor in self.tensors().items()})


Loss = Callable[[torch.Tensor, Batch], torch.Tensor | Mapping[str, torch.Tensor]]
