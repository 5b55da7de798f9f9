"""The measures: the numbers of a cell that a table or figure can show, such as its accuracy."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import add, attrgetter, sub

import numpy as np

from bench_core.report.tables import energy
from bench_core.report.tables.units import count, three_digits, with_prefix
from bench_core.store.results import Cell

Reader = Callable[[Cell], float | None]
CONSTANT_INPUT = "If a layer's input is the same at every time step, its work is counted once."
OPERATIONS = (
    "An operation applies one weight to one input. It is an accumulate (AC) if the input is a "
    "spike, and a multiply-accumulate (MAC) otherwise. Dense counts include all operations. "
    "Effective counts include only those in which neither the input nor the weight is zero.",
    CONSTANT_INPUT,
)
TIMES = ("The times include all stages of a model, but not the compilation of its code.",)
TIES = (
    "Tied: several classes shared the top score. For a silent or tied sample, a built-in model "
    "decides by a second score if it has one, such as the peak potential, and then at random.",
)


@dataclass(frozen=True)
class Measure:
    """A number that each cell has. `read` returns it, or `None` if it is unknown."""

    heading: str
    read: Reader
    write: Callable[[float], str] | None = None  # by default, it has the layout's decimals
    unit: str = ""  # "J", "s" or "B" for a value that is written with a unit, such as 1.84 µJ
    factor: float = 1.0  # turns what `read` gives into that unit
    spread: bool = False  # tables give its standard deviation
    better: int = 0  # 1 if the highest mean is bold, and -1 if the lowest is
    per_fit: bool = False  # it is the same on every test set
    may_be_absent: bool = False  # `None` means that it does not apply
    from_predictions: bool = False  # the CSV has a column for it only if the layout shows it
    notes: tuple[str, ...] = ()
    caveat: Callable[[Cell], str] | None = None  # gives a footnote for one cell's value

    def text(self, value: float, decimals: int) -> str:
        """Writes a value as a table shows it."""
        if self.unit:
            return with_prefix(value * self.factor, self.unit)
        return self.write(value) if self.write else f"{value:.{decimals}f}"


def _combined(formula: Callable[[float, float], float], first: str, second: str) -> Reader:
    """Returns a reader that applies a formula to two fields of a cell."""
    get = attrgetter(first, second)

    def read(cell: Cell) -> float | None:
        a, b = get(cell)
        try:
            return None if a is None or b is None else formula(a, b)
        except ZeroDivisionError:  # such as the share of zero weights in a model without weights
            return None

    return read


def _times(factor: float, field: str) -> Reader:
    """Returns a reader that multiplies one field of a cell by a factor."""
    get = attrgetter(field)

    def read(cell: Cell) -> float | None:
        value = get(cell)
        return None if value is None else factor * value

    return read


def _error(cell: Cell) -> float | None:
    return None if cell.accuracy is None else 100 - 100 * cell.accuracy


def _balanced_accuracy(cell: Cell) -> float | None:
    """The mean of the accuracies of the classes that the test set holds."""
    if "predictions" not in cell.arrays:
        return None
    labels = cell.arrays["labels"]
    samples = np.bincount(labels)
    correct = np.bincount(labels, weights=cell.arrays["predictions"] == labels)
    return 100 * float(np.mean(correct[samples > 0] / samples[samples > 0]))


def _share(part: str, whole: str) -> Reader:
    return _combined(lambda a, b: 100 * a / b, f"costs.{part}", f"costs.{whole}")


def _size(heading: str, field: str) -> Measure:
    return Measure(heading, attrgetter(field), count, per_fit=True)


def _operations(heading: str, read: Reader) -> Measure:
    return Measure(heading, read, with_prefix, notes=OPERATIONS)


def _steps(value: float) -> str:
    return count(value) if value == round(value) else three_digits(value)


MEASURES: dict[str, Measure] = {
    "accuracy": Measure("Test accuracy (%)", _times(100, "accuracy"), spread=True, better=1),
    "error": Measure("Error (%)", _error, spread=True, better=-1),
    "balanced_accuracy": Measure(
        "Balanced accuracy (%)", _balanced_accuracy, spread=True, better=1, from_predictions=True
    ),
    "train_accuracy": Measure(
        "Training accuracy (%)", _times(100, "train_accuracy"), spread=True, per_fit=True
    ),
    "silent_rate": Measure(
        "Silent (%)", _times(100, "silent_rate"), notes=("Silent: no output neuron responded.",)
    ),
    "tie_rate": Measure("Tied (%)", _times(100, "tie_rate"), notes=TIES),
    "n_test": Measure("Test samples", attrgetter("n_test"), count),
    "neurons": _size("Neurons", "costs.neurons"),
    "input_neurons": _size("Input neurons", "input_neurons"),
    "classifier_neurons": Measure(
        "Neurons after input", _combined(sub, "costs.neurons", "input_neurons"), count, per_fit=True
    ),
    "units": _size("Non-spiking units", "costs.units"),
    "dendrites": _size("Dendrites", "costs.dendrites"),
    "synapses": _size("Synapses", "costs.synapses"),
    "parameters": Measure("Parameters", attrgetter("costs.parameters"), with_prefix, per_fit=True),
    "bytes": Measure("Memory", attrgetter("costs.bytes"), unit="B", per_fit=True),
    "connection_sparsity": Measure(
        "Zero weights (%)", _share("zero_synapses", "synapses"), per_fit=True
    ),
    "steps": Measure("Time steps", attrgetter("costs.steps"), _steps, may_be_absent=True),
    "spikes": Measure("Spikes", attrgetter("costs.spikes"), with_prefix),
    "updates": Measure("Neuron updates", attrgetter("costs.updates"), with_prefix),
    "dense_macs": _operations("Dense MACs", attrgetter("costs.dense_macs")),
    "dense_acs": _operations("Dense ACs", attrgetter("costs.dense_acs")),
    "macs": _operations("Effective MACs", attrgetter("costs.macs")),
    "acs": _operations("Effective ACs", attrgetter("costs.acs")),
    "operations": _operations("Effective operations", _combined(add, "costs.macs", "costs.acs")),
    "activation_sparsity": Measure("Zero outputs (%)", _share("zero_outputs", "outputs")),
    "energy": Measure(
        "Energy",
        energy.nanojoules,
        unit="J",
        factor=1e-9,
        notes=(energy.NOTE, CONSTANT_INPUT),
        caveat=energy.caveat,
    ),
    "fit_time": Measure("Training time", attrgetter("fit_s"), unit="s", per_fit=True, notes=TIMES),
    "predict_time": Measure(
        "Prediction time per sample",
        _combined(lambda seconds, samples: 1e6 * seconds / samples, "predict_s", "n_test"),
        unit="s",
        factor=1e-6,
        notes=TIMES,
    ),
    "peak_memory": Measure("Peak memory", _times(1e-6, "peak_bytes"), unit="B", factor=1e6),
    "gpu_memory": Measure(
        "GPU memory", _times(1e-6, "gpu_bytes"), unit="B", factor=1e6, may_be_absent=True
    ),
}
