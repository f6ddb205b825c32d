"""Texture matrices of several binned images at once.

The images lie one below another in one flat array, with zeros around each ROI, and every level
of every image has a code of its own. A neighbour in any direction is then a fixed step away, and
one numpy call serves all images.
"""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from medviewer.core.types import Array
from medviewer.radiomics.levels import Binned

DIRECTIONS = 4
Entries = tuple[Array, Array, Array]
"""The cells of a matrix that are not zero, in ascending order: code, size, count."""


class Stack:
    def __init__(self, images: Sequence[Binned], mask: Array) -> None:
        self.mask = mask
        self.count = len(images)
        self.level_counts = np.array([len(image.histogram) for image in images])
        offsets = self.level_counts.cumsum() - self.level_counts
        self.code_count = int(self.level_counts.sum()) + 1
        levels = np.arange(1, self.level_counts.max() + 1)
        self.codes_of = np.where(levels <= self.level_counts[:, None], offsets[:, None] + levels, 0)
        """(image, level - 1) -> code; 0 past an image's last level."""
        self.image_of = np.concatenate(([0], np.arange(self.count).repeat(self.level_counts)))
        self.level_of = np.arange(self.code_count) - offsets[self.image_of]
        self.histogram = np.concatenate([[0], *(image.histogram for image in images)])

        height, width = mask.shape
        self.stride = width + 1
        # Two empty rows at each end hold every step from a pixel of the first and the last row.
        grid = np.zeros(
            (self.count * (height + 1) + 4, self.stride),
            dtype=np.uint8 if self.code_count <= 256 else np.uint16,
        )
        planes = grid[2:-2].reshape(self.count, height + 1, self.stride)[:, :height, :width]
        for plane, image, offset in zip(planes, images, offsets.tolist(), strict=True):
            plane[:] = (image.levels.astype(grid.dtype, copy=False) + offset) * mask
        self.grid: Array = grid
        self.flat: Array = grid.ravel()
        self.steps = (1, self.stride - 1, self.stride, self.stride + 1)

    @cached_property
    def runs(self) -> list[tuple[Array, Array]]:
        """For each direction, the code and the length of every run, gaps included, in order."""
        return [self._row_runs, *map(self._runs_along, self.steps[1:])]

    @cached_property
    def _row_runs(self) -> tuple[Array, Array]:
        return self._runs_along(1)

    def _runs_along(self, step: int) -> tuple[Array, Array]:
        lines = self.flat[: len(self.flat) // step * step].reshape(-1, step)
        sequence = self.flat if step == 1 else cv2.transpose(lines).ravel()
        ends = np.flatnonzero(sequence[1:] != sequence[:-1])
        return sequence[1:].take(ends[:-1]).astype(np.intp), ends[1:] - ends[:-1]

    @cached_property
    def run_lengths(self) -> list[Entries]:
        longest = max(self.mask.shape) + 1
        return [
            _entries(np.bincount(codes * longest + np.minimum(lengths, longest - 1)), longest)
            for codes, lengths in self.runs
        ]

    def cooccurrences(self) -> Array:
        """Symmetric counts of neighbouring pairs: (image, direction, level, level)."""
        size = self.code_count
        pairs = np.empty((DIRECTIONS, size, size))
        diagonal = np.arange(size)
        for counts, (codes, _) in zip(pairs, self.runs, strict=True):
            # Unlike pixels meet where a run ends; a run of n pixels holds n - 1 like pairs.
            changes = np.bincount(codes[:-1] * size + codes[1:], minlength=size * size)
            counts[:] = changes.reshape(size, size)
            run_counts = counts.sum(axis=1)
            run_counts[codes[-1]] += 1
            counts[diagonal, diagonal] = self.histogram - run_counts
        pairs[:, 0] = pairs[:, :, 0] = 0
        blocks = pairs[:, self.codes_of[:, :, None], self.codes_of[:, None, :]].swapaxes(0, 1)
        return np.ascontiguousarray(blocks + blocks.swapaxes(2, 3))

    def zone_sizes(self) -> Entries:
        """Zones are 8-connected pixels of one level, found by joining the runs along the rows."""
        codes, lengths = self._row_runs
        run_at = np.zeros(len(self.flat), dtype=np.int32)
        first = int(np.argmax(self.flat > 0))
        run_at[first : first + lengths.sum()] = np.arange(len(codes), dtype=np.int32).repeat(
            lengths
        )
        starts = lengths.cumsum() - lengths + first
        inside = np.flatnonzero(codes)
        starts, own = starts[inside], self.flat.take(starts[inside])
        # Of two runs that touch, the one that starts later has the other straight or diagonally
        # behind its first pixel.
        links = []
        for step in (-self.stride, self.stride):
            straight = starts + step
            behind = self.flat.take(straight) != own
            target = straight - behind
            found = np.flatnonzero(self.flat.take(target) == own)
            links.append((inside.take(found), run_at.take(target.take(found))))
        parents = np.arange(len(codes))
        parents[links[0][0]] = links[0][1]
        zones = _join(parents, *links[1])
        sizes = np.bincount(zones, lengths).astype(np.intp)
        zone_codes = np.empty(len(sizes), dtype=np.intp)
        zone_codes[zones] = codes
        largest = self.mask.size + 1
        keys, counts = np.unique((zone_codes * largest + sizes)[zone_codes > 0], return_counts=True)
        return keys // largest, keys % largest, counts

    def dependences(self) -> Entries:
        """A pixel's dependence is 1 plus the number of its neighbours on the same level."""
        like = np.ones(len(self.flat), dtype=self.flat.dtype)
        for step in self.steps:
            same = (self.flat[step:] == self.flat[:-step]).view(np.uint8)
            like[step:] += same
            like[:-step] += same
        keys = self.flat.astype(np.uint16) * 10 + like
        return _entries(np.bincount(keys[self._inside]), 10)

    def tone_differences(self) -> Array:
        """By code, the summed distance of its pixels from the mean of their neighbours."""
        height = self.mask.shape[0] + 1
        grid = self.grid.astype(np.int16)
        sums = cv2.boxFilter(grid, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        solid = (grid[2 : 2 + height] > 0).astype(np.int16)
        members = cv2.boxFilter(solid, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        # The pixel itself is in both the sum and the count, and cancels.
        shape = (self.count, height, self.stride)
        gaps = np.abs(grid[2:-2].reshape(shape) * members - sums[2:-2].reshape(shape))
        inside = self._inside[2 * self.stride : -2 * self.stride]
        neighbours = np.maximum(members[solid > 0] - 1, 1)
        distances = gaps.ravel()[inside].reshape(self.count, -1) * (1 / neighbours)
        return np.bincount(self.flat[self._inside], distances.ravel(), self.code_count)

    @cached_property
    def _inside(self) -> Array:
        return self.flat > 0


def _entries(counts: Array, row_length: int) -> Entries:
    """The cells of a flattened (code, size) matrix, without the row of the gaps."""
    keys = np.flatnonzero(counts[row_length:] > 0) + row_length
    codes = keys // row_length
    return codes, keys - codes * row_length, counts[keys]


def _join(parents: Array, first: Array, second: Array) -> Array:
    """Number the connected parts of a forest in which further pairs of nodes are linked."""
    is_root = parents == np.arange(len(parents))
    climbing = np.flatnonzero(~is_root.take(parents))
    while len(climbing):
        higher = parents.take(parents.take(climbing))
        parents[climbing] = higher
        climbing = climbing.compress(~is_root.take(higher))
    roots = np.flatnonzero(is_root)
    numbers = np.empty(len(parents), dtype=np.intp)
    numbers[roots] = np.arange(len(roots))
    trees = numbers.take(parents)
    first, second = trees.take(first), trees.take(second)
    apart = np.flatnonzero(first != second)
    if not len(apart):
        return trees
    first, second = first.take(apart), second.take(apart)
    hooks = np.arange(len(roots))
    hooks[np.maximum(first, second)] = np.minimum(first, second)
    return _join(hooks, first, second).take(trees)
