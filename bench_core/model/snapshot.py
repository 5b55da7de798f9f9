"""Saves the state of a fitted stage, and restores it in a fresh import of its code."""

import pickle
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bench_core.files import digest
from bench_core.identity.loader import PICKLED_TARGET, Namespace
from bench_core.identity.resident import set_globals
from bench_core.model import plain
from bench_core.model.calls import LiveStage, Setting
from bench_core.model.measure import seed_globals
from bench_core.model.stage import Stage
from bench_core.sdk import Data, Events


class Imports:
    """The fresh imports of one chain. Stages from the same files share one import."""

    def __init__(self) -> None:
        self._namespaces: dict[tuple[str, ...], Namespace] = {}

    def load(self, stage: Stage, setting: Setting) -> tuple[LiveStage, Any]:
        """Returns a stage that has no object yet, and the class or object to make it from."""
        files = (
            *sorted(stage.bundle.paths.values()),
            "" if stage.bundle.shipped else stage.bundle.key,
        )
        if files not in self._namespaces:
            self._namespaces[files] = Namespace(stage.bundle)
        namespace = self._namespaces[files]
        seed_globals(setting.seed)
        return LiveStage(stage, None, namespace, setting), namespace.load(stage.bundle)

    def new_stage(
        self, stage: Stage, setting: Setting, shape: tuple[int, ...]
    ) -> tuple[LiveStage, float]:
        """Returns an unfitted stage, and the seconds that its constructor took."""
        live, target = self.load(stage, setting)
        live.model, seconds = live.call(
            lambda: stage.build(target, setting.seed, setting.device, shape)
        )
        return live, seconds

    def are_untouched(self) -> bool:
        """Returns whether the user's globals are certain to be as their import left them."""
        return all(namespace.is_untouched() for namespace in self._namespaces.values())


@dataclass
class Snapshot:
    """The state of a stage after its fit, with the time and memory that the fit took.

    The state is in `state` if it is plain data, and else in `pickled`. If it cannot be pickled
    either, `fault` says why.
    """

    shape: tuple[int, ...]  # what its constructor was given as `image_shape`
    state: dict[str, Any] | None = None
    pickled: bytes = b""
    fault: str = ""
    fit_s: float = 0.0
    peak_bytes: int | None = None
    gpu_bytes: int | None = None
    curves: dict[str, dict[float, float]] = field(default_factory=dict)

    def of(self, live: LiveStage) -> Self:
        """Returns a snapshot with the stage's present state, and this snapshot's time and memory.

        A fit may keep what it learns in the user's globals. Those are then pickled with it.
        """
        model, changed = live.model, live.namespace.changed_globals()
        blank = replace(self, state=None, pickled=b"", fault="")
        with live.namespace.active():
            if not changed:
                with suppress(TypeError, RecursionError):  # it is not plain data
                    state = model.state() if _keeps_state(model) else vars(model)
                    return replace(blank, state=plain.copied(state))
            from bench_core.identity.objects import dumps

            changed.pop(PICKLED_TARGET, None)  # a notebook's class carries its globals with it
            try:
                return replace(blank, pickled=dumps((model, changed)))
            except Exception as error:
                return replace(blank, fault=f"it cannot be pickled ({error})")

    def restore(self, stage: Stage, setting: Setting, imports: Imports) -> LiveStage:
        """Returns the stage with a new object that has this state."""
        if self.state is None:
            live, _ = imports.load(stage, setting)
            (live.model, changed), _ = live.call(lambda: pickle.loads(self.pickled))
            live.call(lambda: set_globals(changed))
            return live
        live, _ = imports.new_stage(stage, setting, self.shape)
        state = plain.copied(self.state)
        if _keeps_state(live.model):
            live.call(lambda: live.model.load_state(state))
        else:
            vars(live.model).clear()
            vars(live.model).update(state)
        return live


def _keeps_state(model: Any) -> bool:
    return callable(getattr(model, "state", None)) and hasattr(model, "load_state")


def data_digest(data: Data) -> str:
    if isinstance(data, Events):
        return digest(data.starts, data.times_ms, data.afferents)
    return digest(data.values)
