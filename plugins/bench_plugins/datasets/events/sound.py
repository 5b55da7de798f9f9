"""Turns WAV files into spikes: a mel filter bank that drives integrate-and-fire neurons.

Each band has one neuron, whose rate follows the band's level in decibels. Levels are measured from
the loudest moment of the recording, so the volume of a recording does not change its spikes.
"""

import io
import warnings
from functools import lru_cache

import numpy as np

from bench_core.sdk import Array, UserError

BANDS = 40
LOWEST_HZ, HIGHEST_HZ = 100.0, 8000.0
FRAME_MS, STEP_MS = 25.0, 5.0
FLOOR_DB = -70.0  # Lower levels are only rounding noise, and count as this level.
BAND_GAIN = 0.5  # The share of its mean level by which each band is evened out.
STEP_GAIN = 0.3  # The share by which a quiet step is raised towards the loudest step.
RANGE_DB = 30.0  # A band that is then this far below the loudest one is silent.
PEAK_RATE_HZ = 200.0  # This is one spike in each step, which is the most that `_fire` allows.
MIN_SAMPLE_RATE_HZ = 1000
MAX_DURATION_S = 60


def read_wav(source: object, content: bytes) -> tuple[int, Array]:
    """Returns the sample rate in Hz and the signal, which is the mean of all channels."""
    from scipy.io import wavfile  # It is slow to import.

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", wavfile.WavFileWarning)  # about tags such as the title
            rate_hz, samples = wavfile.read(io.BytesIO(content))
    except Exception as error:  # SciPy raises many types of error for a damaged file.
        raise UserError(
            f"{source} cannot be read as a WAV file ({error}). Save it as uncompressed PCM."
        ) from error
    if rate_hz < MIN_SAMPLE_RATE_HZ:
        raise UserError(f"{source} is sampled at {rate_hz} Hz, which is too slow for sound.")
    signal = samples.mean(axis=1) if samples.ndim == 2 else samples.astype(float)
    if not np.isfinite(signal).all():
        raise UserError(f"{source} has values that are NaN or infinite.")
    return rate_hz, signal


def top_frequency(rate_hz: int) -> float:
    """The upper edge of the highest band, a little below what this sample rate can hold."""
    return min(0.475 * rate_hz, HIGHEST_HZ)


def sound_spikes(
    source: object, content: bytes, top_hz: float, window_ms: float | None
) -> tuple[Array, Array]:
    """Returns the times in ms and the bands of the spikes of a WAV file, up to `window_ms`."""
    rate_hz, signal = read_wav(source, content)
    if window_ms is not None:
        signal = signal[: round(window_ms * rate_hz / 1000)]
    if len(signal) > MAX_DURATION_S * rate_hz:
        raise UserError(
            f"{source} lasts {len(signal) / rate_hz:,.0f} s, and the limit is {MAX_DURATION_S} s. "
            "Cut it into samples, or keep its start with --read window_ms=1000."
        )
    if len(signal) == 0 or np.ptp(signal) == 0:
        return np.empty(0), np.empty(0, int)
    power = _band_power(signal - signal.mean(), rate_hz, top_hz)
    level_db = 10 * np.log10(np.maximum(power / power.max(), 10 ** (FLOOR_DB / 10)))
    rates_hz = PEAK_RATE_HZ * (1 + _with_gain_control(level_db) / RANGE_DB)
    return _fire(np.maximum(rates_hz, 0))


def _with_gain_control(level_db: Array) -> Array:
    """Evens out levels of (steps, bands), and returns them with a maximum of 0 dB.

    A voice or a microphone makes some bands louder throughout a recording, and this removes a part
    of that difference. It also raises quiet sounds, such as consonants.
    """
    level_db = level_db - BAND_GAIN * level_db.mean(axis=0)
    level_db -= level_db.max()
    return level_db - STEP_GAIN * level_db.max(axis=1, keepdims=True)


def _band_power(signal: Array, rate_hz: int, top_hz: float) -> Array:
    """Returns the power in each step and band."""
    length = round(FRAME_MS * rate_hz / 1000)
    middles = np.arange(0, len(signal), STEP_MS * rate_hz / 1000).astype(np.intp)
    padded = np.pad(signal, (length // 2, length))
    frames = np.lib.stride_tricks.sliding_window_view(padded, length)[middles]
    size = 1 << (length - 1).bit_length()
    spectra = np.fft.rfft(frames * np.hanning(length), size)
    return np.abs(spectra) ** 2 @ _filters(size, rate_hz, top_hz)


@lru_cache
def _filters(size: int, rate_hz: int, top_hz: float) -> Array:
    """Overlapping triangles at equal distances on the mel scale, as (frequencies, bands)."""
    edges, spacing = np.linspace(_mel(LOWEST_HZ), _mel(top_hz), BANDS + 2, retstep=True)
    mels = _mel(np.fft.rfftfreq(size, 1 / rate_hz))
    return np.maximum(1 - np.abs(mels[:, None] - edges[1:-1]) / spacing, 0)


def _mel(frequency_hz: Array | float) -> Array:
    return 2595 * np.log10(1 + np.asarray(frequency_hz) / 700)


def _fire(rates_hz: Array) -> tuple[Array, Array]:
    """Each neuron sums its rate, starting at one half, and fires at every whole number."""
    gains = rates_hz * STEP_MS / 1000
    totals = 0.5 + np.cumsum(gains, axis=0)
    steps, bands = np.nonzero(np.diff(np.floor(totals), axis=0, prepend=0))
    share_left = totals[steps, bands] % 1 / gains[steps, bands]
    return (steps + 1 - share_left) * STEP_MS, bands
