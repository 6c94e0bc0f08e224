"""PNG, JPEG and the other everyday pictures."""

import io
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ExifTags, PngImagePlugin

from ._geometry import Geometry, converted
from ._raster import Raster, Refusal, TooManyPixels, check_size

_GREY_MODES = ("1", "L", "I", "F", "I;16", "I;16B", "I;16L")


def read(stream: BinaryIO, head: bytes, most: int) -> Raster:
    try:
        picture = PIL.Image.open(stream)
    except PIL.Image.DecompressionBombError:
        raise TooManyPixels(
            f"it has more pixels than the limit, {most:,}; crop or shrink it"
        ) from None
    except PIL.Image.UnidentifiedImageError:
        raise Refusal(
            "it is not a PNG, JPEG, TIFF, NIfTI, NRRD, HDF5 or .npy file, nor scribbles in XML or "
            "JSON, or it is damaged"
        ) from None
    with picture:
        check_size(picture.size, len(picture.getbands()), np.uint8, most)
        picture.load()
        raster = replace(
            _stored(picture, stream, head),
            lossy=picture.format in ("JPEG", "MPO", "AVIF") or head[12:16] == b"VP8 ",
            geometry=Geometry(dpi=_dpi(picture, head)),
            text=dict(getattr(picture, "text", {})),
        )
        return raster.upright(picture.getexif().get(ExifTags.Base.Orientation))


def _dpi(picture: PIL.Image.Image, head: bytes) -> tuple[float, float] | None:
    """ITK heeds a JPEG's own, and a PNG's chunk sCAL, whose unit it takes to be millimetres."""
    if picture.format == "PNG" and (chunk := re.search(rb"\0\0\0(.)sCAL.", head, re.DOTALL)):
        across, down = map(float, head[chunk.end() :][: ord(chunk[1]) - 1].split(b"\0"))
        return converted(1 / across, "inch", "mm"), converted(1 / down, "inch", "mm")
    dpi = picture.info.get("dpi", (0, 0))
    return dpi if picture.info.get("jfif_unit") and all(dpi) else None


def _stored(picture: PIL.Image.Image, stream: BinaryIO, head: bytes) -> Raster:
    """The values in the file, which are not always those that Pillow would show."""
    if picture.mode == "P":
        swatch = picture.resize((256, 1))  # A copy that keeps the palette and its transparency.
        swatch.putdata(range(256))
        return Raster(np.array(picture), palette=np.array(swatch.convert("RGBA"))[0])
    bits, grey = head[24] if picture.format == "PNG" else 8, picture.mode in _GREY_MODES
    if picture.format == "JPEG2000" or (bits == 16 and not grey):  # Pillow rescales these.
        import imagecodecs

        stream.seek(0)
        decode = imagecodecs.png_decode if bits == 16 else imagecodecs.jpeg2k_decode
        array = decode(stream.read())
        return Raster(array, array.ndim == 3, alpha=array.shape[2:] in ((2,), (4,)))
    if not grey:
        return Raster(np.array(picture.convert("RGBA")), channels=True, alpha=True)
    array, transparent = np.array(picture), picture.info.get("transparency")
    greatest = 2**bits - 1 if bits in (2, 4) else None
    if pgm := re.match(rb"P[25](?:(?:\s|#[^\r\n]*[\r\n])+(\d+)){3}", head):
        greatest = int(pgm[1])
    if greatest:  # Pillow stretches these over 8 or 16 bits.
        array = np.rint(array * (greatest / (255 if greatest < 256 else 65535))).astype(array.dtype)
    return Raster(array, transparent=transparent if isinstance(transparent, int) else None)


def png(labels: NDArray, palette: NDArray[np.uint8], text: Mapping[str, str]) -> bytes:
    picture, entries = PIL.Image.fromarray(labels.astype(np.uint8)), PngImagePlugin.PngInfo()
    picture.putpalette(palette.tobytes())
    for key, value in text.items():
        entries.add_text(key, value)
    picture.save(buffer := io.BytesIO(), "png", pnginfo=entries)
    return buffer.getvalue()
