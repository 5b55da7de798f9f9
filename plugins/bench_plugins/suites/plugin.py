"""Registers the built-in suites."""

from pathlib import Path

from bench_core.hooks import SuiteFile, hookimpl
from bench_plugins.papers import HUSSAIN_2014, XU_2018

SUITES = [
    ("table1", "CSNN and S1C1-SNN on 3 × 3 data sets at 6 sizes", XU_2018),
    ("channels", "CSNN's first, averaged and all channels", XU_2018),
    ("table2", "Five spiking models, each at its paper's training size", XU_2018),
    ("dendritic-alpha", "The spiking errors that set the NL-cell's margin", HUSSAIN_2014),
    ("dendritic-margin", "Step against margin training on random patterns", HUSSAIN_2014),
    ("dendritic-mnist", "NL-cells and two rivals: accuracy and resources", HUSSAIN_2014),
    ("backends", "numba, Brian2 and snntorch models beside non-spiking ones", None),
    ("noise", "Pixel noise, spike jitter and spike loss at test time", None),
    ("rivals", "Convolutional STDP, S4NN and a converted CNN on MNIST", None),
]


@hookimpl
def bench_suites() -> list[SuiteFile]:
    folder = Path(__file__).parent
    return [SuiteFile(name, text, folder / f"{name}.toml", paper) for name, text, paper in SUITES]
