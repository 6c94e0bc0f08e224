"""The ground: checks of arguments, atomic writes, versioned archives and resampling."""

from .terminal import printable

__all__ = ["printable"]
