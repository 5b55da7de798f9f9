"""Events as files store them.

An event has a time t and a place x. An event of a camera also has a place y and a polarity p.
These four letters are called the roles of the columns.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.options import TimeUnit

# The names that a column may have, for each role.
NAMES = {
    "t": "(t|ts|times?|timestamps?|spike_times)(_(?P<unit>s|ms|us))?",
    "x": "xs?|units?|channels?|neurons?|afferents?|inputs?|addr|address(es)?",
    "y": "ys?",
    "p": "ps?|pol|polarity|polarities",
}


class RawRecording(NamedTuple):
    """One sample, before the unit of its times and the shape of the sensor are known."""

    source: object  # what messages call this sample, such as the path of its file
    columns: dict[str, Array]  # by role; "t" and "x" are required
    label: object = None
    group: object = None
    stated_unit: TimeUnit | None = None  # what the file says
    usual_unit: TimeUnit | None = None  # what files of its kind use, if nobody says otherwise


def raw_recording(
    source: object, events: Array | Mapping[str, Array], order: str | tuple[str, ...] | None
) -> RawRecording:
    """Finds out which column of `events` has which role.

    `events` is a mapping of named arrays, a structured array, or a plain array with a row for each
    event. The columns of a plain array have no names, so `order` must give them, as in "xypt".
    """
    if isinstance(events, Mapping):
        return _named(source, events)
    if events.dtype.names:
        return _named(source, {name: events[name] for name in events.dtype.names})
    if events.size == 0:
        return RawRecording(source, {"t": np.empty(0), "x": np.empty(0)})
    if order is None:
        raise UserError(
            f"{source} is a plain array of shape {events.shape}. If it lists events, say what its "
            "columns hold, as in --read columns=xypt, or columns=tx for a time and an input. "
            "If it is a flat or narrow image, save all images in one .npz file with their labels."
        )
    names = _listed(order)
    if events.ndim != 2 or events.shape[1] != len(names):
        raise UserError(
            f"{source} has the shape {events.shape}, but it needs a row for each event and the "
            f"{len(names)} columns {', '.join(names)}."
        )
    if len(set(names)) < len(names) or not all(map(_role, names)):
        raise UserError(f"The columns {', '.join(names)} must be among t, x, y and p, each once.")
    return _named(source, dict(zip(names, events.T, strict=True)))


def _listed(order: str | tuple[str, ...]) -> list[str]:
    """Returns the names in "xypt", in "time,unit" or in a tuple."""
    if isinstance(order, str) and "," in order:
        return [name.strip() for name in order.split(",")]
    return list(order)


@lru_cache
def _role(name: str) -> str | None:
    for role, pattern in NAMES.items():
        if re.fullmatch(pattern, name.lower()):
            return role
    return None


@lru_cache
def _unit_in_name(name: str) -> TimeUnit | None:
    """Returns the unit at the end of a name such as t_us."""
    match = re.fullmatch(NAMES["t"], name.lower())
    return cast(TimeUnit | None, match["unit"]) if match else None


def _named(source: object, arrays: Mapping[str, Array]) -> RawRecording:
    known = [(role, name) for name in arrays if (role := _role(name))]
    names = dict(known)
    if len(names) < len(known) or not {"t", "x"} <= names.keys():
        raise UserError(
            f"{source} needs one column t for the times and one column x for the inputs, and may "
            f"have y and p. It has: {', '.join(arrays) or 'none'}."
        )
    columns = {role: np.ravel(arrays[name]) for role, name in names.items()}
    if any(column.dtype.kind not in "biuf" for column in columns.values()):
        raise UserError(f"{source} has events that are not plain numbers.")
    if len({len(column) for column in columns.values()}) > 1:
        raise UserError(f"{source} has columns of different lengths: {', '.join(names.values())}.")
    stated_unit = _unit_in_name(names["t"])
    # Tonic, SpikingJelly and event cameras all count whole microseconds.
    is_like_tonic = "p" in columns and columns["t"].dtype.kind in "iu"
    usual_unit: TimeUnit | None = "us" if is_like_tonic else None
    return RawRecording(source, columns, stated_unit=stated_unit, usual_unit=usual_unit)
