import tomllib
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn.metrics import balanced_accuracy_score

from bench_core.report.tables.comparison import ONE_SEED, SHARED_SEEDS
from bench_core.report.tables.energy import WITHOUT_UPDATES
from bench_core.report.tables.measures import MEASURES
from bench_core.report.tables.report import Report
from bench_core.report.tables.units import three_digits, with_prefix
from bench_core.sdk import Costs
from bench_core.store.results import Cell
from bench_core.suite.layout import Layout
from bench_core.suite.schema import Suite
from tests.reports.synthetic import (
    MARGINS,
    SUITES,
    built_in,
    entries,
    marked,
    notes,
    rendered,
    results,
    tables,
)


def two_models(accuracies, **suite):
    made = results(Suite(models=["a", "b"], seeds=len(accuracies) // 2, **suite))
    for cell, accuracy in zip(made.cells, accuracies, strict=True):
        cell.accuracy = accuracy
    return made


def some(*choices):
    return st.lists(st.sampled_from(choices), min_size=1, max_size=3, unique=True)


@settings(max_examples=60)
@given(
    models=some("a", "b", "c"),
    train=some("basic", "bg", "noise@0.1"),
    test=st.none() | some("basic", "bg", "noise@0.1", "noise@0.2"),
    matched=st.booleans(),
    sizes=some(10, 20),
    widths=some(1, 2),
    rules=some("x", "y"),
    placed=st.lists(
        st.sampled_from(["model", "train", "test", "size", "level", "a.width", "a.rule"]),
        unique=True,
    ),
    cut=st.integers(0, 7),
    broken=st.integers(0, 3),
)
def test_any_layout_gives_every_result_one_place(
    models, train, test, matched, sizes, widths, rules, placed, cut, broken
):
    layout = Layout(decimals=4, table=[{"rows": placed[:cut], "columns": placed[cut:]}])
    made = results(
        Suite(
            models=models,
            train=train,
            test=None if matched else test,
            pairs="matched" if matched else "all",
            sizes=sizes,
            seeds=1,
            set={"a.width": widths, "a.rule": rules},
            report=layout,
        )
    )
    for number, cell in enumerate(made.cells):
        cell.accuracy = number / 1000
        if broken and number % broken == 0:
            cell.status = "failed"
    expected = [f"{100 * c.accuracy:.4f}" if c.status == "ok" else "failed" for c in made.cells]
    shown = [entry.text for row in tables(made)["main"].rows for entry in row.entries if entry.text]
    assert sorted(shown) == sorted(expected)
    assert all(rendered(made, ["markdown", "latex", "json"])[f"demo.{x}"] for x in ("md", "tex"))


def test_mean_spread_bold_and_caption():
    made = tables(two_models([0.70, 0.72, 0.74, 0.90, 0.925, 0.935]))
    a, b = entries(made["main"]).values()
    assert (a.text, a.spread, a.bold, b.text, b.bold) == ("72.0", "2.0", False, "92.0", True)
    assert (a.significant, b.significant) == (False, True)
    for word in ("mnist", "3 seeds (0 to 2)", "1,000 test images"):
        assert word in made["main"].description
    assert made["main"].caption == "Test accuracy (%) on mnist."
    points, p = entries(made["differences"]).values()
    assert (points.text, points.significant, p.text) == ("+20.0", True, "<0.001")


@pytest.mark.parametrize(
    "accuracies", [[0.70, 0.80, 0.74, 0.78, 0.72, 0.77], [0.10, 0.278, 0.60, 0.384], [0.1, 0.9]]
)
def test_only_the_best_mean_is_bold_however_few_the_seeds(accuracies):
    table = tables(two_models(accuracies))["main"]
    assert [(e.bold, e.significant) for e in entries(table).values()] == [
        (False, False),
        (True, False),
    ]
    assert (ONE_SEED in notes(table)) == (len(accuracies) == 2)


@pytest.mark.parametrize(("survivor", "bold"), [(0.90, [False, True]), (0.95, [False, False])])
def test_a_model_that_fails_on_its_worst_seeds_wins_nothing(survivor, bold):
    made = two_models([survivor, 0, 0, 0.91, 0.80, 0.80])
    made.cells[1].status = made.cells[2].status = "failed"
    table = tables(made)["main"]
    assert [entry.bold for entry in entries(table).values()] == bold
    assert SHARED_SEEDS in notes(table)


def test_bold_is_among_the_rows_that_a_table_shows():
    only = {"model": ["a", "b"], "a.width": 2, "test": "bg"}
    layout = {"table": [{"name": "ablation", "only": only}]}
    suite = Suite(
        models=["a", "b", "c"], test=["basic", "bg"], set={"a.width": [1, 2]}, report=layout
    )
    found = tables(results(suite))
    assert {key[0]: e.bold for key, e in entries(found["ablation"]).items()} == {
        "a": False,
        "b": True,
    }
    assert "With width = 2." in found["ablation"].description
    assert len(entries(found["accuracy"])) == 4 * 2


def test_a_pretrained_model_claims_no_training_size_and_no_spread():
    made = results(Suite(models=["a", "b"]))
    made.info.models[1].pretrained = True
    made = replace(made, cells=[*made.cells[:3], replace(made.cells[3], train_size=0)])
    table = tables(made)["main"]
    entry = entries(table)["pretrained", "b"]
    assert (entry.spread, entry.marks, entry.bold) == ("", "", False)
    alone = tables(replace(made, cells=made.cells[3:]))["main"]
    assert alone.description == "Data: mnist, 1,000 test images. Nothing was trained."


def test_marks_on_models_and_on_overlap():
    made = results(Suite(models=["a", "b", "c"], report={"models": {"c": {"augmented": True}}}))
    a, b, _ = made.info.models
    a.chain, a.non_spiking = ["cnn", "tempotron"], ["cnn"]
    b.chain = b.non_spiking = ["logistic"]
    made.info.outdated = {"b": "b.py changed"}
    made.cells[0].overlap, made.cells[1].overlap = 12, 3
    table = tables(made)["main"]
    assert [marked(table, row.labels[0]) for row in table.rows] == [
        ["Has a non-spiking front end."],
        ["Out of date: b.py changed.", "Not a spiking network."],
        ["Trained on augmented data."],
    ]
    assert [marked(table, row.entries[0]) for row in table.rows[:2]] == [
        ["0 to 12 of the 1,000 test images also occur in the training subset."],
        [],
    ]


def test_tables_of_spike_data_speak_of_samples():
    made = results(Suite(models=["a", "b"], sizes=[10, 20]))
    made.info.sets[0].kind = "events"
    text = rendered(made, ["markdown"])["demo.md"].decode()
    assert "1,000 test samples" in text
    assert "image" not in text.lower()


def test_models_and_data_with_one_shown_name_stay_apart():
    layout = {"models": {"a": {"name": "b"}}, "data": {"mnist": "MNIST", "bg": "Clutter"}}
    table = tables(results(Suite(models=["a", "b"], test=["basic", "bg"], report=layout)))["main"]
    assert set(entries(table)) == set(product(["basic", "Clutter"], ["b (a)", "b"]))
    assert table.caption.endswith("on MNIST.")


@given(st.integers(0, 1000))
def test_balanced_accuracy_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    labels, predictions = rng.choice([0, 2, 3], (2, 200), p=[0.8, 0.1, 0.1])
    cell = Cell("a", "", "", 1, 0, "ok", arrays={"labels": labels, "predictions": predictions})
    expected = 100 * balanced_accuracy_score(labels, predictions)
    assert MEASURES["balanced_accuracy"].read(cell) == pytest.approx(expected)


@pytest.mark.parametrize("status", ["failed", "skipped", "stale", "pending"])
def test_unfinished_cells_are_shown_and_never_averaged(status):
    made = two_models([0.6, 0.8, 0.0, 0.5, 0.5, 0.5])
    for cell in made.cells[2:]:
        cell.status, cell.reason = status, "the cause"
    table = tables(made)["main"]
    a, b = entries(table).values()
    by_mark = dict(table.notes)
    assert (a.text, b.text) == ("70.0", status)
    assert by_mark[a.marks] == f"From 2 of 3 seeds. 1 {status}: the cause."
    assert by_mark[b.marks] == f"{status.capitalize()}: the cause."


def test_a_size_that_the_data_cannot_serve_takes_one_row():
    table = tables(results(built_in("table1"), limit=4000))["main"]
    assert len(table.rows) == 27 + 3
    assert entries(table)["5,000", "all", "all", "csnn", "measured"].text == "skipped"
    assert "has 4,000 training images" in notes(table)


def test_the_summary_of_the_papers_own_table():
    """With its figures as the measurements, CSNN wins 38 cells and has a cross mean of 31.7%."""
    suite = built_in("table1", seeds=1)
    figures = suite.report.published[0].figures
    assert len(figures) + sum(one.train_accuracy is not None for one in figures) == 144
    made = results(suite)
    short = {one.name: one.short for one in made.info.sets}
    paper = {(one.model, one.size, one.train, one.test): one.accuracy for one in figures}
    for c in made.cells:
        c.accuracy = paper[c.model, c.train_size, short[c.train_set], short[c.test_set]] / 100
    found = {key: entry.text for key, entry in entries(tables(made)["summary"]).items()}
    assert found["csnn", "Wins", "all"] == "38"
    assert found["csnn", "Published interval", "within"] == "54"
    assert found["csnn", "", "Distance"] == "0.0"
    for row in ("csnn", "csnn, paper"):
        assert found[row, "Mean accuracy (%)", "cross"] == "31.7"


@pytest.mark.parametrize(
    ("accuracy", "verdict", "arrow"),
    [(0.8, "below", "↓"), (0.82, "within", ""), (0.95, "above", "↑")],
)
def test_verdicts(accuracy, verdict, arrow):
    made = results(built_in("table1", sizes=1000))
    made = replace(made, cells=[replace(cell, accuracy=accuracy) for cell in made.cells])
    found, place = tables(made), ("1,000", "basic", "basic", "csnn")
    row = [entries(found["reproduction"])[*place, x].text for x in ("paper", "interval", "verdict")]
    papers = [f.accuracy for f in made.info.layout.published[0].figures if f.size == 1000]
    distance = np.mean(np.abs(np.array(papers) - 100 * accuracy))
    assert f"distance from the paper is {distance:.1f} percent" in found["reproduction"].description
    assert row == ["87.00", "81.6–91.0", verdict]
    assert entries(found["main"])[*place, "measured"].arrow == arrow
    assert "mnist+bg: The backgrounds of bg are generated here." in notes(found["reproduction"])


@pytest.mark.parametrize("name", SUITES)
def test_no_published_figure_appears_on_other_data(name):
    made = results(built_in(name), base="kmnist", stands_for="kmnist")
    for table in Report(made).tables:
        assert not any("paper" in text for key in entries(table) for text in key)
        assert not any(source.source in notes(table) for source in made.info.layout.published)


@pytest.mark.parametrize("name", ["table1", "table2", "dendritic-mnist"])
def test_every_published_figure_of_a_suite_finds_its_cell(name):
    suite = built_in(name)
    quoted = [group for group in Report(results(suite)).grid.groups if group.quoted]
    figures = [figure for source in suite.report.published for figure in source.figures]
    assert len(quoted) == sum(not figure.own_row for figure in figures) > 0


def test_an_added_model_is_a_column_and_a_changed_one_loses_its_published_figures():
    made = results(built_in("table1", models=["s1c1-snn", "csnn", "MyNet"], sizes=100))
    made.info.models[1].overridden = {"tempotron.epochs": 1}
    made.info.models[2].at_test = {"net.test": "poisson"}
    table = tables(made)["main"]
    assert [(top.text, below.text) for top, below in table.columns] == [
        ("s1c1-snn", "measured"),
        ("s1c1-snn", "paper"),
        ("csnn", "measured"),
        ("MyNet", "measured"),
    ]
    for text in ("tempotron.epochs = 1", "net.test = poisson", "values of csnn are left out"):
        assert text in notes(table)


def test_a_swept_parameter_can_be_what_competes():
    found = tables(results(MARGINS))
    assert (len(found["main"].rows), len(found["main"].columns)) == (15, 4)
    assert found["differences"].title.endswith("minus that of rule=step (percentage points)")
    assert len(entries(found["differences"])) == 15 * 2 * 2


def test_costs_are_derived_or_unknown_and_never_a_false_zero():
    made = two_models([0.5] * 4)
    for cell in made.cells:
        known = Costs(macs=1000, acs=6000, outputs=8, zero_outputs=2, spikes=0)
        cell.costs = known if cell.model == "a" else Costs(macs=5)
    activity = tables(made)["activity"]
    assert [[entry.text for entry in row.entries] for row in activity.rows] == [
        ["0", "25.0", "10.0 nJ"],
        ["unknown"] * 3,
    ]
    assert marked(activity, activity.rows[0].entries[-1]) == [WITHOUT_UPDATES]
    for words in ("4.6 pJ", "45 nm", "Horowitz 2014", "time step, its work is counted once"):
        assert words in notes(activity)


def test_energy_counts_neuron_updates_and_layers_have_firing_rates():
    made = results(Suite(models=["a"], seeds=2))
    for cell, rate in zip(made.cells, (0.1, 0.2), strict=True):
        cell.costs = Costs(macs=1e6, acs=0, updates=1e6, steps=4, firing_rates={"lif1": rate})
        cell.gpu_bytes = 1_234_000_000
    found = tables(made)
    energy = entries(found["activity"])["a", "Energy"]
    assert (energy.text, energy.marks) == ("9.20 µJ", "")
    assert entries(found["activity"])["a", "Time steps"].text == "4"
    assert entries(found["time"])["a", "GPU memory"].text == "1.23 GB"
    assert entries(found["firing-rates"])["a", "lif1", "Firing rate (%)"].text == "15.00"


@pytest.mark.parametrize("count", [float("nan"), float("inf")])
def test_a_cost_that_is_no_finite_number_is_unknown(count):
    made = results(Suite(models=["a"]))
    made.cells[0].costs = Costs(spikes=count, macs=count, acs=0, outputs=8, zero_outputs=2)
    (row,) = tables(made)["activity"].rows
    assert [entry.text for entry in row.entries] == ["unknown", "25.0", "unknown"]


def test_a_long_reason_without_spaces_keeps_its_start():
    made = results(Suite(models=["a"], seeds=1))
    made.cells[0].status, made.cells[0].reason = "failed", "OSError: " + "/folder" * 99
    (note,) = tables(made)["main"].notes
    assert note.text.startswith("Failed: OSError: /folder/folder")
    assert len(note.text) < 320


def test_a_baseline_that_is_swept_is_its_first_setting():
    made = results(Suite(models=["a", "b"], set={"a.w": [1, 2]}, report={"baseline": "a"}))
    made.cells.sort(key=lambda cell: cell.model != "b")
    table = tables(made)["differences"]
    assert table.title.endswith("minus that of a (w=1) (percentage points)")
    assert "no results" not in notes(table)


def test_the_first_model_stays_the_baseline_unless_it_has_no_result_at_all():
    made = results(Suite(models=["a", "b", "c"], sizes=[10, 20], seeds=1, report={"baseline": "a"}))
    unnamed = replace(made, info=made.info.model_copy(update={"layout": Layout()}))
    made.cells[0].status = "failed"
    assert tables(unnamed)["differences"].title.endswith("minus that of a (percentage points)")
    made.cells[1].status = "failed"
    assert "The baseline a has no results." in notes(tables(made)["differences"])


def test_selected_values_are_reported():
    made = two_models([0.5] * 6)
    for cell, epochs in zip(made.cells, (5, 5, 9), strict=False):
        cell.chosen = f"epochs={epochs}"
    assert [e.text for e in entries(tables(made)["chosen"]).values()] == [
        "epochs=5 (2); epochs=9 (1)"
    ]


@given(st.floats(1e-6, 1e11))
def test_rounded_numbers_keep_three_digits(value):
    assert float(three_digits(value).replace(",", "")) == pytest.approx(value, rel=5.1e-3)
    text = with_prefix(value).replace("k", "e3").replace("M", "e6").replace("G", "e9")
    assert np.isclose(float(text), value, rtol=5.1e-3, atol=0)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"table": [{"rows": "sise"}]}, "Did you mean 'size'"),
        ({"table": [{"rows": "size", "columns": "size"}]}, "placed twice"),
        ({"figure": [{"name": "../up", "x": "size"}]}, "pattern"),
        ({"figure": [{"name": "a", "x": "size"}] * 2}, "Two figures"),
        ({"table": [{"name": "a"}] * 2}, "Two tables"),
        ({"table": [{"kind": "comparison", "rows": "size"}]}, "Remove rows"),
        ({"models": {"a": {"cite": "x}y"}}}, "pattern"),
        ({"tables": []}, "Extra inputs"),
    ],
)
def test_a_bad_layout_is_refused(layout, message):
    with pytest.raises(ValidationError, match=message):
        Layout.model_validate(layout)


def test_the_manuals_layout_works_and_it_lists_every_measure():
    page = (Path(__file__).parents[2] / "docs" / "reports.md").read_text("utf-8")
    suite = Suite.model_validate(tomllib.loads(page.split("```toml")[1].split("```")[0]))
    assert ("100", "bg", "basic", "csnn", "Epochs: 20") in entries(tables(results(suite))["main"])
    assert all(f"`{name}`" in page for name in MEASURES)


def test_a_note_stands_in_for_tables_of_costs_that_no_model_reports():
    made = results(Suite(models=["a", "b"]))
    for cell in made.cells:
        cell.costs = Costs(neurons=3) if cell.model == "a" else Costs()
    found = tables(made)
    assert entries(found["size"])["b", "Neurons"].text == "unknown"
    assert not {"operations", "activity"} & found.keys()
    assert "unknown for every model: operations and activity." in notes(found["time"])


def test_the_summary_counts_only_the_wins_that_were_possible():
    made = results(Suite(models=["a", "b", "late"], sizes=[100, 1000], seeds=1))
    for cell in made.cells:
        cell.accuracy = 0.9 if cell.model == "a" else 0.5
        cell.status = "pending" if cell.model == "late" else "ok"
    summary = tables(made)["summary"]
    assert [heading.text for heading in summary.flat_headings()][1:] == ["Wins, all"]
    assert [row.entries[1].text for row in summary.rows] == ["2", "0", "–"]


def test_swept_values_have_their_shown_name_in_every_table():
    report = {"labels": {"a.w": "width"}, "models": {"a": {"name": "Ours"}}}
    made = results(Suite(models=["a"], sizes=[100, 1000], set={"a.w": [1, 2]}, report=report))
    labels = [row.labels[0].text for row in tables(made)["summary"].rows]
    assert labels == ["Ours (width=1)", "Ours (width=2)"]


def test_a_note_says_that_published_figures_for_other_data_are_left_out():
    figure = {"model": "a", "size": 1000, "accuracy": 90}
    source = {"source": "Paper", "data": "kmnist", "figures": [figure]}
    made = results(Suite(models=["a"], report={"published": [source]}))
    assert "values for kmnist do not apply" in notes(tables(made)["main"])


def test_the_reproduction_of_one_model_puts_no_percent_sign_on_counts_and_words():
    made = results(built_in("table1", models=["csnn"]), limit=1000)
    headings = [heading.text for heading in tables(made)["reproduction"].flat_headings()]
    assert [text.rpartition(", ")[2] for text in headings[-3:]] == ["n", "interval", "verdict"]


@pytest.mark.parametrize(("shown", "printed"), [(["a"], True), (["a", "added"], False)])
def test_a_model_that_no_declared_table_shows_is_printed_anyway(shown, printed):
    made = results(Suite(models=["a", "added"], report={"table": [{"only": {"model": shown}}]}))
    names = [(table.name, table.main) for table in Report(made).tables]
    assert [pair for pair in names if "accuracy" in pair[0]] == [("accuracy", printed)]


def test_a_published_training_accuracy_keeps_its_decimals():
    figure = {"model": "a", "size": 1000, "accuracy": 78.5, "train_accuracy": 84.97}
    source = {"source": "Paper", "data": "mnist", "figures": [figure]}
    table = tables(results(Suite(models=["a"], report={"published": [source]})))["training"]
    assert entries(table)["a", "paper"].text == "84.97"


def test_matched_sets_are_headed_data_only_if_one_column_stands_for_both():
    made = results(built_in("table1", train=["basic"], test=["basic"]))
    assert tables(made)["main"].row_headers == ("Images", "Train", "Test")
    made = results(Suite(models=["a"], train=["basic", "bg"], pairs="matched"))
    assert tables(made)["main"].row_headers == ("Data",)
