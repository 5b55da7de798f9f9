"""The parts of a cell's key: all that is known to decide its result before any work starts.

Each part has a name that users see when it changes. A value that starts with # is a digest.
"""

import numpy as np

from bench_core.data.dataset import Dataset
from bench_core.data.names import DataSpec
from bench_core.files import digest
from bench_core.identity.keys import harness_key_parts
from bench_core.model.observe import Meters
from bench_core.model.stage import Chain
from bench_core.plan.sweeps import Competitor
from bench_core.sdk import Array

KeyParts = dict[str, str]


def training_parts(train: DataSpec, dataset: Dataset, threads: int) -> KeyParts:
    """Returns the parts that all fits on this training set share."""
    return {
        **harness_key_parts(),
        **train.key_parts("training"),
        "input": str(dataset.spec),
        "classes": f"#{digest(dataset.label_values.tolist())}",
        "scale of the input": f"#{digest(dataset.pixel_range, dataset.spec.window_ms)}",
        "threads": str(threads),
    }


def subset_parts(dataset: Dataset, rows: Array, seed: int) -> KeyParts:
    """Returns the parts for the training subset that has these rows."""
    train = dataset.train
    clusters = np.unique(train.clusters[rows], return_inverse=True)[1]  # for a validation split
    samples = digest(rows, train.hashes[rows], train.labels[rows], clusters)
    return {"training samples": f"#{samples}", "seed": str(seed)}


def model_parts(model: Competitor, device: str) -> KeyParts:
    """Returns the model's parts of the fit's key. In a search, test-time parameters count too."""
    parts: KeyParts = {}
    for index, chain in enumerate(model.candidates.values()):
        candidate = {"chain": " → ".join(stage.name for stage in chain)}
        for stage in chain:
            candidate |= stage.key_parts(device)
        if model.is_search:
            candidate |= _at_test_parts(chain)
        prefix = f"candidate {index + 1}: " if index else ""
        parts |= {prefix + name: value for name, value in candidate.items()}
    return parts


def evaluation_parts(
    model: Competitor, test: DataSpec, dataset: Dataset, meters: Meters
) -> KeyParts:
    """Returns the parts that a cell's key has in addition to those of its fit."""
    parts = test.key_parts("test") | {"test samples": f"#{dataset.test.digest}"}
    if meters:
        code = digest([bundle.digests for _, bundle in meters])
        parts["the code that counts costs"] = f"#{code}"
    if not model.is_search:
        parts |= _at_test_parts(model.chain)
    return parts


def _at_test_parts(chain: Chain) -> KeyParts:
    return {
        f"{stage.name}.{name} at test time": repr(value)
        for stage in chain
        for name, value in stage.at_test.items()
    }
