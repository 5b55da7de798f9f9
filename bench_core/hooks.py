"""The hooks that a plugin implements, and the descriptors that they return.

A hook only registers names. The `target` of a descriptor is a class or a function, or its name as
``"module:Name"``. A name is imported only when a run needs it, so packages should use names:
listing all plugins then imports nothing heavy.

The examples assume ``import numpy as np`` and the names of `bench_core.sdk`. docs/plugins.md runs
an example of every hook from the command line.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("spikegrid")
hookimpl = pluggy.HookimplMarker("spikegrid")


@dataclass(frozen=True)
class Citation:
    """A publication, with the fields of its BibTeX entry.

    Parameters
    ----------
    key
        The BibTeX key.
    authors
        The authors, each as "Family, Given".
    title, venue, year
        The title, the name of the journal or conference, and the year.
    journal
        True for a journal article, and False for a paper in conference proceedings.
    volume, number, pages, doi
        Optional details. `pages` is a range such as "1646-1652", or the number of an article.

    Examples
    --------
    >>> authors = ("Gütig, Robert", "Sompolinsky, Haim")
    >>> print(Citation("gutig2006", authors, "The tempotron", "Nat. Neurosci.", 2006, journal=True))
    Gütig and Sompolinsky 2006
    """

    key: str
    authors: tuple[str, ...]
    title: str
    venue: str
    year: int
    journal: bool = False
    volume: str = ""
    number: str = ""
    pages: str = ""
    doi: str = ""

    def __str__(self) -> str:
        names = [author.split(",")[0] for author in self.authors]
        who = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
        return f"{who} {self.year}"


@dataclass(frozen=True)
class Component:
    """A data set, an extractor, an encoder or a classifier.

    Parameters
    ----------
    name
        The name that users type.
    summary
        One line for `bench list`.
    target
        A class that follows `Reader`, `Transformer` or `Classifier` of `bench_core.sdk`.
    citation
        The publication that the reports cite for it.
    learning_rule
        How a stage learns, such as "STDP", for the tables. It is empty if the stage does not learn.
    augmented
        Whether a stage trains on changed copies of its samples.
    spiking
        False if a stage computes with analogue values, as a CNN or Gabor filters do.

    Examples
    --------
    >>> @hookimpl
    ... def bench_classifiers():
    ...     target = "sklearn.linear_model:RidgeClassifier"
    ...     return [Component("ridge", "Ridge regression", target, spiking=False)]
    """

    name: str
    summary: str
    target: str | type
    citation: Citation | None = None
    learning_rule: str = ""
    augmented: bool = False
    spiking: bool = True


@dataclass(frozen=True)
class Variant:
    """A change to every sample of a data set, such as added noise.

    Parameters
    ----------
    name, summary, citation
        The same as in `Component`.
    target
        A function ``(data, rng)``, or ``(data, rng, level)`` if the variant has a level. It returns
        data of the same kind and shape, and draws all its randomness from the NumPy generator
        `rng`.
    level
        The default strength, if the variant has one. Users choose another with NAME@LEVEL.
    level_name
        What the level measures, as the label of an axis: "Spike jitter (ms)".
    max_level
        The highest level that users may choose. The lowest is 0.
    spikes
        If False, the function gets batches of `Images`. If True, it gets the spikes of one sample
        at a time, at the first place where spikes occur: in the data set, or else after the model's
        encoder. It may raise `UnsupportedError` for a kind of spikes that it cannot change.
    caveat
        How it differs from the published data of the same name.
    neutral_level
        The level that changes nothing, or `None` if there is no such level.

    Examples
    --------
    >>> def dimmed(images, rng, level):
    ...     return Images(images.values * (1 - level))
    >>> @hookimpl
    ... def bench_variants():
    ...     return [Variant("dim", "Darker pixels", dimmed, level=0.5, max_level=1)]
    """

    name: str
    summary: str
    target: Any
    citation: Citation | None = None
    level: float | None = None
    level_name: str = ""
    max_level: float = float("inf")
    spikes: bool = False
    caveat: str = ""
    neutral_level: float | None = 0.0


@dataclass(frozen=True)
class Model:
    """A named chain of stages.

    Parameters
    ----------
    name, summary, citation
        The same as in `Component`.
    chain
        The registered names of the stages, in order. The last is a classifier.
    params
        Values that replace the defaults of the stages, with keys of the form "stage.parameter".

    Examples
    --------
    >>> @hookimpl
    ... def bench_models():
    ...     chain, params = ("latency", "tempotron"), {"latency.window_ms": 50}
    ...     return [Model("pixel-tempotron", "A tempotron on pixels", chain, params)]
    """

    name: str
    summary: str
    chain: tuple[str, ...]
    params: Mapping[str, Any] = field(default_factory=dict)
    citation: Citation | None = None


@dataclass(frozen=True)
class Wrapper:
    """Makes a classifier from a class or a file that has no `fit` and `predict`.

    Parameters
    ----------
    name, summary
        The same as in `Component`.
    target
        A function that takes what the user gave, and returns the class of a classifier.
    wraps
        The full name of a base class, such as "torch.nn.modules.module.Module". The function then
        gets a user's class or object that derives from it.
    suffix
        The ending of a file name, as in ``--model net.nir``. The function then gets the file's
        `Path`.

    Examples
    --------
    >>> def classifier_of_weights(path):
    ...     class SavedWeights:
    ...         pretrained = True
    ...         def fit(self, X, y):
    ...             self.weights = np.load(path)
    ...         def predict(self, X):
    ...             return (X @ self.weights).argmax(axis=1)
    ...     return SavedWeights
    >>> @hookimpl
    ... def bench_wrappers():
    ...     return [Wrapper("weights", "A weight matrix", classifier_of_weights, suffix=".npy")]
    """

    name: str
    summary: str
    target: Any
    wraps: str = ""
    suffix: str = ""


@dataclass(frozen=True)
class Meter:
    """Counts the costs of a stage that has no `costs` method, by watching it run.

    Parameters
    ----------
    name, summary
        The same as in `Component`.
    target
        A function ``(stage, call, data)``. `stage` is the fitted object, `data` holds test samples,
        and ``call(data)`` makes the stage predict or transform them. It returns `Costs`, or `None`
        if it does not know this kind of stage.
    library
        The name of a module. The meter is tried only if that module has been imported.

    Examples
    --------
    >>> def count_linear(stage, call, data):
    ...     return Costs(synapses=stage.coef_.size) if hasattr(stage, "coef_") else None
    >>> @hookimpl
    ... def bench_meters():
    ...     return [Meter("linear", "Counts linear models", count_linear, library="sklearn")]
    """

    name: str
    summary: str
    target: Any
    library: str


@dataclass(frozen=True)
class Exporter:
    """Writes a fitted model in another tool's format, for `bench export`.

    Parameters
    ----------
    name, summary
        The same as in `Component`.
    target
        A function ``(model, path)`` that writes the `FittedModel` to the `Path`. It returns a note
        for the user, or raises `UserError` if it cannot write this model.
    suffix
        The ending of the file names for which it is chosen.

    Examples
    --------
    >>> def write_weights(model, path):
    ...     np.savetxt(path, model.stages[-1].model.coef_)
    ...     return "It holds one row of weights per class."
    >>> @hookimpl
    ... def bench_exporters():
    ...     return [Exporter("weights", "Weights as text", write_weights, suffix=".txt")]
    """

    name: str
    summary: str
    target: Any
    suffix: str


@dataclass(frozen=True)
class Measure:
    """A number for the tables, which is computed from the stored predictions of each cell.

    Parameters
    ----------
    name
        The name that a suite's `show` uses.
    summary
        The heading of its column.
    target
        A function ``(labels, predictions, scores)`` that returns a float. `scores` has the shape
        (samples, classes), or is `None` if the model gives no scores.
    percent
        Whether the number lies from 0 to 1 and is shown as a percentage.
    higher_is_better
        Whether the highest or the lowest value counts as the best.

    Examples
    --------
    >>> def off_by_one(labels, predictions, scores):
    ...     return np.mean(np.abs(labels.astype(int) - predictions) == 1)
    >>> @hookimpl
    ... def bench_measures():
    ...     return [Measure("off_by_one", "Off by one class", off_by_one, higher_is_better=False)]
    """

    name: str
    summary: str
    target: Any
    percent: bool = True
    higher_is_better: bool = True


@dataclass(frozen=True)
class SuiteFile:
    """A suite that users can run by name.

    Parameters
    ----------
    name, summary, citation
        The same as in `Component`.
    path
        The TOML file of the suite. In a package, write ``Path(__file__).with_name("mine.toml")``.

    Examples
    --------
    >>> @hookimpl
    ... def bench_suites():
    ...     return [SuiteFile("mine", "The grid of my paper", Path("mine.toml"))]
    """

    name: str
    summary: str
    path: Path
    citation: Citation | None = None


class Hooks:
    """All hooks. A plugin implements any of them as functions that are marked with `hookimpl`.

    A hook takes no arguments and returns a list of descriptors. See the descriptors for examples.
    """

    @hookspec
    def bench_datasets(self) -> Iterable[Component]:
        """Returns data sets. Each target is a `Reader`."""
        return ()

    @hookspec
    def bench_variants(self) -> Iterable[Variant]:
        """Returns changes that apply to any data set, such as `bg` in ``mnist+bg``."""
        return ()

    @hookspec
    def bench_extractors(self) -> Iterable[Component]:
        """Returns stages that give features. Each target is a `Transformer`."""
        return ()

    @hookspec
    def bench_encoders(self) -> Iterable[Component]:
        """Returns stages that turn features into spikes. Each target is a `Transformer`."""
        return ()

    @hookspec
    def bench_classifiers(self) -> Iterable[Component]:
        """Returns stages that give labels. Each target is a `Classifier`."""
        return ()

    @hookspec
    def bench_models(self) -> Iterable[Model]:
        """Returns named chains of stages."""
        return ()

    @hookspec
    def bench_suites(self) -> Iterable[SuiteFile]:
        """Returns grids of models and data, with the layout of their reports."""
        return ()

    @hookspec
    def bench_wrappers(self) -> Iterable[Wrapper]:
        """Returns ways to run a network or a file that has no `fit` and `predict`."""
        return ()

    @hookspec
    def bench_meters(self) -> Iterable[Meter]:
        """Returns ways to count the costs of users' models."""
        return ()

    @hookspec
    def bench_exporters(self) -> Iterable[Exporter]:
        """Returns formats in which fitted models can be written."""
        return ()

    @hookspec
    def bench_measures(self) -> Iterable[Measure]:
        """Returns numbers that tables can show beside accuracy."""
        return ()
