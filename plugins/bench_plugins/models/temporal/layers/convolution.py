"""A convolution of spike frames, followed by max pooling over 2 × 2 currents.

The fused form takes one frame at a time, so that its unpooled currents never leave the cache. Each
spike adds its filter to a canvas that is large enough for all of it. The convolution's result is
the part of the canvas on which whole filters fit. Pooling passes a gradient to only one current in
four, so the input's gradient is also computed from a list.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.models.temporal.layers.forms import as_array, can_fuse
from bench_plugins.models.temporal.layers.spike_lists import (
    BLOCK,
    add_gradient,
    add_rows,
    fill_list,
    new_list,
)
from bench_plugins.models.temporal.layers.synapses import as_table


class PooledConvolution(nn.Module):
    """Maps (steps, samples, height, width, channels) to smaller frames with `maps` channels.

    It equals ``max_pool2d(conv2d(frame, weight), 2)``, without padding or bias.
    """

    def __init__(self, channels: int, maps: int, size: int):
        super().__init__()
        bound = 1 / math.sqrt(channels * size * size)
        self.weight = nn.Parameter(torch.empty(maps, channels, size, size).uniform_(-bound, bound))

    def forward(self, spikes: Tensor) -> Tensor:
        frames = spikes.flatten(0, 1)
        if can_fuse(frames):
            pooled = _Fused.apply(frames, self.weight)
        else:
            currents = nn.functional.conv2d(frames.permute(0, 3, 1, 2), self.weight)
            pooled = nn.functional.max_pool2d(currents, 2).permute(0, 2, 3, 1)
        return pooled.unflatten(0, spikes.shape[:2])


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, frames: Tensor, weight: Tensor) -> Tensor:
        count, height, width, channels = frames.shape
        maps, inputs, size, _ = weight.shape
        if channels != inputs:
            raise ValueError(f"This convolution has {inputs} input channels, not {channels}.")
        shape = (count, (height - size + 1) // 2, (width - size + 1) // 2, maps)
        pooled, winners = np.empty(shape, np.float32), np.empty(shape, np.uint8)
        # A table for each row of the filter, as (channels, columns × maps).
        tables = as_table(weight.flip(2, 3).permute(2, 1, 3, 0).flatten(2))
        _forward(as_array(frames), tables, pooled, winners)
        ctx.save_for_backward(frames, weight, torch.from_numpy(winners))
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(ctx: Any, of_pooled: Tensor) -> tuple[Tensor | None, Tensor]:
        frames, weight, winners = ctx.saved_tensors
        maps, channels, size, _ = weight.shape
        arriving = as_array(of_pooled), as_array(winners)
        of_tables = as_table(torch.zeros(size, channels, size * maps))
        _weight_gradient(as_array(frames), *arriving, of_tables)
        of_weight = torch.from_numpy(of_tables[..., : size * maps]).unflatten(2, (size, maps))
        of_weight = of_weight.permute(3, 1, 0, 2).flip(2, 3)
        if not ctx.needs_input_grad[0]:
            return None, of_weight
        of_frames = np.zeros(frames.numel() + BLOCK, np.float32)
        tables = as_table(weight.permute(2, 0, 3, 1).flatten(2))
        _input_gradient(*arriving, tables, of_frames, tuple(frames.shape))
        return torch.from_numpy(of_frames[:-BLOCK].reshape(frames.shape)), of_weight


@kernel(fastmath={"contract"})
def _new_canvas(height: int, width: int, maps: int) -> tuple[Array, Array]:
    """Returns flat zeros with a spare block, and the same memory as (height, width, maps)."""
    flat = np.zeros(height * width * maps + BLOCK, np.float32)
    return flat, flat[: height * width * maps].reshape(height, width, maps)


@kernel(fastmath={"contract"})
def _pool(canvas: Array, margin: int, pooled: Array, winners: Array) -> None:
    """Keeps the largest of each 2 × 2 currents, and its index from 0 to 3. The first wins a tie."""
    for y in range(pooled.shape[0]):
        for x in range(pooled.shape[1]):
            top, left = margin + 2 * y, margin + 2 * x
            for i in range(pooled.shape[2]):
                first, second = canvas[top, left, i], canvas[top, left + 1, i]
                third, fourth = canvas[top + 1, left, i], canvas[top + 1, left + 1, i]
                upper, lower = max(first, second), max(third, fourth)
                in_upper, in_lower = np.uint8(second > first), np.uint8(2 + (fourth > third))
                pooled[y, x, i] = max(upper, lower)
                winners[y, x, i] = in_lower if lower > upper else in_upper


@kernel(fastmath={"contract"})
def _unpool(canvas: Array, margin: int, of_pooled: Array, winners: Array) -> None:
    """Gives each pooled current's gradient to its winner on the canvas, and 0 to the others."""
    zero = np.float32(0)
    for y in range(winners.shape[0]):
        for x in range(winners.shape[1]):
            for place in range(4):
                row, column = margin + 2 * y + place // 2, margin + 2 * x + place % 2
                for i in range(winners.shape[2]):
                    gradient = of_pooled[y, x, i]
                    canvas[row, column, i] = gradient if winners[y, x, i] == place else zero


@kernel(fastmath={"contract"})
def _forward(frames: Array, tables: Array, pooled: Array, winners: Array) -> None:
    count, height, width, channels = frames.shape
    margin, maps = len(tables) - 1, pooled.shape[3]
    flat, canvas = _new_canvas(height + margin, width + margin, maps)
    spikes = new_list(height * width, channels)
    for frame in range(count):
        fill_list(spikes, 0, frames[frame].ravel(), channels)
        flat[:] = 0
        for row in range(len(tables)):
            table = tables[row]
            for y in range(margin - row, height - row):  # other rows land in the canvas's margin
                start = (y + row) * (width + margin) * maps
                add_rows(spikes, y * width, width, table, flat, start, maps)
        _pool(canvas, margin, pooled[frame], winners[frame])


@kernel(fastmath={"contract"})
def _weight_gradient(frames: Array, of_pooled: Array, winners: Array, of_tables: Array) -> None:
    count, height, width, channels = frames.shape
    margin, maps = len(of_tables) - 1, winners.shape[3]
    flat, canvas = _new_canvas(height + margin, width + margin, maps)
    spikes = new_list(height * width, channels)
    for frame in range(count):
        fill_list(spikes, 0, frames[frame].ravel(), channels)
        _unpool(canvas, margin, of_pooled[frame], winners[frame])
        for row in range(len(of_tables)):
            table = of_tables[row]
            for y in range(margin - row, height - row):
                start = (y + row) * (width + margin) * maps
                add_gradient(spikes, y * width, width, table, flat, start, maps)


@kernel(fastmath={"contract"})
def _input_gradient(
    of_pooled: Array, winners: Array, tables: Array, of_frames: Array, shape: tuple[int, ...]
) -> None:
    count, height, width, channels = shape
    rows, columns, maps = 2 * winners.shape[1], 2 * winners.shape[2], winners.shape[3]
    _, canvas = _new_canvas(rows, columns, maps)
    listed = new_list(rows * columns, maps)
    for frame in range(count):
        _unpool(canvas, 0, of_pooled[frame], winners[frame])
        fill_list(listed, 0, canvas.ravel(), maps)
        for row in range(len(tables)):
            table = tables[row]
            for y in range(rows):
                start = (frame * height + y + row) * width * channels
                add_rows(listed, y * columns, columns, table, of_frames, start, channels)
