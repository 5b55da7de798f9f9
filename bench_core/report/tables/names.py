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


def data_names(set_info: SetInfo) -> list[str]:
    """The names by which a suite may refer to a set's base data, the most exact first."""
    path = PurePath(set_info.base)
    return [
        name for name in (set_info.base, f"./{path.name}", path.name, set_info.stands_for) if name
    ]


def parameter_text(value: Any) -> str:
    """A parameter's value, as users write it."""
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return str(as_stored(value))


def assignments(values: Mapping[str, Any]) -> str:
    """Writes parameters in the form `a = 1, b = 2`."""
    return ", ".join(f"{name} = {parameter_text(value)}" for name, value in values.items())


def _parameter_names(info: RunInfo) -> dict[str, str]:
    """Each swept parameter's name without its stage, unless that is needed to tell it apart."""
    endings = {name: name.rpartition(".")[2] for model in info.models for name in model.swept}
    uses = Counter(endings.values())
    return {name: ending if uses[ending] == 1 else name for name, ending in endings.items()}


def _distinct(shown: dict[str, str]) -> dict[str, str]:
    """Adds the real name in brackets where two things would have the same shown name."""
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
        self.noun = (
            "images" if all(set_info.kind == "images" for set_info in info.sets) else "samples"
        )
        self._models = _distinct(
            {model.name: self.labels(model).name or model.name for model in info.models}
        )
        self._bases = _distinct({set_info.base: self._base(set_info) for set_info in info.sets})
        variants = {
            set_info.variant: layout.data.get(set_info.variant, set_info.variant)
            for set_info in info.sets
        }
        self._variants = _distinct(variants)
        self._parameters = _parameter_names(info) | layout.labels
        self.several_bases = len(self._bases) > 1
        registered = [info.citation, *(model.citation for model in info.models)]
        registered += [set_info.citation for set_info in info.sets]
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

    def _base(self, set_info: SetInfo) -> str:
        shown = self._layout.data
        return next((shown[name] for name in data_names(set_info) if name in shown), set_info.base)

    def labels(self, model: ModelInfo) -> ModelLabels:
        """What `[report.models]` says of the model."""
        return self._layout.models.get(model.name, NO_LABELS)

    def model(self, model: ModelInfo) -> str:
        """The shown name of a model, without its swept values."""
        return self._models[model.name]

    def parameter(self, name: str) -> str:
        """The shown name of a swept parameter."""
        return self._parameters.get(name, name)

    def setting(self, model: ModelInfo, placed: Container[str] = ()) -> str:
        """The model's swept values, such as `epochs=5`, without those of `placed` parameters."""
        shown = [name for name in model.swept if name not in placed]
        return ", ".join(
            [f"{self.parameter(name)}={parameter_text(model.swept[name])}" for name in shown]
        )

    def with_settings(self, model: ModelInfo, placed: Container[str] = ()) -> str:
        """The model's name with its swept values, such as `csnn (epochs=5)`."""
        setting = self.setting(model, placed)
        return f"{self.model(model)} ({setting})" if setting else self.model(model)

    def base(self, set_info: SetInfo) -> str:
        """The shown name of the data set that a training or test set is made from."""
        return self._bases[set_info.base]

    def variant(self, set_info: SetInfo) -> str:
        """A set's name without its level."""
        variant = self._variants[set_info.variant]
        if not self.several_bases:
            return variant
        base = self.base(set_info)
        return base if set_info.short == "basic" else f"{base}+{variant}"

    def set(self, set_info: SetInfo) -> str:
        """The shown name of a training or test set, such as `noise@0.2`."""
        return self.variant(set_info) + set_info.short.removeprefix(set_info.variant)

    def size(self, size: int) -> str:
        """A training size in words, such as `1,000 images`."""
        return f"{size:,} {self.noun}" if size else "pretrained"

    def cited_as(self, key: str) -> str:
        """`Xu et al. 2018`, or the key itself if it is from the user's own bibliography."""
        return str(self.citations.get(key, key))
