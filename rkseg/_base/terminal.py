"""Users' text on its way to a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot clear or recolour the screen."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
