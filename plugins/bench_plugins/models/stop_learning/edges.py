"""Binary edge features in the manner of Amit and Mascaro 2001, for the stop-learning network."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le, Lt

from bench_core.sdk import Array, Costs, Features, Images

DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))  # as (down, right)
MAPS = 2 * len(DIRECTIONS)
BATCH = 64  # keeps a batch's maps in the processor's cache
_FRAME = 2  # a test reaches this many pixels beyond the image


@dataclass
class Edges:
    """Eight binary maps of the grey image: a rising and a falling edge in each of four directions.

    The difference between a pixel and its neighbour in one direction is an edge if two conditions
    hold. It exceeds `contrast`. It is also at least as large as the four differences between these
    two pixels and their neighbours at right angles to that direction.
    """

    takes: ClassVar = Images
    gives: ClassVar = Features

    contrast: Annotated[float, Ge(0), Lt(1), "Only a larger difference is an edge."] = 0.1
    spread_px: Annotated[int, Ge(0), Le(10), "An edge also counts this many pixels away."] = 1

    def transform(self, data: Images) -> Features:
        maps = np.empty((len(data), MAPS, *data.shape[1:]), np.float32)
        for rows, batch in data.batches(BATCH):
            maps[rows] = self._spread(self._find(batch.values.mean(axis=1)))
        return Features(maps)

    def costs(self, data: Images) -> Costs:
        """Each direction's step is a filter with two weights. Comparisons are not counted."""
        channels, height, width = data.shape
        units, weights = MAPS * height * width, 2 * len(DIRECTIONS) * channels
        return Costs.only(
            units=units,
            synapses=weights,
            parameters=0,
            dense_macs=weights * height * width,
            macs=2 * len(DIRECTIONS) * np.count_nonzero(data.values) / len(data),
            outputs=units,
            zero_outputs=units - np.count_nonzero(self.transform(data).values) / len(data),
        )

    def architecture(self) -> str:
        return f"{MAPS} edge maps"

    def _find(self, grey: Array) -> Array:
        """Finds the edges in (samples, height, width). The border pixels are repeated outwards."""
        count, height, width = grey.shape
        framed = np.pad(grey, ((0, 0), (_FRAME, _FRAME), (_FRAME, _FRAME)), mode="edge")

        def pixels(down: int, right: int) -> Array:
            top, left = _FRAME + down, _FRAME + right
            return framed[:, top : top + height, left : left + width]

        edges = np.empty((count, MAPS, height, width), bool)
        for number, (down, right) in enumerate(DIRECTIONS):
            step = pixels(down, right) - pixels(0, 0)
            size = np.abs(step)
            is_edge = size > self.contrast
            for y, x in ((0, 0), (down, right)):
                for side in (1, -1):
                    across = pixels(y + side * right, x - side * down) - pixels(y, x)
                    is_edge &= size >= np.abs(across)
            edges[:, 2 * number] = is_edge & (step > 0)
            edges[:, 2 * number + 1] = is_edge & (step < 0)
        return edges

    def _spread(self, edges: Array) -> Array:
        """Widens each edge by one pixel at a time, to a square."""
        for _ in range(self.spread_px):
            edges[..., 1:, :] |= edges[..., :-1, :].copy()
            edges[..., :-1, :] |= edges[..., 1:, :].copy()
            edges[..., 1:] |= edges[..., :-1].copy()
            edges[..., :-1] |= edges[..., 1:].copy()
        return edges
