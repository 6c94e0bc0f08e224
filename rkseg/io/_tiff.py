"""TIFF, with the axes and spacing that ImageJ and OME give it."""

import io
import math
from dataclasses import replace
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT

from ._geometry import Geometry, converted, unit_of
from ._raster import (
    CANVAS_KEY,
    Raster,
    arranged,
    as_lines,
    check_size,
    check_unnamed,
    from_lines,
    squeezed,
)

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_COLOUR_SPACES = {(PHOTOMETRIC.SEPARATED, 4): "CMYK", (PHOTOMETRIC.YCBCR, 3): "YCbCr"}


def read(stream: BinaryIO, most: int) -> Raster:
    with tifffile.TiffFile(stream) as tiff:
        first, page = tiff.series[0], tiff.series[0].keyframe
        # A stack that was written page by page has a series for each slice.
        stacked = first.kind != "ome" and set(first.axes) <= set("YXSC")
        parts = [s for s in tiff.series if s is first or (stacked and s.shape == first.shape)]
        axes, shape = "I" + first.axes, (len(parts), *first.shape)
        channels = math.prod(n for a, n in zip(axes, shape, strict=True) if a in "CS")
        space = [n for a, n in zip(axes, shape, strict=True) if a not in "CS"]
        # tifffile stores an array of any shape, and calls the axes that it cannot name Q.
        unnamed = "Q" in axes and channels == 1 and page.photometric != PHOTOMETRIC.PALETTE
        if unnamed:
            check_unnamed(shape, first.dtype, most)
        else:
            check_size(space, channels, first.dtype, most)
        arrays = [part.asarray() for part in parts]
        stack = np.stack(arrays) if len(parts) > 1 else arrays[0][np.newaxis]
        long = "".join(a for a, n in zip(axes, shape, strict=True) if n > 1)
        described = (tiff.shaped_metadata or [{}])[0]
        in_colours = (tiff.imagej_metadata or {}).get("mode") in ("composite", "color")
        array, has_channels = (squeezed(stack), None) if unnamed else arranged(stack, axes)
        raster = Raster(
            array,
            has_channels,
            alpha=channels == page.samplesperpixel and any(page.extrasamples[-1:]),
            paged=len(long) == 3 and long[0] in "CS" and not in_colours,
            lossy=page.compression in _JPEG,
            geometry=_geometry(tiff, page, timed="T" in long),
            text=from_lines(page.software) | {CANVAS_KEY: str(described.get(CANVAS_KEY, ""))},
        )
        if any(s not in parts and not s.keyframe.is_reduced for s in tiff.series):
            raster = replace(raster, notes=(f"read the first of its {len(tiff.series)} images",))
        return _coloured(raster, page).upright(page.tags.valueof("Orientation"))


def _coloured(raster: Raster, page: Any) -> Raster:
    array, eight_bit = raster.array, raster.array.dtype.itemsize == 1
    if page.photometric == PHOTOMETRIC.MINISWHITE and array.dtype.kind in "bu":
        return replace(raster, black=2**page.bitspersample - 1)
    if page.photometric == PHOTOMETRIC.PALETTE and eight_bit and not raster.channels:
        colours, palette = page.colormap.T[:256], np.full((256, 4), 255, np.uint8)
        palette[: len(colours), :3] = colours >> (8 if colours.max() > 255 else 0)
        return replace(raster, array=array.astype(np.uint8), palette=palette)
    mode = _COLOUR_SPACES.get((page.photometric, array.shape[-1]))
    if mode and eight_bit and not (mode == "YCbCr" and raster.lossy):  # JPEG's decoder did that.
        size = array.shape[-2], math.prod(array.shape[:-2])
        rgb = np.array(PIL.Image.frombytes(mode, size, array.tobytes()).convert("RGB"))
        return replace(raster, array=rgb.reshape(*array.shape[:-1], 3), paged=False)
    return raster


def _geometry(tiff: tifffile.TiffFile, page: Any, timed: bool) -> Geometry:
    per_inch = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}.get(page.resolutionunit, 0)
    across, down = (per_inch * dots for dots in page.resolution)
    dpi = (across, down) if across and down and "XResolution" in page.tags else None
    imagej = tiff.imagej_metadata or {}
    if tiff.is_ome:
        pixels = ElementTree.fromstring(tiff.ome_metadata or "").find("{*}Image/{*}Pixels")
        given = {} if pixels is None else pixels.attrib
        steps = [float(given.get(f"PhysicalSize{axis}", "nan")) for axis in "ZYX"]
        units = [given.get(f"PhysicalSize{axis}Unit", "um") for axis in "ZYX"]
    elif "unit" in imagej or "spacing" in imagej:  # ImageJ leaves out a spacing of 1.
        steps = [float(imagej.get("spacing", 1)), *(1 / (r or 1) for r in page.resolution[::-1])]
        units = [imagej.get(name, imagej.get("unit", "")) for name in ("zunit", "yunit", "unit")]
    else:
        return Geometry(".tif", dpi=dpi)
    unit = unit_of(units[-1])
    z, y, x = (converted(abs(s), unit_of(u), unit) for s, u in zip(steps, units, strict=True))
    return Geometry(".tif", (math.nan if timed else z, y, x), unit, dpi=dpi)


def encode(
    labels: NDArray, palette: NDArray[np.uint8] | None, geometry: Geometry, text: dict[str, str]
) -> bytes:
    """With spacing, it is ImageJ's TIFF if that can hold it, and otherwise OME's."""
    options: dict[str, Any] = {"photometric": "minisblack", "compression": "zlib"}
    metadata: dict[str, Any] = {"axes": "ZYX"[-labels.ndim :]}
    spacing = geometry.spacing(labels.ndim)
    if palette is not None:  # ImageJ shows a grey file's colour table. ITK reads the values.
        table = 257 * palette.T.ravel().astype(np.uint16)
        options |= {"extratags": [("ColorMap", "H", table.size, table)]}
    if geometry.dpi:
        options |= {"resolution": geometry.dpi, "resolutionunit": RESUNIT.INCH}
    if spacing and palette is not None and not geometry.dpi:
        options |= {"imagej": True, "resolution": (1 / spacing[-1], 1 / spacing[-2])}
        metadata |= {"unit": geometry.unit or "pixel"}
        metadata |= {"spacing": spacing[0]} if labels.ndim == 3 else {}
    elif spacing and labels.dtype.itemsize <= 4:
        options |= {"ome": True}
        for axis, step in zip("XYZ", spacing[::-1], strict=False):
            metadata[f"PhysicalSize{axis}"] = converted(step, geometry.unit, "um")
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, labels, metadata=metadata, software=as_lines(text), **options)
    return buffer.getvalue()
