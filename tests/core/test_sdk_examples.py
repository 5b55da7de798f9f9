"""The docstrings that plugin authors read name their parameters, and their examples run."""

import doctest
import inspect
import re

import numpy as np
import pytest

import bench_core
from bench_core import hooks, sdk
from bench_core.registry.catalog import DESCRIPTORS, Catalog

NAMES = {name: getattr(sdk, name) for name in sdk.__all__}
CALLS = [each for each in NAMES.values() if inspect.isclass(each) or inspect.isfunction(each)]
METHODS = [sdk.Events.from_trains, sdk.Events.on_disk, sdk.Events.batches, sdk.Costs.only]
PUBLIC = [*CALLS, *METHODS, hooks.Citation, *dict.fromkeys(DESCRIPTORS.values())]
PUBLIC += [bench_core.check, bench_core.FittedModel]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_the_example_runs(public, project):
    names = vars(hooks) | NAMES | {"np": np, "bench_core": bench_core}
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
        return  # users do not construct it, or its one argument is a message
    headings = re.findall(r"^[\w*, ]+(?=\n    \S)", inspect.getdoc(public), re.MULTILINE)
    described = set(re.findall(r"\w+", " ".join(headings)))
    assert inspect.signature(public).parameters.keys() - {"self"} <= described


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        ('[Measure("m", "", lambda *arrays: 0)]', "target of m in .* Define it with `def`"),
        ('Measure("m", "", max)', "a list of Measures, even if there is only one"),
    ],
)
def test_a_common_mistake_in_a_hook_is_explained(project, returned, said):
    hook = f"@hookimpl\ndef bench_measures():\n    return {returned}"
    project.write("mine.py", f"from bench_core.hooks import Measure, hookimpl\n{hook}")
    with pytest.raises(sdk.UserError, match=said):
        Catalog(["mine.py"])
