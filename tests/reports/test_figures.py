import io

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix

from bench_core.report.figures import curves, matrices, sample_trace, tradeoffs, training
from bench_core.report.figures.contact_sheet import contact_sheet
from bench_core.report.tables.groups import SeedGroups
from bench_core.sdk import Costs
from bench_core.suite.schema import Suite
from tests.reports.synthetic import MARGINS, built_in, rendered, results


def drawn(draw, made):
    return {name: figure for name, _, figure in draw(SeedGroups(made))}


def mean(made, **where):
    own = [c for c in made.cells if all(getattr(c, key) == value for key, value in where.items())]
    return 100 * np.mean([cell.accuracy for cell in own])


def test_learning_curves_hold_the_means_a_band_and_the_papers_figures():
    made = results(built_in("table1", train="basic"), limit=1000)
    (plot,) = drawn(curves.draw, made)["learning-curves"].axes
    measured, paper = plot.lines[2:]
    sizes = [100, 500, 1000]
    assert list(measured.get_xdata()) == sizes
    expected = [mean(made, model="csnn", train_size=size) for size in sizes]
    assert measured.get_ydata() == pytest.approx(expected)
    assert list(paper.get_ydata()) == [75, 81, 87]
    assert len(plot.collections) == 2


def test_each_kind_of_corruption_has_a_panel_that_starts_from_the_clean_images():
    made = results(built_in("noise", models=["csnn"]))
    plots = drawn(curves.draw, made)["robustness"].axes
    assert [plot.get_xlabel() for plot in plots] == [
        f"Level of {name}" for name in ("noise", "jitter", "loss")
    ]
    for plot in plots:
        assert plot.lines[0].get_xydata()[0] == pytest.approx([0, mean(made, test_set="mnist")])


@pytest.mark.parametrize(
    ("neutral", "levels"), [(1.0, [0.5, 1, 2]), (None, [0.5, 2]), (2, [0.5, 2])]
)
def test_the_plain_set_lies_only_at_the_level_that_changes_nothing(neutral, levels):
    made = results(Suite(models=["a"], test=["basic", "stretch@0.5", "stretch@2"]))
    for one in made.info.sets[1:]:
        one.neutral_level = neutral
    (plot,) = drawn(curves.draw, made)["levels"].axes
    assert list(plot.lines[0].get_xdata()) == levels


def test_sweep_curves_and_distributions():
    made = results(MARGINS)
    for cell in made.cells:
        cell.arrays["diagnostics/alpha"] = np.array([1.0, 2.0, 30.0 + cell.seed])
    figures = drawn(curves.draw, made)
    assert list(figures) == ["error", "alpha"]
    for plot in figures["error"].axes:
        assert sorted(line.get_linestyle() for line in plot.lines) == ["-"] * 3 + ["--"] * 3
    for plot in figures["alpha"].axes:
        assert len(plot.patches) == 5
        assert plot.dataLim.y1 == 31


def test_an_undeclared_sweep_gets_a_figure():
    made = results(Suite(models=["a", "b"], set={"a.rate": [0.1, 0.001, 0.01]}))
    (plot,) = drawn(curves.draw, made)["sweep-a-rate"].axes
    assert list(plot.lines[0].get_xdata()) == [0.001, 0.01, 0.1]
    assert plot.get_xscale() == "log"


def test_an_infinite_swept_value_has_a_place_on_the_axis():
    made = results(Suite(models=["a"], set={"a.cap": [float("inf"), 1.0, 2.0]}))
    (plot,) = drawn(curves.draw, made)["sweep-a-cap"].axes
    assert list(plot.lines[0].get_xdata()) == [0, 1, 2]
    assert [label.get_text() for label in plot.get_xticklabels()] == ["1.0", "2.0", "inf"]


def test_heat_maps_have_training_sets_down_and_name_what_failed():
    made = results(Suite(models=["a"], train=["basic", "bg"], seeds=1))
    made.cells[0].status = "failed"
    plot = drawn(matrices.heat_maps, made)["heat-maps"].axes[0]
    assert plot.images[0].get_array()[1, 0] == mean(made, train_set="mnist+bg", test_set="mnist")
    assert plot.texts[0].get_text() == "failed"


def test_confusion_is_scikit_learns():
    made = results(Suite(models=["a"]), arrays=True)
    pooled = [np.hstack([c.arrays[key] for c in made.cells]) for key in ("labels", "predictions")]
    shown = drawn(matrices.confusions, made)["confusion"].axes[0].images[0].get_array()
    np.testing.assert_allclose(shown, 100 * confusion_matrix(*pooled, normalize="true"))


def test_a_model_without_operation_counts_is_named_and_not_drawn_at_zero():
    made = results(Suite(models=["a", "b", "c"], seeds=1))
    made.cells[2].costs = type(made.cells[2].costs)()
    _, caption, figure = next(tradeoffs.draw(SeedGroups(made)))
    assert len(figure.axes[0].containers) == 2
    assert caption.endswith("the cost is unknown or zero: c.")


@pytest.mark.parametrize("shape", [(6, 4, 4), (7,), None])
@pytest.mark.parametrize("image", [True, False])
def test_a_samples_trace(shape, image):
    made = results(Suite(models=["$a/b$"], seeds=1), arrays=True)
    made.info.models[0].chain = ["maps", "code", "cells"]
    made.cells[0].arrays |= {
        "sample/index": np.array(0),
        "sample/image": np.zeros((3, 8, 8)),
        "sample/spikes": np.array([[1.0, 2.0], [5, 0]]),
        "sample/times_ms": np.arange(4.0),
        "sample/volts": np.ones((10, 4)),
        "sample/threshold": np.array(1.0),
    } | ({"sample/features/maps": np.ones(shape)} if shape else {})
    if not image:
        del made.cells[0].arrays["sample/image"]
    plots = drawn(sample_trace.draw, made)["way-a-b"].axes
    assert len(plots) == 2 + image + bool(shape)
    assert plots[-2].collections[0].get_offsets().tolist() == [[1, 5], [2, 0]]
    assert len(plots[-1].lines) == 10 + 1


def test_accuracy_against_time_steps_and_energy():
    layout = {"figure": [{"name": "latency", "x": "steps"}], "models": {"a": {"name": "Ours"}}}
    made = results(Suite(models=["a", "b"], set={"a.steps": [8, 2, 4]}, report=layout))
    for cell, steps in zip(made.cells, np.repeat([8, 2, 4, 30], 3), strict=True):
        cell.costs = Costs(macs=0, acs=1e6 * steps, updates=0, steps=steps)
    figures = drawn(tradeoffs.draw, made)
    assert list(figures) == ["latency", "operations", "energy"]
    ours = figures["latency"].axes[0].lines[0]
    expected = [[steps, mean(made, model=f"a[a.steps={steps}]")] for steps in (2, 4, 8)]
    np.testing.assert_allclose(ours.get_xydata(), expected)
    assert [text.get_text() for text in figures["latency"].legends[0].texts] == ["Ours", "b"]
    (energy,) = figures["energy"].axes
    assert energy.xaxis.get_major_formatter()(energy.lines[0].get_xdata()[0]) == "7.2 µJ"


def test_training_curves_average_the_seeds_that_reached_an_epoch():
    made = results(Suite(models=["a", "b"], seeds=2))
    made.cells[0].arrays["log/loss"] = np.array([[1, 2, 3], [4.0, 2.0, 1.0]])
    made.cells[1].arrays["log/loss"] = np.array([[1, 2], [6.0, 3.0]])
    (plot,) = drawn(training.curves, made)["training-curves"].axes
    assert plot.get_ylabel() == "Loss"
    assert [line.get_xydata().tolist() for line in plot.lines] == [[[1, 5], [2, 2.5], [3, 1]]]


def test_a_search_shows_each_candidates_validation_accuracy():
    made = results(Suite(models=["a"], seeds=2))
    made.cells[0].search, made.cells[1].search = {"k=1": 0.5, "k=2": 0.8}, {"k=1": 0.7, "k=2": 0.9}
    (plot,) = drawn(training.searches, made)["search-a"].axes
    assert [label.get_text() for label in plot.get_yticklabels()] == ["k=1", "k=2"]
    assert plot.lines[-1].get_xdata() == pytest.approx([60, 85])


def test_figures_are_pdf_and_png_and_repeatable():
    made = results(Suite(models=["$^$"], sizes=[10, 20]))
    files = rendered(made, ["figures"])
    assert files["demo-figures/learning-curves.pdf"].startswith(b"%PDF")
    assert (
        "mnist" in Image.open(io.BytesIO(files["demo-figures/learning-curves.png"])).info["Title"]
    )
    assert rendered(made, ["figures"]) == files  # a new report draws them again


def test_a_run_with_no_finished_cell_has_no_figure():
    assert rendered(results(built_in("table1"), limit=0), ["figures"]) == {}


@pytest.mark.parametrize(("pixel", "colour"), [([1, 0, 0], (255, 0, 0)), ([0.5], (128, 128, 128))])
def test_the_contact_sheet_shows_pixels_unscaled(pixel, colour):
    images = np.ones((12, 1, 6, 9)) * np.reshape(pixel, (-1, 1, 1))
    sheet = np.array(Image.open(io.BytesIO(contact_sheet(images, ["$^$"] * 12, "$_$"))))
    assert (sheet[..., :3] == colour).all(axis=2).mean() > 0.2


def test_a_model_has_one_colour_in_every_figure():
    figure = {"name": "some", "x": "size", "only": {"model": ["b", "c"]}}
    made = results(Suite(models=["a", "b", "c"], sizes=[10, 20], report={"figure": [figure]}))
    some = drawn(curves.draw, made)["some"].axes[0].lines
    made.info.layout.figure.clear()
    every = drawn(curves.draw, made)["learning-curves"].axes[0].lines
    assert [line.get_color() for line in some] == [line.get_color() for line in every[1:]]


def test_each_data_set_has_its_own_search_and_confusion_matrix():
    made = results(Suite(models=["a"], train=["basic", "bg"], pairs="matched", seeds=1))
    made.info.sets[1].base = "kmnist"
    made.info.sets[1].short = made.info.sets[1].variant = "basic"
    for cell in made.cells:
        cell.search = {"k=1": 0.5}
        cell.arrays = {"labels": np.arange(10), "predictions": np.arange(10)}
    assert list(drawn(training.searches, made)) == ["search-a-mnist", "search-a-kmnist"]
    *plots, _ = drawn(matrices.confusions, made)["confusion"].axes
    assert [plot.get_title().split(", ")[-1] for plot in plots] == ["mnist", "kmnist"]


def test_thirteen_models_share_one_figure_of_energy():
    made = results(Suite(models=[f"model-{number}" for number in range(13)], seeds=1))
    figures = drawn(tradeoffs.draw, made)
    assert list(figures) == ["operations", "energy"]
    markers = [container.lines[0] for container in figures["energy"].axes[0].containers]
    assert len({(line.get_color(), line.get_marker()) for line in markers}) == 13


def test_a_training_curve_of_one_epoch_gives_way_to_that_of_a_smaller_size():
    made = results(Suite(models=["a"], sizes=[10, 20], seeds=1))
    made.cells[1].arrays["log/loss"] = np.array([[1], [4.0]])
    assert drawn(training.curves, made) == {}
    made.cells[0].arrays["log/loss"] = np.array([[1, 2], [6.0, 3.0]])
    ((_, caption, figure),) = training.curves(SeedGroups(made))
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 6], [2, 3]]
    assert "10 training images" in caption


@pytest.mark.parametrize(
    ("steps", "scale"), [([5, 7, 10, 15, 25, 100], "log"), ([5, 10, 20, 35, 50], "linear")]
)
def test_the_axis_is_logarithmic_if_its_labels_need_that(steps, scale):
    made = results(Suite(models=["a"], set={"a.steps": steps}))
    (plot,) = drawn(curves.draw, made)["sweep-a-steps"].axes
    assert plot.get_xscale() == scale
    assert [label.get_text() for label in plot.get_xticklabels()] == list(map(str, steps))


def test_a_sweep_of_several_parameters_gets_panels_in_place_of_too_many_lines():
    made = results(Suite(models=MARGINS.models, seeds=1, set=MARGINS.set))
    plots = drawn(curves.draw, made)["sweep-cell-branches"].axes
    assert [len(plot.lines) for plot in plots] == [5] * 4
    shown = sorted(y for plot in plots for line in plot.lines for y in line.get_ydata())
    assert shown == pytest.approx(sorted(100 * cell.accuracy for cell in made.cells))
