"""How reports present models, data sets and publications, given the suite's `[report]` section."""

from collections import Counter
from collections.abc import Container, Mapping
from pathlib import PurePath
from typing import Any

from bench_core.hooks import Citation
from bench_core.registry.catalog import Catalog
from bench_core.report.tables.rows import as_stored
from bench_core.store.results import ModelInfo, RunInfo, SetInfo
from bench_core.suite.layout import ModelLabels, Reference

NO_LABELS = ModelLabels()


def data_names(one: SetInfo) -> list[str]:
    """The names by which a suite may refer to a set's base data, the most exact first."""
    path = PurePath(one.base)
    return [name for name in (one.base, f"./{path.name}", path.name, one.stands_for) if name]


def written(value: Any) -> str:
    """A parameter's value, as users write it."""
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return str(as_stored(value))


def assignments(values: Mapping[str, Any]) -> str:
    """Writes parameters in the form `a = 1, b = 2`."""
    return ", ".join(f"{name} = {written(value)}" for name, value in values.items())


def _parameter_names(info: RunInfo) -> dict[str, str]:
    """Each swept parameter's name without its stage, unless that is needed to tell it apart."""
    endings = {name: name.rpartition(".")[2] for model in info.models for name in model.swept}
    uses = Counter(endings.values())
    return {name: ending if uses[ending] == 1 else name for name, ending in endings.items()}


def _distinct(shown: dict[str, str]) -> dict[str, str]:
    """Adds the real name where two things would be shown alike."""
    uses = Counter(shown.values())
    return {
        name: text if uses[text] == 1 or text == name else f"{text} ({name})"
        for name, text in shown.items()
    }


def _citation(key: str, reference: Reference) -> Citation:
    fields = reference.model_dump()
    fields |= {name: str(fields[name]) for name in ("volume", "number", "pages")}
    fields["authors"] = tuple(reference.authors)
    return Citation(key, **fields)


class Names:
    """The shown names of one run's models and data."""

    def __init__(self, info: RunInfo) -> None:
        self._layout = layout = info.layout
        self.noun = "images" if all(one.kind == "images" for one in info.sets) else "samples"
        self._models = _distinct(
            {model.name: self.labels(model).name or model.name for model in info.models}
        )
        self._bases = _distinct({one.base: self._base(one) for one in info.sets})
        variants = {one.variant: layout.data.get(one.variant, one.variant) for one in info.sets}
        self._variants = _distinct(variants)
        self._parameters = _parameter_names(info) | layout.labels
        self.several_bases = len(self._bases) > 1
        registered = [info.citation, *(each.citation for each in info.models)]
        registered += [one.citation for one in info.sets]
        self.citations = {citation.key: citation for citation in registered if citation}
        for key, reference in layout.references.items():
            self.citations[key] = _citation(key, reference)

    def look_up_citations(self, catalog: Catalog | None) -> None:
        """Adds the publications that the layout cites and that only some plugin describes."""
        cited = [labels.cite for labels in self._layout.models.values()]
        cited += [source.cite for source in self._layout.published]
        missing = {key for key in cited if key and key not in self.citations}
        if not missing:
            return
        for entry in (catalog or Catalog()).entries:
            citation = getattr(entry.item, "citation", None)
            if citation and citation.key in missing:
                self.citations[citation.key] = citation

    def _base(self, one: SetInfo) -> str:
        shown = self._layout.data
        return next((shown[name] for name in data_names(one) if name in shown), one.base)

    def labels(self, model: ModelInfo) -> ModelLabels:
        return self._layout.models.get(model.name, NO_LABELS)

    def model(self, model: ModelInfo) -> str:
        return self._models[model.name]

    def parameter(self, name: str) -> str:
        """The shown name of a swept parameter."""
        return self._parameters.get(name, name)

    def setting(self, model: ModelInfo, placed: Container[str] = ()) -> str:
        """The model's swept values, such as `epochs=5`, without those of `placed` parameters."""
        shown = [name for name in model.swept if name not in placed]
        return ", ".join([f"{self.parameter(name)}={written(model.swept[name])}" for name in shown])

    def with_settings(self, model: ModelInfo, placed: Container[str] = ()) -> str:
        """The model's name with its swept values, such as `csnn (epochs=5)`."""
        setting = self.setting(model, placed)
        return f"{self.model(model)} ({setting})" if setting else self.model(model)

    def base(self, one: SetInfo) -> str:
        return self._bases[one.base]

    def variant(self, one: SetInfo) -> str:
        """A set's name without its level."""
        variant = self._variants[one.variant]
        if not self.several_bases:
            return variant
        return self.base(one) if one.short == "basic" else f"{self.base(one)}+{variant}"

    def set(self, one: SetInfo) -> str:
        return self.variant(one) + one.short.removeprefix(one.variant)

    def size(self, size: int) -> str:
        return f"{size:,} {self.noun}" if size else "pretrained"

    def cited_as(self, key: str) -> str:
        """`Xu et al. 2018`, or the key itself if it is from the user's own bibliography."""
        return str(self.citations.get(key, key))
