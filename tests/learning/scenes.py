"""Generated training sets whose right answers are known."""

import numpy as np
from scipy import ndimage

from rkseg import simulate
from rkseg.datasets import Sample


def cells(seed, shape=(72, 80), radius=4):
    """Bright spots in noise, a few of them scribbled on."""
    rng = np.random.default_rng(seed)
    mask = ndimage.distance_transform_edt(rng.random(shape) > 0.06 / radius**2) <= radius
    image = (900 + 600 * ndimage.gaussian_filter(1.0 * mask, radius / 6)) + rng.normal(0, 40, shape)
    strokes = simulate.scribbles(mask.astype(np.uint8), objects=6, density=0.05, seed=seed)
    return Sample(f"cells {seed}", image.astype(np.uint16), mask.astype(np.uint8), strokes)


def organ(seed):
    """One ball in a volume of thick slices."""
    rng = np.random.default_rng(seed)
    z, y, x = np.indices((6, 40, 48))
    mask = np.uint8(
        np.sqrt((4 * z - 10) ** 2 + (y - 20) ** 2 + (x - rng.uniform(18, 30)) ** 2) < 12
    )
    strokes = np.array([simulate.scribbles(plane, density=0.04, seed=seed) for plane in mask])
    strokes[1] = 255
    return Sample(f"organ {seed}", np.float32(mask + rng.normal(0, 0.1, mask.shape)), mask, strokes)


def ball(shape, centre, radii):
    offsets = np.moveaxis(np.indices(shape), 0, -1) - centre
    return ((offsets / radii) ** 2).sum(axis=-1) < 1


def field(seed, count=6, side=64, ground=300.0, contrast=900.0, noise=15.0, gain=1.0):
    """So many cells in haze, with strokes on three of them and on the ground."""
    rng, shape = np.random.default_rng(seed), (side, side)
    mask, strokes = np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8)
    centres = rng.integers(6, side - 6, (count, 2))
    for centre in centres:
        mask |= ball(shape, centre, 5)
    for y, x in centres[:3]:
        strokes[y, x - 2 : x + 3] = 1
    free = ~ndimage.binary_dilation(mask, iterations=3)
    for y in rng.integers(2, side - 2, 3):
        strokes[y, 8:-8][free[y, 8:-8]] = 0
    haze = ndimage.gaussian_filter(rng.normal(size=shape), 4)
    light = ground + contrast * ndimage.gaussian_filter(1.0 * mask, 0.7) + noise * haze / haze.std()
    return Sample(f"field {seed}", gain * rng.normal(light, noise), mask, strokes)


#: From (slice, row, column) to RAS millimetres, for axial slices that are 4 mm thick
AXIAL = np.array([[0, 0, 1, 0], [0, 1, 0, 0], [4, 0, 0, 0], [0, 0, 0, 1.0]])


def kidneys(seed, zoom=1):
    """Two organs that look the same, and are classes 1 and 2 by their side alone."""
    rng, shape = np.random.default_rng(seed), (6, 48 * zoom, 56 * zoom)
    y, x = rng.integers(-3, 4, 2)
    centres = [
        (2.5, zoom * (24 + y) + zoom / 2 - 0.5, zoom * (at + x) + zoom / 2 - 0.5) for at in (15, 41)
    ]
    left, right = (ball(shape, centre, (3.5, 10 * zoom, 7 * zoom)) for centre in centres)
    mask, strokes = np.uint8(left + 2 * right), np.full(shape, 255, np.uint8)
    for place in (1, 3):
        strokes[place] = simulate.scribbles(mask[place], density=0.06, seed=seed + place)
    image = np.float32((mask > 0) + rng.normal(0, 0.08, shape))
    spacing, affine = (4, 1 / zoom, 1 / zoom), AXIAL @ np.diag([1, 1 / zoom, 1 / zoom, 1])
    return Sample(f"kidneys {seed}", image, mask, strokes, spacing, affine=affine)
