import csv
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

from bench_core.cli.report import present
from bench_core.errors import UserError
from bench_core.report import formats as render
from bench_core.report.formats.latex import text as tex
from bench_core.report.formats.terminal import show
from bench_core.report.tables.report import Report
from bench_core.report.tables.rows import read_cells
from bench_core.report.tables.text import one_line
from bench_core.sdk import Costs
from bench_core.store.results import Results, RunInfo
from bench_core.suite.schema import Suite
from tests.reports.synthetic import (
    AWKWARD,
    SUITES,
    built_in,
    entries,
    rendered,
    results,
    tables,
)

TEXT = render.TEXT_FORMATS
NAMES = st.text("ab1 _*`[]()<>|\\&#$~!{}^%=-+.'\"αé", min_size=1).map(str.strip).filter(bool)


class Page(HTMLParser):
    """The text of each element by tag, and every address that the page refers to."""

    def __init__(self, source):
        super().__init__()
        self.texts, self.addresses, self.open = {}, [], None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        self.open = self.texts.setdefault(tag, [])

    def handle_data(self, data):
        if self.open is not None:
            self.open.append(data)


def printed(made):
    out = io.StringIO()
    show(Report(made), Console(file=out, width=80))
    return out.getvalue()


@pytest.mark.parametrize("name", SUITES)
def test_reference_results_give_the_same_bytes(name):
    made = results(built_in(name), name, limit=20_000)
    files = rendered(made, TEXT)
    assert set(files) > {f"{name}.{suffix}" for suffix in ("md", "tex", "bib", "csv", "json")}
    info = RunInfo.model_validate_json(made.info.model_dump_json())
    stored = Results(info, read_cells(files[f"{name}.csv"].decode()))
    assert stored.cells == made.cells
    assert rendered(stored, TEXT) == files
    assert len(json.loads(files[f"{name}.json"])["cells"]) == len(made.cells)


@given(st.text(st.sampled_from("=+-@'\",;\t\n aé"), max_size=6))
def test_csv_keeps_any_text_and_starts_no_formula(text):
    made = results(Suite(models=[text], seeds=1), limit=0)
    made.cells[0].reason = f"{text}\r\n"
    written = rendered(made, ["csv"])["demo.csv"].decode()
    made.cells[0].reason = f"{one_line(text)}  "
    assert read_cells(written) == made.cells
    (row,) = csv.DictReader(io.StringIO(written, newline=""))
    assert not any(value.startswith(tuple("=+-@\t\r")) for value in row.values())
    assert (row["status"], row["accuracy"], row["neurons"]) == ("skipped", "", "")


@given(NAMES | st.sampled_from(AWKWARD))
def test_markdown_shows_names_as_typed(name):
    made = results(Suite(title=name, models=[name], report={"notes": [name]}))
    source = rendered(made, ["markdown"])["demo.md"].decode()
    page = Page(MarkdownIt().enable(["table", "strikethrough"]).render(source))
    for tag in ("h1", "td", "li"):
        assert name in page.texts[tag]


@given(st.text())
def test_latex_source_is_ascii_with_no_live_special_character(text):
    for source in (tex.escape(text), tex.escape_paragraph(text, 3)):
        assert source.isascii()
        bare = re.sub(r"\$(\\[A-Za-z]+|-)\$|\\[^A-Za-z]|\\[A-Za-z]+", "", source)
        assert not set(bare) & set("\\$&%#_^~<>|\n")
        assert bare.count("{") == bare.count("}")


def test_latex_of_known_characters():
    assert tex.escape("[a_1] <é> α--") == (
        r"{[}a\_1{]} \textless{}{\'{e}}\textgreater{} $\alpha$-{}-"
    )


def test_long_and_wide_tables_are_continued_and_lose_nothing():
    made = results(built_in("table1", models=[f"model-{n}" for n in range(10)], seeds=1))
    for number, cell in enumerate(made.cells):
        cell.accuracy = number / 1000
    made.info.layout = made.info.layout.model_copy(update={"table": []})
    source = rendered(made, ["latex"])["demo-tables/main.tex"].decode()
    narrow, wide = source.split("\n\\else\n")
    for text in (narrow, wide, printed(made).partition("Summary")[0]):
        found = re.findall(r"(?<=[ {])\d+\.\d(?=[\s}*])", text)
        assert sorted(map(float, found)) == [n / 10 for n in range(540)]
    assert "continued" in source


def test_the_bibliography_has_each_publication_once():
    files = rendered(results(Suite(models=["a", "b"])), ["latex"])
    assert files["demo.bib"].count(b"@inproceedings{key2020,") == 1
    assert rb"{{100\% \& more\_}}" in files["demo.bib"]
    assert rb"\nocite{key2020,horowitz2014energy}" in files["demo.tex"]
    assert b"pages = {10--14},\n  doi = {10.1109/ISSCC.2014.6757323}," in files["demo.bib"]


@pytest.mark.parametrize("name", SUITES)
@pytest.mark.parametrize("more", [0, 8])
def test_the_terminal_needs_80_columns(name, more):
    models = built_in(name).models + [f"模型-{number}" for number in range(more)]
    text = printed(results(built_in(name, models=models, seeds=2)))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(f"模型-{number}" in text for number in range(more))


@pytest.mark.parametrize("format_name", ["terminal", *TEXT])
def test_no_control_character_reaches_the_terminal(format_name, tmp_path, capsys):
    name = "[red]a\x1b[0m\x07\x9b:smile:"
    layout = {
        "table": [{"title": name}, {"kind": "comparison"}],
        "notes": [name],
        "labels": {"model": name, "energy": name, "rule": name},
        "models": {name: {"rule": name}},
    }
    made = results(Suite(title=name, models=[name, "b"], report=layout), name, base=name)
    made.cells[0].status, made.cells[0].reason = "failed", name
    present(made, tmp_path, [format_name])
    out, err = capsys.readouterr()
    assert (out + err).replace("\n", "").isprintable()
    assert format_name != "terminal" or one_line(name) in out


def test_markdown_headers_are_phrases():
    text = rendered(results(built_in("table1")), ["markdown"])["demo.md"].decode()
    assert "csnn in the paper" in text
    assert "Mean accuracy, matched (%)" in text
    text = rendered(results(built_in("dendritic-mnist")), ["markdown"])["demo.md"].decode()
    assert "Synapses in the paper" in text


def test_each_table_has_a_file_with_its_float_and_one_without():
    made = results(Suite(models=["a", "b"]))
    files = rendered(made, ["latex"])
    for name, table in tables(made).items():
        floating = files[f"demo-tables/{name}.tex"].decode()
        bare = files[f"demo-tables/bare/{name}.tex"].decode()
        assert (
            f"\\caption{{{tex.escape_paragraph(table.caption)}}}\\label{{tab:demo-{name}}}"
            in floating
        )
        assert floating.partition("\n")[2] in files["demo.tex"].decode()
        assert "\\caption" not in bare
        assert bare.index("\\bottomrule") < bare.index(tex.escape_paragraph(table.description))


def test_the_macro_has_each_number_as_its_table_shows_it():
    made = results(built_in("table1", sizes=[100, 500]))
    source = rendered(made, ["latex"])["demo-numbers.tex"].decode()
    defined = dict(re.findall(r"benchdefine\{demo\|(.*?)\}\{(.*)\}%", source))
    for (size, train, test, model, side), entry in entries(tables(made)["main"]).items():
        key = f"{model}|{size}|{train}|{test}|accuracy"
        if side == "paper":
            assert defined[f"{key}|paper"] == entry.text
        else:
            assert (defined[f"{key}|mean"], defined[f"{key}|sd"]) == (entry.text, entry.spread)
    assert defined["csnn|500|basic|basic|energy|mean"].endswith("J")
    assert "\\benchdefaults{demo|csnn|size}{500}" in source


def test_the_html_page_loads_nothing_and_shows_names_as_typed():
    made = results(Suite(title=AWKWARD[8], models=AWKWARD))
    page = Page(rendered(made, ["html"])["demo.html"].decode())
    assert set(AWKWARD) <= set(page.texts["th"])
    assert "script" not in page.texts
    assert {address[:5] if address[0] != "#" else "#" for address in page.addresses} == {
        "#",
        "data:",
    }
    assert "2.3.0" in page.texts["dd"]


@pytest.mark.parametrize("name", TEXT)
def test_a_text_format_shows_awkward_results_and_is_printed(name, tmp_path, capsysbinary):
    made = results(built_in("table1", models=AWKWARD, sizes=[100, 500], seeds=2), limit=100)
    made.cells[0].status, made.cells[0].reason = "failed", f"Unheardof {' '.join(AWKWARD)}"
    present(made, tmp_path, [name, name])
    text = capsysbinary.readouterr().out
    assert text in [path.read_bytes() for path in tmp_path.glob("demo.*")]
    assert all(word in text for word in (b"Unheardof", b"skipped", b"mnist"))


def test_the_manual_lists_every_format():
    page = (Path(__file__).parents[2] / "docs" / "reports.md").read_text("utf-8")
    assert all(f"| `{name}` |" in page for name in render.FORMATS)


def test_results_without_a_figure_say_so(tmp_path, capsys):
    present(results(Suite(models=["a"])), tmp_path, ["figures"])
    assert "no figure" in capsys.readouterr().err


def test_a_swept_tuple_reads_the_same_in_a_run_and_in_its_later_report():
    made = results(Suite(models=["a"], set={"a.hidden": [1, 2]}))
    for model, hidden in zip(made.info.models, [(8, 4), (8,)], strict=True):
        model.swept = {"a.hidden": hidden}
    stored = Results(RunInfo.model_validate_json(made.info.model_dump_json()), made.cells)
    assert rendered(made, TEXT) == rendered(stored, TEXT)
    assert "[8, 4]" in printed(made)


def test_json_stays_valid_with_numbers_that_are_not_finite():
    made = results(Suite(models=["a"], seeds=1, set={"a.cap": [1.0, float("inf")]}))
    made.cells[1].costs = Costs(spikes=float("nan"))
    document = json.loads(rendered(made, ["json"])["demo.json"], parse_constant=pytest.fail)
    assert [document["cells"][1][key] for key in ("a.cap", "spikes")] == ["Infinity", "NaN"]


def test_an_unknown_format_is_refused():
    with pytest.raises(UserError, match="Did you mean 'latex'"):
        rendered(results(Suite(models=["a"])), ["latx"])


def test_text_reports_import_nothing_heavy_and_do_not_depend_on_the_hash_seed():
    script = (
        "import sys; from bench_core.report.formats import terminal;"
        "from tests.reports.synthetic import *;"
        f"print(rendered(results(built_in('table1')), {TEXT}));"
        "heavy = {'torch', 'numba', 'sklearn', 'pandas', 'matplotlib', 'scipy.stats'};"
        "assert not heavy & set(sys.modules)"
    )
    command = [sys.executable, "-X", "utf8", "-c", script]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], encoding="utf-8")
    assert output.strip() == str(rendered(results(built_in("table1")), TEXT))
