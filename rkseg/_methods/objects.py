"""The mode for marked objects: the paper's two steps, with better ingredients (chapter 10)."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._base.checks import Floats, Integers
from .._model import Scribbled, Solution, one_hot
from . import features, geodesic, progress, regions, walker
from .balanced_kernel import extension, projected
from .edge_heat import edge_heat, pinned_dynamics
from .grid import Grid
from .result import Segmentation, doubt


@dataclass(frozen=True)
class Settings:
    """The parameters, most of them searched by benchmarks/tune_methods.py.

    Lengths are in square roots of the image's area. A value in brackets switches an idea off.
    """

    side: float = 90  # Cells to a unit of length
    centres: int = 40  # Of the kernel, for each class
    gamma: float = 1e-3
    colour: float = 3  # The weight of colour in the kernel: one over its width
    position: float = 0.7  # The same for position
    whitening: float = 0.7  # [0] How far the colours are whitened; 1 is fully
    rescale: bool = True  # [False] Divide Ψ by about its sum, which fades away from the examples
    lam: float = 4
    sigma: float = 0.06
    edge: float = 0.1  # [inf] The squared jump, over the typical one, that halves G's conductance
    context: float = 3  # [0] The weight in the kernel of the colour smoothed by G
    texture: float = 1  # [0] The weight of texture, in the kernel and along paths
    geodesic: float = 1.4  # [0] The weight of nearness to the strokes in u
    blur: float = 1  # The width, in cells, of the blur on the colours that paths see
    length: float = 0.05  # What a path pays for a cell of flat ground
    frame: float = 0.02  # [1] The share of its cost that a path pays along the image's frame
    connected: bool = True  # [False] Drop the regions that touch no stroke
    refits: int = 4  # [0] How often the kernel is fitted again, to the last partition
    settled: float = 0.005  # [0] The share of cells that must move for another fit
    reach: float = 0.22  # [0] Strokes of two classes that are this near are *close*
    walker: float = 3  # The weight, between close strokes, of the random walker in u
    trust: float = 3  # The weight there of the first fit, which takes the place of later ones
    refit_position: float = 1.4  # The weight of position then
    refine: bool = True  # [False] Let pixels near a boundary choose their side
    relay: float = 400  # [inf] The `side` of a finer grid that votes first, in a large picture


DEFAULT = Settings()


class Fit(NamedTuple):
    """One fit of the kernel, and what follows from it, on the grid of cells."""

    membership: Floats
    solution: Solution
    partition: Integers  # That of `solution`, less its islands


class CoarseImage:
    """An image on a coarse grid of cells, with all that does not depend on the strokes.

    `channels` is from `features.unit_channels`.
    """

    def __init__(
        self, channels: NDArray[np.float32], s: Settings = DEFAULT, spacing: Floats | None = None
    ) -> None:
        self.channels, self.settings = channels, s
        self.grid = grid = Grid.over(channels.shape[1:], s.side, spacing)
        self.means = grid.shrink(channels)
        self.metric = features.whitening(self.means, s.whitening)
        self.colours = np.tensordot(self.metric, features.centred(self.means), 1)

        self.smooth = edge_heat(self.colours, grid.steps, s.sigma, s.edge)
        self.context = self.smooth(self.colours)
        self.texture = features.texture(self.smooth(grid.shrink(features.roughness(channels))))
        maps = [s.colour * self.colours, s.context * self.context, s.texture * self.texture]
        self.features = np.concatenate(maps)  # The kernel's, but for position

        widths = s.blur * grid.steps.min() / grid.steps
        blurred = ndimage.gaussian_filter(self.colours, [0, *widths])
        terrain = np.concatenate([blurred, s.texture * self.texture])
        self.graph = geodesic.cost_graph(terrain, grid.steps, s.length, s.frame)

        self.relay = None  # A finer grid, and its means
        if len(grid.space) == 2 and math.prod(grid.space) > (3 * s.relay) ** 2:
            finer = Grid.over(grid.space, s.relay, spacing)
            self.relay = finer, finer.shrink(channels)

    def nearness(self, seeds: NDArray[np.bool_]) -> Floats:
        return geodesic.nearness(geodesic.shortest_paths(self.graph, seeds))

    def fits(self, seeds: NDArray[np.bool_], s: Settings) -> list[Fit]:
        """Fit the kernel and lower the energy, again and again."""
        steps, positions = self.grid.steps, features.centred(self.grid.positions())
        close = walker.closeness(seeds, steps, s.reach)
        fixed, marked = s.geodesic * self.nearness(seeds), seeds
        fits: list[Fit] = []
        for position in progress.bar("fitting", [s.position] + [s.refit_position] * s.refits):
            z = np.concatenate([self.features, position * positions])
            psi = extension(z, marked, s.centres, s.gamma)
            if s.rescale:
                psi /= 0.05 + 0.95 * psi.sum(axis=0).clip(0)
            if not fits and close.any():
                walks = walker.first_reached(self.colours, seeds, close > 0)
                fixed += close * (s.trust * psi + s.walker * walks)
            u = projected((1 - close) * psi + fixed)
            solution = pinned_dynamics(u, seeds, self.smooth, s.lam)
            partition = solution.partition
            if s.connected:
                partition = regions.without_islands(partition, seeds, steps)
            marked = seeds | (one_hot(partition, len(seeds)) > 0)
            fits.append(Fit(u, solution, partition))
            if len(fits) > 1 and np.mean(partition != fits[-2].partition) <= s.settled:
                break
        return fits

    def on_pixels(self, partition: Integers) -> Integers:
        """From the cells' classes, which may be any integers, to the pixels'."""
        grid, means, radius = self.grid, self.means, 2 if partition.ndim == 2 else 1
        if not self.settings.refine:
            return grid.repeat(partition)
        if self.relay:  # Two narrow bands hold far fewer pixels than one wide one.
            finer, colours = self.relay
            between = replace(grid, space=finer.shape)
            partition = regions.refined(partition, between, colours, means, self.metric, radius)
            grid, means, radius = finer, colours, 1
        return regions.refined(partition, grid, self.channels, means, self.metric, radius)

    def segment(self, scribbled: Scribbled) -> Segmentation:
        fits = self.fits(self.grid.seeds(scribbled), self.settings)
        first, last, classes = fits[0], fits[-1], scribbled.classes
        labels = self.on_pixels(classes[last.partition])
        labels.put(scribbled.points, classes[scribbled.indices])
        # The last fit has learned the mask's own mistakes, so the first has a say in the doubt.
        unsure = doubt((first.membership + last.membership) / 2, last.partition)
        membership = partial(self.grid.enlarge, last.membership)
        return Segmentation(labels, classes, membership, last.solution.energies, _doubt=unsure)
