"""Import PyTorch, or say how to get it; and keep a loss out of half precision."""

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "rkseg.losses and rkseg.learning need PyTorch, which is optional: "
        "pip install torch matplotlib"
    ) from error

__all__ = ["exact_products", "torch", "widened"]


def widened(tensor: torch.Tensor) -> torch.Tensor:
    """In 32 bits or more. A sum over an image overflows in 16."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def exact_products(tensor: torch.Tensor) -> torch.autocast:
    """A context in which a caller's autocast does not take matrix products back to 16 bits."""
    return torch.autocast(tensor.device.type, enabled=False)
