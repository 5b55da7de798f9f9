import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench_core.errors import UserError
from bench_core.registry.catalog import Catalog
from bench_core.report.checks import check_layout, stray_names
from bench_core.report.joint import joined
from bench_core.suite.schema import Suite
from tests.reports.synthetic import built_in, entries, marked, rendered, results, tables

CATALOG = Catalog()
COMPARISON = {"kind": "comparison", "name": "comparison"}
QUOTED = {"model": "Other", "size": 60000, "accuracy": 99.25}


def suite_with(figures, table=(), data="mnist", **source):
    published = {"source": "A paper, Table 1", "data": data, "figures": figures, **source}
    layout = {
        "table": list(table),
        "published": [published],
        "models": {"a": {"name": "Ours", "architecture": "784-10", "rule": "STDP", "cite": "own"}},
    }
    return Suite(models=["a", "b"], sizes=[100, 1000], test=["basic", "bg"], report=layout)


def test_quoted_rows_stand_beside_measured_ones_at_their_own_size():
    figure = QUOTED | {"sd": 0.1, "chosen_on_test": True, "counts": {"steps": 4, "energy": 1840}}
    made = results(suite_with([figure], [COMPARISON], cite="key2020"))
    table = tables(made)["comparison"]
    assert [[e.text for e in row.labels + row.entries][:6] for row in table.rows] == [
        ["Other (quoted)", "–", "–", "60,000", "4", "–"],
        ["Ours", "784-10", "STDP", "1,000", "100", "5.00M"],
        ["b", "–", "–", "1,000", "100", "5.00M"],
    ]
    *_, accuracy, energy = table.rows[0].entries
    assert (accuracy.text, accuracy.spread, accuracy.bold) == ("99.25", "0.10", False)
    assert energy.text == "1.84 µJ"
    assert marked(table, accuracy) == ["The authors chose the epoch or parameters on the test set."]
    assert marked(table, table.rows[0].labels[0]) == ["Quoted from A paper, Table 1."]
    assert entries(table)["b", "Test accuracy (%)"].bold
    files = rendered(made, ["latex", "markdown"])
    assert rb"Ours~\cite{own}" in files["demo-tables/comparison.tex"]
    assert r"Other (quoted) \[Tèst 2020\]" in files["demo.md"].decode()


def test_the_manuals_comparison_works():
    page = (Path(__file__).parents[2] / "docs" / "paper.md").read_text("utf-8")
    table = tomllib.loads("".join(re.findall(r"```toml(.*?)```", page, re.S)))
    made = results(Suite.model_validate(table | {"models": ["Net", "csnn"]}))
    check_layout(made.info, CATALOG)
    assert [row.labels[0].cited for row in tables(made)["comparison"].rows][:2] == [
        "Unsupervised STDP (quoted) [Diehl and Cook 2015]",
        "Ours [Tèst 2020]",
    ]
    assert all(f"`{name}`" in page for name in tables(results(built_in("table1"))))


def test_a_plugins_publication_can_be_cited_by_its_key():
    made = results(suite_with([QUOTED], cite="xu2018csnn"))
    assert b"@inproceedings{xu2018csnn," in rendered(made, ["latex"])["demo.bib"]


def test_several_data_sets_are_blocks():
    made = results(Suite(models=["a"], train=["basic", "bg"], report={"table": [COMPARISON]}))
    made.info.sets[1].base, made.info.sets[1].short = "kmnist", "basic"
    assert [row.labels[0].text for row in tables(made)["comparison"].rows] == ["mnist", "kmnist"]


FIGURES = st.fixed_dictionaries(
    {
        "model": st.sampled_from(["a", "b", "Other"]),
        "size": st.sampled_from([100, 1000, 60000, None]),
        "train": st.sampled_from(["basic", "rot"]),
        "test": st.sampled_from(["basic", "bg", "rot"]),
    }
)
TABLES = [[], [{"show": "energy"}], [COMPARISON], [COMPARISON | {"only": {"model": "a"}}]]


@settings(max_examples=100)
@given(st.lists(FIGURES, min_size=1, max_size=4), st.sampled_from(TABLES), st.booleans())
def test_each_published_figure_is_shown_or_refused(figures, table, swept):
    figures = [figure | {"accuracy": 11.11 + 10 * n} for n, figure in enumerate(figures)]
    suite = suite_with(figures, table)
    made = results(suite.model_copy(update={"set": {"a.w": [1, 2]} if swept else {}}))
    try:
        check_layout(made.info, CATALOG)
    except UserError as error:
        assert "No table shows" in str(error)
        assert any(figure["model"] != "a" for figure in figures)
        return
    shown = {e.text for table in tables(made).values() for row in table.rows for e in row.entries}
    assert {f"{figure['accuracy']:.2f}" for figure in figures} <= shown


def test_figures_for_other_data_are_refused_unless_that_is_meant():
    for figure, data in ((QUOTED, "kmnist"), (QUOTED | {"model": "a", "size": 100}, "minst")):
        info = results(suite_with([figure], data=data)).info
        with pytest.raises(UserError, match=f"for the data '{data}', and the suite runs on mnist"):
            check_layout(info, CATALOG)
        check_layout(info, CATALOG, own_data=False)
        check_layout(results(suite_with([figure], data=data, optional=True)).info, CATALOG)


def test_a_cell_that_the_command_line_takes_away_leaves_no_quoted_row():
    assert "comparison" not in tables(results(built_in("table1", models=["csnn"], sizes=[100])))


@pytest.mark.parametrize(
    "layout",
    [
        {"table": [{"show": "acuracy"}]},
        {"figure": [{"name": "a", "x": "acuracy"}]},
        {"figure": [{"name": "a", "x": "size", "show": "acuracy"}]},
    ],
)
def test_an_unknown_measure_is_refused(layout):
    with pytest.raises(UserError, match="Did you mean 'accuracy'"):
        check_layout(results(Suite(models=["a"], report=layout)).info, CATALOG)


def test_a_misspelt_name_in_a_layout_is_pointed_out():
    only = {"model": ["first", "secnd"], "first.width": 3, "first.depth": 1, "test": "basic"}
    layout = {"table": [{"only": only}], "models": {"frist": {}}}
    suite = Suite(models=["first", "second"], set={"first.width": [1, 2]}, report=layout)
    found = [message.split("'")[1] for message in stray_names(results(suite).info)]
    assert found == ["frist", "secnd", "3", "first.depth"]


def test_joint_results_keep_seeds_of_unknown_origin_apart_and_refuse_other_data():
    ours, theirs = results(Suite(models=["a"])), results(Suite(models=["a", "b"]))
    for cell in theirs.cells:
        cell.seed += 10
    both = joined("joint", [("ours", ours), ("theirs", theirs)])
    assert [model.label for model in both.info.models] == ["a", "a (theirs)", "b"]
    theirs.info.sets[0].classes = ["cat", "dog"]
    with pytest.raises(UserError, match="'mnist' of theirs has other classes"):
        joined("joint", [("ours", ours), ("theirs", theirs)])
