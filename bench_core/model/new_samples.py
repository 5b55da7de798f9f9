"""Converts the samples given to `FittedModel.predict` into the form of the training data."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bench_core.data.batches import spec_of
from bench_core.data.storage import KINDS, InputSpec, as_images
from bench_core.errors import UserError
from bench_core.sdk import Array, Data, Events, Frames, Images


def as_model_input(
    samples: ArrayLike | Data, spec: InputSpec, pixel_range: tuple[float, float]
) -> Data:
    """Returns the samples as `spec` describes them, or raises `UserError`."""
    if not isinstance(samples, Data) and spec.kind != "events":
        values = _in_shape(np.asarray(samples), spec)
        if spec.window_ms is not None:
            return Frames(values, spec.window_ms)
        return Images(_pixels(values, *pixel_range))
    kind = KINDS[spec.kind]
    if not (isinstance(samples, Data) and isinstance(samples, kind)) or samples.shape != spec.shape:
        raise UserError(f"This model takes {spec}, as bench_core.sdk.{kind.__name__}.")
    if isinstance(samples, Events):
        return _in_window(samples, spec)
    if isinstance(samples, Frames) and (given := spec_of("", samples)) != spec:
        raise UserError(f"This model takes {spec}, but got {given}.")
    return samples


def _in_window(events: Events, spec: InputSpec) -> Events:
    """Models divide the window into steps, so another window would stretch the spike times."""
    assert spec.window_ms is not None
    if events.window_ms == spec.window_ms:
        return events
    latest = events.times_ms.max(initial=0)
    if latest > np.float32(spec.window_ms):
        raise UserError(
            f"This model takes {spec}, but got a spike at {latest:g} ms. Remove the later spikes."
        )
    return replace(events, window_ms=spec.window_ms)


def _in_shape(values: Array, spec: InputSpec) -> Array:
    """Also accepts flat rows, images with channels last, and a missing axis of length 1."""
    shape = spec.array_shape
    channels_last = (*shape[1:], shape[0])
    if spec.kind == "images" and values.shape[1:] == channels_last != shape:
        values = np.moveaxis(values, -1, 1)
    accepted = [shape, (math.prod(shape),)]
    if shape[0] == 1:
        accepted.append(shape[1:])
    if values.shape[1:] not in accepted:
        raise UserError(
            f"This model takes {spec}, and got shape {values.shape}. The first axis must count "
            "the samples."
        )
    return values.reshape(len(values), *shape)


def _pixels(values: Array, black: float, white: float) -> Array:
    """Scales the values as the reader scaled the training images."""
    low, high = values.min(initial=black), values.max(initial=black)
    if values.dtype.kind == "f" and black == 0 and low >= 0 and high <= 1:
        return values
    slack = (white - black) / 1e5  # for rounding errors
    if black - slack <= low and high <= white + slack:
        return np.clip((values.astype(np.float32) - black) / np.float32(white - black), 0, 1)
    if values.dtype == np.uint8:
        return as_images(values).values
    raise UserError(f"Pixels must lie from {black:g} to {white:g}, as in the training data.")
