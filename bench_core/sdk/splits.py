"""What the reader of a data set returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from bench_core.sdk.kinds import Array, Events, Frames


@dataclass(frozen=True, eq=False)
class Batch:
    """Some samples of one split, for `BatchedSplits`.

    Parameters
    ----------
    data
        `Events`, `Frames`, or an array of images as (samples, channels, height, width). Pixels are
        uint8, or floats from 0 to 1. Batches of `Events` may differ in `window_ms`, and the data
        set takes the longest.
    labels
        The label of each sample, as integers or text.
    groups
        The origin of each sample, such as its speaker. When the harness makes a test or validation
        split, it keeps each group on one side.

    Examples
    --------
    >>> events = Events.from_trains([([1.0], [0]), ([2.0], [1])], shape=(2,), window_ms=10)
    >>> batch = Batch(events, labels=np.array(["yes", "no"]), groups=np.array(["ann", "bo"]))
    """

    data: Array | Frames | Events
    labels: Array
    groups: Array | None = None


@dataclass(frozen=True, eq=False)
class BatchedSplits:
    """A data set of any kind and size.

    The harness goes through each split once, and writes each batch to disk before it takes the
    next. So a split can be a generator, and need not fit in memory.

    Parameters
    ----------
    train
        The batches of the training split.
    test
        The batches of the test split. Without them, the harness holds out a fixed fifth of each
        class.
    stands_for
        The name of the public data set that this is, or is a part of, such as "mnist".
    note
        What a reader of the tables should know about the data.
    tests_recall
        Whether the test samples are the training samples on purpose.
    pixel_range
        The values of black and white in the original files. `FittedModel.predict` scales new images
        with them.

    Examples
    --------
    >>> def batches():
    ...     for label in ("early", "late"):
    ...         times = np.arange(5.0) + (0 if label == "early" else 5)
    ...         trains = [([time], [0]) for time in times]
    ...         yield Batch(Events.from_trains(trains, (1,), window_ms=10), np.repeat(label, 5))
    >>> splits = BatchedSplits(batches(), note="The spikes are synthetic.")
    >>> [len(batch.labels) for batch in splits.train]
    [5, 5]
    """

    train: Iterable[Batch]
    test: Iterable[Batch] | None = None
    stands_for: str = ""
    note: str = ""
    tests_recall: bool = False
    pixel_range: tuple[float, float] = (0, 255)


@dataclass(frozen=True, eq=False)
class Splits:
    """A data set of images that fits in memory.

    Parameters
    ----------
    train_images, test_images
        Arrays of (samples, channels, height, width), as uint8 or as floats from 0 to 1. Without a
        test split, the harness holds out a fixed fifth of each class.
    train_labels, test_labels
        The label of each image, as integers or text.
    stands_for, note, pixel_range
        The same as in `BatchedSplits`.

    Examples
    --------
    >>> images, labels = np.zeros((100, 1, 28, 28), np.uint8), np.arange(100) % 10
    >>> splits = Splits(images[:80], labels[:80], images[80:], labels[80:])
    """

    train_images: Array
    train_labels: Array
    test_images: Array | None = None
    test_labels: Array | None = None
    stands_for: str = ""
    note: str = ""
    pixel_range: tuple[float, float] = (0, 255)

    def batched(self) -> BatchedSplits:
        """Returns the same data with each split as one batch."""
        test = None
        if self.test_images is not None and self.test_labels is not None:
            test = [Batch(self.test_images, self.test_labels)]
        train = [Batch(self.train_images, self.train_labels)]
        return BatchedSplits(train, test, self.stands_for, self.note, pixel_range=self.pixel_range)
