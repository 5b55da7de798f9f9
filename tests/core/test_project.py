"""The repository's own promises: its layers, its docs and its stored formats."""

import ast
import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bench_core
from bench_core.registry.catalog import DESCRIPTORS
from tools import reference_pages, reference_results

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).parent / "stored"
# Cells that need no download, and whose models round alike on every processor.
RECOMPUTED = [("timing", "tempotron", 4000), ("dendritic-alpha", "nl-cell", 500)]
LAYERS = [
    *("errors", "folders", "files", "cache", "hooks", "sdk", "identity", "registry", "data"),
    *("model", "suite", "store"),
    *("plan", "execute", "report", "display", "session", "summary", "api", "contract"),
    *("scaffold", "cli"),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_the_core_imports_one_way_and_no_plugin():
    for path in (ROOT / "bench_core").rglob("*.py"):
        layer = path.relative_to(ROOT / "bench_core").parts[0].removesuffix(".py")
        for top, *rest in imports(path):
            assert top not in {"bench_plugins", "torch", "brian2", "numba", "sklearn"}, path
            if top == "bench_core" and layer != "__init__":
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), (path, rest)


def test_the_built_ins_use_only_what_any_plugin_may():
    for path in (ROOT / "plugins").rglob("*.py"):
        used = {rest[0] for top, *rest in imports(path) if top == "bench_core"}
        assert used <= {"sdk", "hooks", "FittedModel"}, path


def test_generated_pages_are_current():
    for path, text in reference_pages.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run: nox -s docs"


def test_reference_reports_follow_from_the_reference_results():
    reports = reference_results.text_reports()
    assert reference_results.REPORTS / "table1.tex" in reports
    for path, content in reports.items():
        assert path.read_bytes() == content, "run: nox -s docs"


def test_reference_results_are_shown_and_never_overwritten(project):
    assert "csnn" in project.bench("report", "--suite", "table1", "--reference")[0]
    _, err = project.run(
        "--model", "means.py:Means", "--reports", reference_results.REPORTS, status=2
    )
    assert "reference results" in err


@pytest.mark.parametrize(("suite", "model", "size"), RECOMPUTED)
def test_the_code_still_gives_the_reference_results(project, shared_cache, suite, model, size):
    frame = bench_core.run(suite, models=model, sizes=size, seeds=1, progress=False)
    place = ["model", "train_set", "test_set", "train_size", "seed"]
    both = frame.merge(bench_core.load(suite, reference=True), on=place, suffixes=("", "_then"))
    assert len(both) == len(frame) > 0
    assert both.accuracy.tolist() == both.accuracy_then.tolist()


def test_links_in_the_docs_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page, link)


def test_results_of_format_1_open_whole(project):
    """format-1.csv is what version 0.2.0 made of the same folder."""
    shutil.copytree(STORED / "format-1", "results")
    before = {path: path.read_bytes() for path in Path("results").rglob("*.*")}
    project.bench("report", "--format", "all")
    with (STORED / "format-1.csv").open(encoding="utf-8-sig") as file:
        for then, now in zip(csv.DictReader(file), project.rows(), strict=True):
            assert then.items() <= now.items()
    figures = {path.stem for path in Path("reports/adhoc-figures").iterdir()}
    assert figures == {"confusion", "way-s1c1-snn"}
    assert "69.3" in Path("reports/adhoc.md").read_text(encoding="utf-8")
    assert bench_core.load_predictions().correct.mean() == 0.693
    assert "Broken, failed" in project.bench("status")[0]
    project.run("--model", "means.py:Means")
    assert all(path.read_bytes() == content for path, content in before.items())


def test_results_of_format_2_open_whole(project):
    """format-2.csv is what version 0.3.0 made of the same folder."""
    shutil.copytree(STORED / "format-2", "results")
    project.bench("report", "--format", "all")
    with (STORED / "format-2.csv").open(encoding="utf-8-sig") as file:
        then = list(csv.DictReader(file))
    for old, new in zip(then, project.rows(), strict=True):
        assert old.items() <= new.items()
    figures = {path.stem for path in Path("reports/adhoc-figures").iterdir()}
    assert figures == {"confusion", "training-curves", "way-s1c1-snn"}
    assert bench_core.load_predictions().correct.mean() == float(then[0]["accuracy"])


def follow(project, page):
    """Saves each titled block of a page as that file, and runs each block of shell commands."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, name, block in re.findall(r'```(\w*)(?: title="(.+?)")?\n(.*?)```', text, re.S):
        if name:
            project.write(name, block)
        elif language == "sh":
            subprocess.run(["sh", "-ec", block], env=os.environ | {"PATH": path}, check=True)


def test_the_tutorial_works_as_written(project, shared_cache):
    follow(project, "tutorial.md")
    for report in ("table1.md", "table1.tex"):
        assert "Net" in Path("reports", report).read_text(encoding="utf-8")
    assert [float(row["accuracy"]) > 0.4 for row in project.rows("codes")] == [True, True]


def test_the_example_of_each_hook_works_as_written(project):
    page = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert all(f"def bench_{kind}s():" in page for kind in DESCRIPTORS)
    follow(project, "plugins.md")
    assert "Recall of the worst class" in Path("reports/dimming.md").read_text(encoding="utf-8")
    (row,) = project.rows()
    assert (row["model"], float(row["accuracy"]), float(row["parameters"])) == ("means", 1, 4 * 64)
