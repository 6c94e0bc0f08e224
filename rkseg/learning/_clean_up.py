"""In a volume, a slice that is seen alone can leave a speck that its neighbours do not bear out."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

CONFIDENT = 0.8  # A piece stays if the probability of its class reaches this anywhere in it,
_SMALL = 0.1  # or if it has this share of the size of its class's largest piece.


def remove_doubt(found: NDArray[np.uint8], confident: NDArray[np.bool_]) -> None:
    """Give each small and doubtful piece, in place, to the commonest class around it."""
    around = np.ones((3, 3, 3), bool)
    for k in np.flatnonzero(np.bincount(found.ravel())):
        pieces, count = ndimage.label(found == k, around)
        sizes = np.bincount(pieces.ravel())[1:]
        sure = np.bincount(pieces[confident], minlength=count + 1)[1:] > 0
        boxes = ndimage.find_objects(pieces)
        for index in np.flatnonzero(~sure & (sizes < _SMALL * sizes.max(initial=0))):
            box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in boxes[index])
            piece = pieces[box] == index + 1
            shell = ndimage.binary_dilation(piece, around) & ~piece
            found[box][piece] = np.bincount(found[box][shell]).argmax()
