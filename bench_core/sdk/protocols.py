"""The methods that the harness calls on a component. There is no base class to inherit from.

**Parameters** are the arguments of the constructor. They are validated against their annotations,
and a string in an annotation is the help text: ``epochs: Annotated[int, Ge(1), "Passes over the
training set."] = 10``. The harness fills in `seed` or `random_state`, `device` and `image_shape` if
the constructor has them.

**Kinds** of data are declared by the class attributes `takes` (a kind, or a tuple of kinds) and
`gives`. A class without `takes` gets a float32 array with one row per sample. A class without
`gives` returns such an array or `Features`.

**Labels** are the integers from 0 to the number of classes minus one. Each occurs in `fit`.

The protocols whose names start with "Has" are optional methods of a fitted stage. Their time does
not count in the reported times.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, Protocol, runtime_checkable

from bench_core.sdk.costs import Costs
from bench_core.sdk.decision import Decision
from bench_core.sdk.kinds import Array
from bench_core.sdk.splits import BatchedSplits, Splits


@dataclass(frozen=True, repr=False)
class _Mark:
    name: str

    def __repr__(self) -> str:
        return self.name


AT_TEST: Final = _Mark("AT_TEST")
"""Marks a parameter that `fit` ignores: ``noise: Annotated[float, AT_TEST] = 0.0``.

The stage is fitted once, with the default value. Each value that is tested is then set as an
attribute of the fitted stage, and the tables state it.
"""

PRETRAINED: Final = _Mark("PRETRAINED")
"""Marks a parameter that names saved weights: ``weights: Annotated[str, PRETRAINED] = ""``.

If it has a value, the model counts as trained elsewhere. It then runs with one seed and has no
training size. Its `fit` gets one sample per class, and should learn only the shapes from them.
"""


@dataclass(frozen=True, eq=False)
class Trace:
    """The membrane potentials of the output neurons for one sample. See `HasTrace`.

    Parameters
    ----------
    times_ms
        The times at which the potentials were recorded.
    volts
        The potentials as (classes, times), with one neuron per class.
    threshold
        The potential at which a neuron fires.

    Examples
    --------
    >>> Trace(np.arange(50.0), volts=np.zeros((10, 50)), threshold=1.0).volts.shape
    (10, 50)
    """

    times_ms: Array
    volts: Array
    threshold: float


class Reader(Protocol):
    """Reads a data set. Register it with the hook `bench_datasets`.

    The arguments of its constructor are its options, which ``--read NAME=VALUE`` sets. A data set
    that can be downloaded also has the method ``fetch(location)``, which fills that folder.

    Examples
    --------
    >>> class Noise:
    ...     def load(self, location):
    ...         images = np.random.default_rng(0).random((20, 1, 8, 8))
    ...         return Splits(images, np.arange(20) % 2)
    >>> Noise().load(location=None).train_images.shape
    (20, 1, 8, 8)
    """

    def load(self, location: Path, /) -> Splits | BatchedSplits:
        """Returns the data, or raises `MissingDataError`.

        The harness keeps a converted copy, and calls this again only when the files, the options or
        the reader have changed.

        Parameters
        ----------
        location
            The folder of this data set inside the data folder. It may not exist.
        """


class Transformer(Protocol):
    """An extractor or an encoder. If it learns, it also has ``fit(data, labels)``.

    Examples
    --------
    >>> class BrightFirst:
    ...     takes, gives = Features, Latencies
    ...     def transform(self, data):
    ...         return Latencies(10 * (1 - data.values), window_ms=10)
    >>> print(BrightFirst().transform(Features([[1.0, 0.5]])).values)
    [[0. 5.]]
    """

    def transform(self, data: Any, /) -> Any:
        """Returns one output per sample, of the kind that `gives` names.

        Parameters
        ----------
        data
            Samples of the kind that `takes` names. A large set comes in several calls.
        """


class Classifier(Protocol):
    """The last stage of a chain, or a whole model.

    Examples
    --------
    >>> class NearestMean:
    ...     def fit(self, X, y):
    ...         self.means = np.stack([X[y == c].mean(axis=0) for c in range(y.max() + 1)])
    ...     def predict(self, X):
    ...         return ((X[:, None] - self.means) ** 2).sum(axis=2).argmin(axis=1)
    >>> model = NearestMean()
    >>> model.fit(np.array([[0.0], [1.0]]), np.array([0, 1]))
    >>> model.predict(np.array([[0.9], [0.2]]))
    array([1, 0])
    """

    def fit(self, data: Any, labels: Array, /) -> object:
        """Learns from the training subset. It is called once, on a new object.

        Parameters
        ----------
        data
            All training samples, of the kind that `takes` names.
        labels
            The label of each sample.
        """

    def predict(self, data: Any, /) -> Array | Decision:
        """Returns one label per sample. It must not change what the model has learned.

        Parameters
        ----------
        data
            Samples of the kind that `takes` names. A large set comes in several calls.
        """


@runtime_checkable
class HasCosts(Protocol):
    """A stage that counts its own costs.

    Examples
    --------
    >>> class Encoder:
    ...     def costs(self, data):
    ...         spikes = np.count_nonzero(data.flat) / len(data)
    ...         return Costs.only(neurons=data.width, spikes=spikes)
    >>> print(Encoder().costs(Features([[0.0, 0.3], [0.8, 0.1]])).spikes)
    1.5
    """

    def costs(self, data: Any, /) -> Costs:
        """Returns the size of the stage and its mean work per sample.

        Parameters
        ----------
        data
            Up to 100 samples of a test set, as this stage receives them.
        """


@runtime_checkable
class HasTrace(Protocol):
    """A classifier whose membrane potentials can be drawn. It must follow another stage.

    Examples
    --------
    >>> class Integrator:
    ...     def trace(self, data):  # here, afferent i drives the neuron of class i
    ...         volts = as_frames(data, steps=2).values[0].cumsum(axis=0).T
    ...         return Trace(np.array([5.0, 10.0]), volts, threshold=1.0)
    >>> Integrator().trace(Latencies([[2.0, 8.0]], window_ms=10)).volts.tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """

    def trace(self, data: Any, /) -> Trace:
        """Returns the membrane potentials of the output neurons.

        Parameters
        ----------
        data
            A batch that holds one test sample.
        """


@runtime_checkable
class HasDiagnostics(Protocol):
    """A stage that stores arrays about its fit with the results.

    Examples
    --------
    >>> class Perceptron:
    ...     def diagnostics(self):
    ...         return {"errors": np.array(self.errors_per_epoch)}
    >>> isinstance(Perceptron(), HasDiagnostics)
    True
    """

    def diagnostics(self) -> dict[str, Array]:
        """Returns small arrays by name, which are stored for figures."""


@runtime_checkable
class HasArchitecture(Protocol):
    """A stage that names its layers for the tables.

    Examples
    --------
    >>> class Mlp:
    ...     sizes = (784, 400, 10)
    ...     def architecture(self):
    ...         return "-".join(map(str, self.sizes))
    >>> Mlp().architecture()
    '784-400-10'
    """

    def architecture(self) -> str:
        """Returns the layers as a paper writes them, such as "784-400-10" or "6C5-P2"."""


@runtime_checkable
class HasState(Protocol):
    """A stage whose fit can be stored as plain data, which holds no code.

    Plain data is NumPy arrays, numbers, text and `None`, in any nesting of lists, tuples and dicts.
    A stage whose attributes are all plain data needs neither method.

    Examples
    --------
    >>> class Polynomial:
    ...     def state(self):
    ...         return {"coefficients": self.curve.coef}
    ...     def load_state(self, state):
    ...         self.curve = np.polynomial.Polynomial(state["coefficients"])
    >>> stage = Polynomial()
    >>> stage.load_state({"coefficients": np.array([1.0, 2.0])})
    >>> stage.state()
    {'coefficients': array([1., 2.])}
    """

    def state(self) -> dict[str, Any]:
        """Returns all that `fit` has learned, as plain data."""

    def load_state(self, state: dict[str, Any], /) -> None:
        """Restores a fit. It is called on a new object that has the same parameters.

        Parameters
        ----------
        state
            What the method `state` returned.
        """
