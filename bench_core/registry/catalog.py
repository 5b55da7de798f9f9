"""Everything that plugins have registered, and the errors of the plugins that failed to load."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import pluggy

from bench_core import hooks
from bench_core.errors import UserError, unknown
from bench_core.identity.faults import guarded
from bench_core.identity.inputs import Checker
from bench_core.identity.loader import imported
from bench_core.identity.sources import SourceBundle
from bench_core.identity.targets import of_file

DESCRIPTORS: dict[str, type] = {
    "model": hooks.Model,
    "suite": hooks.SuiteFile,
    "dataset": hooks.Component,
    "variant": hooks.Variant,
    "extractor": hooks.Component,
    "encoder": hooks.Component,
    "classifier": hooks.Component,
    "wrapper": hooks.Wrapper,
    "meter": hooks.Meter,
    "exporter": hooks.Exporter,
    "measure": hooks.Measure,
}
STAGES = ("extractor", "encoder", "classifier")
BINS = hooks.Component(
    "bins",
    "Spike counts in equal steps of time, as features",
    "bench_core.model.binning:Binning",
    spiking=False,
)


@dataclass(frozen=True)
class Entry:
    """One registered name."""

    kind: str
    plugin: str
    item: Any  # the descriptor, whose class is DESCRIPTORS[kind]


class Catalog:
    """The installed plugins, and the plugins in the given files.

    Each plugin loads separately, so a broken one stops only the runs that need it.
    """

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        self.entries = [Entry("extractor", "harness (spikegrid)", BINS)]
        self.checker = Checker()  # one per command, so that each input is looked at once
        self.broken: dict[str, str] = {}  # the error message of each plugin that failed to load
        for point in metadata.entry_points(group="spikegrid"):
            plugin = f"{point.name} ({point.dist.name})" if point.dist else point.name
            try:
                with guarded(f"The plugin {plugin}"):
                    self._register(plugin, point.load())
            except UserError as error:
                self.broken[plugin] = str(error)
        for file in {Path(file).resolve(): file for file in files}.values():
            bundle = of_file(Path(file), "")
            with guarded(f"The plugin {file}"), imported(bundle) as module:
                self._register(str(file), module, bundle)

    def _register(self, plugin: str, module: object, bundle: SourceBundle | None = None) -> None:
        manager = pluggy.PluginManager("spikegrid")
        manager.add_hookspecs(hooks.Hooks)
        manager.register(module, plugin)
        valid = [f"bench_{kind}s" for kind in DESCRIPTORS]
        used = [caller.name for caller in manager.get_hookcallers(module) or ()]
        if misspelt := sorted({*used} - {*valid}):
            raise unknown(f"hook in {plugin}:", misspelt[0], valid)
        if not used:
            raise UserError(f"The plugin {plugin} has no function marked with @hookimpl.")
        found = []
        for (kind, descriptor), hook in zip(DESCRIPTORS.items(), valid, strict=True):
            for items in getattr(manager.hook, hook)():
                wanted = f"{hook} must return a list of {descriptor.__name__}s"
                if not isinstance(items, Iterable):
                    raise TypeError(f"{wanted}, even if there is only one")
                for item in items:
                    if not isinstance(item, descriptor):
                        raise TypeError(f"{wanted}, and {item!r} is not one")
                    found.append(Entry(kind, plugin, _anchored(item, bundle)))
        self.entries += found

    def names(self, *kinds: str) -> list[str]:
        """Returns the registered names of these kinds."""
        return [entry.item.name for entry in self.entries if entry.kind in kinds]

    def items(self, kind: str) -> list[Any]:
        """Returns the descriptors of one kind."""
        return [entry.item for entry in self.entries if entry.kind == kind]

    def find(self, name: str, *kinds: str) -> Entry:
        """Returns the entry of these kinds with that name. There must be exactly one."""
        claims = [e for e in self.entries if e.item.name == name and e.kind in kinds]
        if len(claims) > 1:
            raise UserError(_claimed_twice(claims))
        if not claims:
            what = "stage" if kinds == STAGES else " or ".join(kinds)
            raise unknown(what, name, self.names(*kinds), self.hint())
        return claims[0]

    def hint(self) -> str:
        """Returns the advice that ends an error about an unknown name."""
        return "\n".join(["`bench list` describes them.", *self.broken.values()])

    def problems(self) -> list[str]:
        """Returns a message for each plugin that failed to load and each name used twice."""
        claims = defaultdict(list)
        for entry in self.entries:
            kind = "stage" if entry.kind in STAGES else entry.kind
            claims[kind, entry.item.name].append(entry)
        twice = [_claimed_twice(group) for group in claims.values() if len(group) > 1]
        return [*self.broken.values(), *twice]


def _claimed_twice(claims: list[Entry]) -> str:
    return (
        f"The {claims[0].kind} name {claims[0].item.name!r} is claimed by "
        f"{' and '.join(entry.plugin for entry in claims)}. Rename or remove one of them."
    )


def _anchored(item: Any, bundle: SourceBundle | None) -> Any:
    """Returns the descriptor of a plugin file with a target that any process can import.

    Such a file is not installed. So a target that it defines, or that lies in a file beside it,
    must say where that file is.
    """
    target = getattr(item, "target", None)
    if bundle is None or target is None:
        return item
    if isinstance(target, str):
        place, _, attribute = target.rpartition(":")
        relative = place if place.endswith(".py") else f"{place.replace('.', '/')}.py"
        file = bundle.roots[0] / relative
        return replace(item, target=f"{file}:{attribute}") if file.is_file() else item
    module, attribute = target.__module__, getattr(target, "__qualname__", "")
    if module not in bundle.shipped:
        return item
    if not attribute or "<" in attribute:
        raise UserError(
            f"The target of {item.name} in {bundle.paths[module]} cannot be imported by name. "
            "Define it with `def` or `class` at the top level of the file."
        )
    return replace(item, target=replace(bundle, module=module, attribute=attribute))
