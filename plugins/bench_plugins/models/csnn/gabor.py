"""The S1 and C1 layers of S1C1-SNN, as Xu et al. 2018 describe them (§4.3): Gabor filters, then a
maximum. A filter at orientation θ, with x' = x cos θ + y sin θ and y' = y cos θ - x sin θ, is

    exp(-(x'² + γ²y'²) / 2σ²) · cos(2πx' / λ),

minus its mean. Its strongest possible response, of either sign, is scaled to 1.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Gt, Le

from bench_core.sdk import Array, Costs, Features, Images
from bench_plugins.models.csnn.filters import BATCH, Convolution, filter_costs, pooled_shape


@dataclass
class Gabor:
    """A map for each orientation: the largest absolute response in each 2×2 window."""

    takes: ClassVar = Images
    gives: ClassVar = Features

    orientations: Annotated[int, Ge(1), "Orientations, evenly spaced over 180°."] = 4
    radius_px: Annotated[int, Ge(1), Le(50), "A filter's side is twice this, plus 1."] = 3
    wavelength_px: Annotated[float, Ge(2), "The wavelength λ."] = 3.5
    sigma_px: Annotated[float, Ge(0.1), "The width σ of the envelope."] = 2.8
    aspect: Annotated[float, Gt(0), "The aspect ratio γ of the envelope."] = 0.3

    @property
    def filters(self) -> Array:
        """The bank as (orientations, side, side)."""
        y, x = np.indices((2 * self.radius_px + 1,) * 2) - self.radius_px
        theta = np.linspace(0, np.pi, self.orientations, endpoint=False)[:, None, None]
        across = x * np.cos(theta) + y * np.sin(theta)
        along = y * np.cos(theta) - x * np.sin(theta)
        envelope = np.exp(-(across**2 + (self.aspect * along) ** 2) / (2 * self.sigma_px**2))
        bank = envelope * np.cos(2 * np.pi * across / self.wavelength_px)
        bank -= bank.mean(axis=(1, 2), keepdims=True)
        return (bank / bank.clip(0).sum(axis=(1, 2), keepdims=True)).astype(np.float32)

    def transform(self, data: Images) -> Features:
        filters = self._for_channels(data)
        maps = np.empty((len(data), self.orientations, *pooled_shape(data)), np.float32)
        for rows, batch in data.batches(BATCH):
            maps[rows] = Convolution(batch, filters.shape[-1]).maxima(filters, absolute=True)
        return Features(maps)

    def costs(self, data: Images) -> Costs:
        return filter_costs(data, self._for_channels(data), self.transform(data), learned=0)

    def architecture(self) -> str:
        return f"{self.orientations}C{2 * self.radius_px + 1}-P2"

    def _for_channels(self, data: Images) -> Array:
        """Filters that see the mean of the colour channels."""
        channels = data.shape[0]
        return self.filters[:, None].repeat(channels, axis=1) / channels
