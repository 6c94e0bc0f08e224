"""Read images and scribbles, and write masks and overlays, as the commands do.

The manual's page on the command line lists the kinds of file.
"""

# ruff: noqa: F401 (the names that are not in __all__ are for rkseg's other packages)
from ._classes import Label, agree, colour_of, identity, renumbered, spelled
from ._files import MASK_SUFFIXES, decode, located, split_name
from ._guard import check_outputs, check_replaceable
from ._hdf5_parts import hdf5_alone, images_in
from ._images import Image, as_image, as_seen_by, axes_of, fitted, read_image, read_within
from ._labels import ScribbleFile
from ._masks import check_format, encode_picture, mask_bytes, mask_suffix, overlay, write_mask
from ._matching import match
from ._palette import COLOURS, class_colours, colours_of, hatch, tint, viewable
from ._raster import CANVAS_KEY, MAX_PIXELS
from ._scribbles import CANVAS_VERSION, Scribbles, fitted_to, read_for, read_scribbles
from ._shapes import Point, draw_line
from ._truths import Mask, read_mask

__all__ = ["Image", "Label", "Scribbles", "overlay", "read_image", "read_scribbles", "write_mask"]
