"""The footnotes on a model's name, which say what a reader must know before comparing it."""

from bench_core.report.tables.names import Names, assignments
from bench_core.report.tables.text import sentence, shortened
from bench_core.store.results import ModelInfo, RunInfo

AUGMENTED = "Trained on augmented data."
PRETRAINED = "Pretrained, and only tested here."


def _non_spiking(model: ModelInfo) -> str:
    if not model.non_spiking:
        return ""
    if not model.chain or model.chain[-1] not in model.non_spiking:
        return "Has a non-spiking front end."
    if set(model.chain) <= set(model.non_spiking):
        return "Not a spiking network."
    return "Has a non-spiking classifier."


def _details(model: ModelInfo) -> str:
    """The suite's note on the model, and the parameters that its name does not show."""
    changed = {name: value for name, value in model.overridden.items() if name not in model.swept}
    at_test = {}
    for name, value in model.at_test.items():
        if value is not None and name not in model.swept and name not in changed:
            at_test[name] = value
    parts = [
        sentence(model.note),
        f"Changed parameters: {assignments(changed)}." if changed else "",
        f"Tested with {assignments(at_test)}." if at_test else "",
    ]
    return " ".join(filter(None, parts))


class ModelNotes:
    """The footnotes of each model of a run. Each attribute is a dictionary by the model's label.

    Attributes
    ----------
    outdated
        What has changed since the results were computed. It has only models that are out of date.
    caveats
        Whether the model is out of date, pretrained, augmented or not spiking.
    complete
        The caveats, followed by the suite's note and the changed parameters.
    """

    def __init__(self, info: RunInfo, names: Names) -> None:
        self.outdated = {
            label: sentence(f"Out of date: {shortened(change)}")
            for label, change in info.outdated.items()
        }
        self.caveats: dict[str, list[str]] = {}
        self.complete: dict[str, list[str]] = {}
        for model in info.models:
            augmented = names.labels(model).augmented
            if augmented is None:
                augmented = model.augmented
            caveats = [
                self.outdated.get(model.label, ""),
                PRETRAINED if model.pretrained else "",
                AUGMENTED if augmented else "",
                _non_spiking(model),
            ]
            self.caveats[model.label] = list(filter(None, caveats))
            self.complete[model.label] = list(filter(None, [*caveats, _details(model)]))
