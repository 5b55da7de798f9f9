"""The docstrings that plugin authors read name their parameters, and their examples run."""

import doctest
import inspect
import re

import numpy as np
import pytest

from bench_core import hooks, sdk
from bench_core.registry.catalog import DESCRIPTORS, Catalog

NAMES = {name: getattr(sdk, name) for name in sdk.__all__}
CALLS = [each for each in NAMES.values() if inspect.isclass(each) or inspect.isfunction(each)]
METHODS = [sdk.Events.from_trains, sdk.Events.on_disk, sdk.Events.batches, sdk.Costs.only]
PUBLIC = [*CALLS, *METHODS, hooks.Citation, *dict.fromkeys(DESCRIPTORS.values())]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_the_example_runs(public, project):
    names = vars(hooks) | NAMES | {"np": np}
    test = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test, clear_globs=False)
    assert attempted and not failed
    if public in DESCRIPTORS.values():
        plugin = {name: value for name, value in test.globs.items() if name.startswith("bench_")}
        catalog = Catalog()
        catalog._register("example", type("Plugin", (), plugin))
        assert isinstance(catalog.entries[-1].item, public)


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_every_parameter_is_described(public):
    if inspect.isclass(public) and not hasattr(public, "__dataclass_fields__"):
        return  # an error or a protocol
    headings = re.findall(r"^[\w*, ]+(?=\n    \S)", inspect.getdoc(public), re.MULTILINE)
    described = set(re.findall(r"\w+", " ".join(headings)))
    assert inspect.signature(public).parameters.keys() - {"self"} <= described
