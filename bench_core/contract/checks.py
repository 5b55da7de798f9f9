"""The checks themselves. The chain is fitted in this process, by the code that a run uses."""

import math
from dataclasses import replace

import numpy as np

from bench_core.data.samples import Samples
from bench_core.model.calls import Setting
from bench_core.model.fitted import FittedModel
from bench_core.model.fitting import Fitter
from bench_core.model.stage import Chain
from bench_core.sdk import Array, Data, Events, Images

SEED = 0
COPY_FIRST = "Copy the input before changing it: write X = X - mean, not X -= mean."


class ContractRun:
    """Fits a chain twice on the same samples, and compares what the fits predict."""

    def __init__(self, chain: Chain, train: Samples) -> None:
        self.chain, self.train = chain, train

    def findings(self, test: Samples) -> dict[str, str]:
        """Returns for each check what is wrong, or "" if it passed."""
        one, two = self._fit(), self._fit()
        data = test.data()
        output = one.run(data).arrays
        first = output["predictions"]
        found = {
            "runs": "",
            "repeatable by seed": _differences(
                first,
                _labels(two, data),
                "in a second fit with the same seed",
                "Take `seed` or `random_state` in the constructor, and draw everything from it.",
            ),
        }
        _labels(one, _other_samples(data))
        found["no learning at test time"] = _differences(
            first,
            _labels(one, data),
            "after predicting other samples",
            "Change no weight, statistic or generator of the model in predict or transform.",
        )
        if not found["no learning at test time"]:  # else these would fail for the same cause
            found |= _invariances(one, data, first)
        found["can be stored"] = self._storing_fault(one, data, first)
        calls = sorted({call for stage in one.stages for call in stage.wrote_to_input})
        fault = f"{' and '.join(calls)} changed its input. {COPY_FIRST}"
        found["input untouched"] = fault if calls else ""
        found["not silent"] = _silence_fault(output)
        found["better than chance"] = _accuracy_fault(first, test.labels)
        return found

    def _fit(self) -> FittedModel:
        setting = Setting(SEED, "cpu", self.train.dataset.trained_classes, checks_inputs=True)
        model = Fitter(setting).fit(self.chain, self.train, key="")
        return model.set_at_test([stage.at_test for stage in self.chain])

    def _storing_fault(self, model: FittedModel, data: Data, first: Array) -> str:
        advice = "Keep what is learned in attributes that pickle, or write state and load_state."
        for stage, snapshot in zip(self.chain, model.fit.snapshots, strict=True):
            if snapshot.fault and stage.bundle.is_built_in:
                return f"{stage.name} cannot be stored: {snapshot.fault}. {advice}"
            if snapshot.fault:
                return ""  # a run fits such a model again when needed, so its results are right
        restored = model.fit.restore().set_at_test([stage.at_test for stage in self.chain])
        return _differences(first, _labels(restored, data), "in a loaded copy", advice)


def _labels(model: FittedModel, data: Data) -> Array:
    return model.run(data).arrays["predictions"]


def _other_samples(data: Data) -> Data:
    """Returns samples of the same kind that are very different from these."""
    if isinstance(data, Events):
        return replace(data, afferents=data.width - 1 - data.afferents)
    if isinstance(data, Images):
        return Images(1 - data.values)
    return replace(data, values=data.values[..., ::-1])


def _differences(first: Array, other: Array, when: str, advice: str) -> str:
    count = np.count_nonzero(other != first)
    return f"{count} of {len(first)} labels changed {when}. {advice}" if count else ""


def _invariances(model: FittedModel, data: Data, first: Array) -> dict[str, str]:
    order = np.random.default_rng(SEED).permutation(len(data))
    shuffled = _labels(model, data[order])[np.argsort(order)]
    batches = [rows for rows in np.split(np.arange(len(data)), [1, 3, 10, 50]) if len(rows)]
    in_pieces = np.concatenate([_labels(model, data[rows]) for rows in batches])
    return {
        "invariant to order": _differences(
            first,
            shuffled,
            "when the samples were shuffled",
            "Reset the state for each sample, and seed its noise with sdk.sample_seeds.",
        ),
        "invariant to batch": _differences(
            first,
            in_pieces,
            "when the samples came in smaller batches",
            "Take statistics from fit, never from the test batch; in torch, call eval().",
        ),
    }


def _silence_fault(output: dict[str, Array]) -> str:
    advice = "Lower the threshold, or strengthen the weights or the input."
    if len(np.unique(output["predictions"])) == 1:
        return f"every sample got the same label. {advice}"
    silent = float(np.mean(output.get("silent", False)))
    return f"{silent:.0%} of the samples got no response. {advice}" if silent > 0.5 else ""


def _accuracy_fault(predictions: Array, labels: Array) -> str:
    accuracy = np.mean(predictions == labels)
    chance = np.bincount(labels).max() / len(labels)
    standard_error = math.sqrt(chance * (1 - chance) / len(labels))
    if accuracy >= min(chance + 3 * standard_error, 1):
        return ""
    return (
        f"accuracy is {accuracy:.0%}, and chance is {chance:.0%}. Check that fit learns from y, "
        "and that it expects pixels in [0, 1]."
    )
