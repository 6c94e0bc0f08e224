"""Tell a student what their function should have returned. The assignments' checks use this."""

import functools
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

__all__ = ["ARRAY", "LOSS", "MASK", "NUMBER", "NUMBERS", "TRUTH", "WORDS", "returns"]


class Kind(NamedTuple):
    words: str
    holds: Callable[[Any], bool]


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0 and value.dtype.kind in "biufc"


def _is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.size == 1 and value.dtype.kind in "biufc"
    return isinstance(value, numbers.Number)


def _are_numbers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        parts_fit = all(_is_number(part) or _are_numbers(part) for part in value)
        return parts_fit and len(set(map(np.shape, value))) <= 1
    return _is_array(value)


ARRAY = Kind("a NumPy array of numbers", _is_array)
MASK = Kind("a Boolean NumPy array", lambda value: _is_array(value) and value.dtype == bool)
NUMBER = Kind("a number", _is_number)
NUMBERS = Kind("an array or a list of numbers", _are_numbers)
TRUTH = Kind("True or False", lambda value: _is_number(value) and value in (True, False))
LOSS = Kind(
    "a torch tensor that holds one number",
    lambda value: hasattr(value, "backward") and value.numel() == 1,
)
WORDS = Kind(
    "a dictionary whose values are strings",
    lambda value: isinstance(value, dict) and all(isinstance(v, str) for v in value.values()),
)


def returns(function: Callable, *kinds: Kind, or_none: bool = False) -> Callable:
    """The same function, which raises AssertionError unless it returns one value of each kind.

    Examples
    --------
    >>> from rkseg import hints
    >>> hints.returns(sorted, hints.ARRAY)([2, 1])
    Traceback (most recent call last):
    AssertionError: sorted must return a NumPy array of numbers, but ... list, of length 2.
    """
    function = getattr(function, "unchecked", function)  # A check may be run again.
    name = getattr(function, "__name__", "Your function")

    @functools.wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        if not (or_none and result is None) and (fault := _fault(result, kinds)):
            raise AssertionError(f"{name} must return {fault}")
        return result

    checked.unchecked = function  # type: ignore[attr-defined]
    return checked


def _fault(result: Any, kinds: tuple[Kind, ...]) -> str | None:
    if len(kinds) == 1:
        return None if kinds[0].holds(result) else f"{kinds[0].words}, {_instead(result)}"
    if not (isinstance(result, list | tuple) or _is_array(result)) or len(result) != len(kinds):
        return f"{len(kinds)} values ({'; '.join(k.words for k in kinds)}), {_instead(result)}"
    for place, (kind, part) in enumerate(zip(kinds, result, strict=True), start=1):
        if not kind.holds(part):
            return f"{kind.words} as value {place} of {len(kinds)}, {_instead(part)}"
    return None


def _instead(value: Any) -> str:
    if value is None:
        return "but it returned None. Does every path end in a return statement?"
    found = f"the type {type(value).__name__}"
    if getattr(value, "shape", ()):
        found += f", with shape {tuple(value.shape)} and dtype {getattr(value, 'dtype', 'unknown')}"
    elif isinstance(value, list | tuple):
        found += f", of length {len(value)}"
    return f"but what it returned has {found}."
