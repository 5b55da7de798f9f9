"""Gives each test set the model as its fit left it, whatever earlier predictions did to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from bench_core.identity.watcher import watcher
from bench_core.model.fitted import Fit, FittedModel, UnfaithfulCopyError
from bench_core.model.snapshot import Imports


@dataclass
class ModelSupply:
    """Supplies the fitted model for each test set, in the first of these ways that applies.

    1. A built-in model changes nothing when it predicts, so one object serves throughout.
    2. A user's model is restored from its snapshots each time. Its code is imported afresh too,
       unless predicting has left its globals alone: a new import would compile its kernels anew.
    3. If that fails, the fitted object serves for as long as it repeats its first predictions.
       After that the model is fitted again each time.
    """

    fit: Fit
    is_built_in: bool
    probed: FittedModel  # it has predicted the probe, and goes on to score the training samples
    imports: Imports
    fault: str = ""  # why the fit cannot be restored, and so cannot be stored
    fit_again: Callable[[], FittedModel] | None = None
    _has_changed: bool = False

    @classmethod
    def of_stored(cls, fit: Fit, is_built_in: bool) -> Self:
        """Supplies a stored fit, or raises `UnfaithfulCopyError` if it cannot be trusted."""
        imports = Imports()
        return cls(fit, is_built_in, fit.verified_copy(imports), imports)

    @classmethod
    def of_new(cls, fit_model: Callable[[], FittedModel], is_built_in: bool) -> Self:
        """Fits the model, and tests whether a restored copy of it predicts the same."""
        model = fit_model()
        fit, imports = model.fit, Imports()
        watcher.take_read_back()
        fit.probe_output = model.run(fit.probe, with_scores=True).arrays
        fit.own_files = watcher.take_read_back()
        fault = next((snapshot.fault for snapshot in fit.snapshots if snapshot.fault), "")
        if not (fault or is_built_in):
            try:
                model = fit.verified_copy(imports)
            except UnfaithfulCopyError as error:
                fault = str(error)
        return cls(fit, is_built_in, model, imports, fault, fit_model)

    def changes_when_used(self) -> bool:
        """Returns whether a model that cannot be restored no longer repeats its predictions."""
        if self.fault and not self._has_changed:
            self._has_changed = not self.fit.is_repeated_by(self.probed.set_at_test(()))
        return self._has_changed

    def as_fitted(self) -> FittedModel:
        """Returns the model for the next test set."""
        if self.changes_when_used() and self.fit_again:
            return self.fit_again()
        if self.is_built_in or self.fault:
            return self.probed
        if not self.imports.are_untouched():
            self.imports = Imports()
        return self.fit.restore(self.imports)
