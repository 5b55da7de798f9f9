"""The estimate of the energy that one sample takes."""

from bench_core.hooks import Citation
from bench_core.store.results import Cell

AC_PJ = 0.9  # one addition of 32-bit floats
MAC_PJ = 4.6  # one multiplication at 3.7 pJ, and one addition
UPDATE_PJ = MAC_PJ  # a neuron's state is multiplied by its leak, and its input is added
SOURCE = Citation(
    "horowitz2014energy",
    ("Horowitz, Mark",),
    "Computing's Energy Problem (and What We Can Do About It)",
    "IEEE International Solid-State Circuits Conference",
    2014,
    pages="10-14",
    doi="10.1109/ISSCC.2014.6757323",
)
NOTE = (
    f"The energy per sample is an estimate: {AC_PJ} pJ per effective accumulate, and {MAC_PJ} pJ "
    "per effective multiply-accumulate and per neuron update (32-bit floats in a 45 nm process; "
    f"{SOURCE}). Memory traffic is not included."
)
WITHOUT_UPDATES = "Neuron updates are not included, because their number is unknown."


def nanojoules(cell: Cell) -> float | None:
    """The estimate for one sample, or `None` if the model's operations are unknown."""
    costs = cell.costs
    if costs.macs is None or costs.acs is None:
        return None
    return (MAC_PJ * costs.macs + AC_PJ * costs.acs + UPDATE_PJ * (costs.updates or 0)) / 1000


def caveat(cell: Cell) -> str:
    """Returns a footnote if the estimate for this cell is incomplete, or else an empty text."""
    unknown = cell.costs.updates is None and cell.costs.neurons != 0
    return WITHOUT_UPDATES if unknown else ""
