import csv
import json
import re
import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from study_support import figure_files

from tallyfold.study.job import Job
from tallyfold.study.report import figures, page, publish, tables
from tallyfold.study.report.findings import (
    Choice,
    Claim,
    Column,
    Findings,
    Provenance,
    Table,
    Verdict,
)

AWKWARD = [
    "<script>alert(1)</script>",
    "$a_b$ 5% & #1 {x} ~ ^ \\input",
    "=1+1",
    "[a](b) *c* `d` | e",
    '"it\'s" --cores',
    "{{ 7 * 7 }}",
]
TABLE = Table(
    "awkward",
    AWKWARD[0],
    AWKWARD[1],
    [Column(AWKWARD[3], "{name}", left=True), Column("Mean", "{mean:.1f} ± {sd:.1f} ●")],
    [{"name": name, "mean": -1.26, "sd": 2} for name in AWKWARD]
    + [{"name": "late", "status": "not run"}, {"name": "none", "mean": float("nan"), "sd": 1}],
    notes=[AWKWARD[1]],
)
CELLS = [[name, "-1.3 ± 2.0 ●"] for name in AWKWARD] + [["late", "not run"], ["none", "–"]]


def cells_of(soup):
    return [[cell.text for cell in row.find_all("td")] for row in soup.select("tbody tr")]


def plates():
    figure = figures.new_figure(figures.COLUMN, 2)
    axes = figure.subplots()
    axes.plot([1, 2], [1, 3000], **figures.style("a new method"))
    axes.set(title="$ \\nosuch{ $", yscale="log")  # As mathtext, this would not draw.
    figures.plain_log_ticks(axes.yaxis)
    yield figures.CaptionedFigure("lines", AWKWARD[0], AWKWARD[0], figure)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    claims = [
        Claim(AWKWARD[0], AWKWARD[3], verdict, AWKWARD[5], AWKWARD, ["awkward", "lines"])
        for verdict in Verdict
    ]
    ours = [Claim("Ours is fast.", "", Verdict.NOT_REPRODUCED, "", [], [])]
    choices, not_run = [Choice(*AWKWARD[:3])], {AWKWARD[0]: "Go online."}
    origins = {AWKWARD[0]: {"origin": "own", "sha256": {AWKWARD[0]: "00"}}}
    provenance = Provenance({"name": AWKWARD[0]}, "", {"Machine": AWKWARD[:2]}, origins)
    empty = Table("empty", "No rows", "", TABLE.columns, [])
    Findings(
        "A study", AWKWARD[0], "0", claims, [TABLE, empty], choices, provenance,
        ["awkward", "lines"], ours, not_run, AWKWARD[0], AWKWARD, AWKWARD,
    ).save(folder / "a.json")  # fmt: skip
    inputs = {"findings": [folder / "a.json"], "captions": [folder / "figures.json"]}
    figures.save_figures(Job({}, figure_files(folder, ["lines", "undrawn"]), {}), plates())
    tables.main(Job(inputs, {"tex": [folder / "awkward.tex", folder / "empty.tex"]}, {}))
    page.main(
        Job(inputs, {"report": [folder / "report.html"], "readme": [folder / "README.md"]}, {})
    )
    copies = {
        "readme": [folder / "published/README.md"],
        "copies": [folder / "published/a/lines.png"],
    }
    publish.main(Job(inputs | {"originals": [folder / "lines.png"]}, copies, {}))
    return folder


def test_csv_keeps_numbers_and_defuses_formulas(results):
    rows = list(csv.DictReader((results / "awkward.csv").read_text().splitlines()))
    assert [row["name"] for row in rows[:6]] == [name.replace("=", "'=") for name in AWKWARD]
    assert (rows[0]["mean"], rows[6]["status"]) == ("-1.26", "not run")


@pytest.mark.parametrize("name", ["awkward.md", "published/README.md"])
def test_markdown_renders_to_the_same_text(results, name):
    html = MarkdownIt().enable("table").render((results / name).read_text())
    soup = BeautifulSoup(html, "html.parser")
    assert cells_of(soup)[-len(CELLS) :] == CELLS
    assert not soup.select("script, a, em")


def test_latex_escapes_every_special_character(results):
    text = (results / "awkward.tex").read_text()
    assert (
        r"\$a\_b\$ 5\% \& \#1 \{x\} \textasciitilde{} \textasciicircum{} \textbackslash{}" in text
    )
    assert "\n{[}a{]}" in text and "-{}-cores" in text and r"\toprule" in text
    assert text.isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX Live")
def test_latex_compiles(results):
    (results / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{awkward}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(command, cwd=results, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("best", "bold"),
    [
        ("highest in row", ["2.0", "4.0"]),
        ("lowest in column", ["1.0", "2.0"]),
        ("highest in column", ["4.0", "3.0"]),
    ],
)
def test_the_best_is_bold_within_its_group_and_a_tie_is_not(best, bold):
    values = [("A", 1, 2), ("A", 4, 3), ("B", 5.01, 5.02)]
    rows = [dict(zip("gxy", row, strict=True)) for row in values]
    columns = [Column(name, f"{{{name}:.1f}}", ranked=True) for name in "xy"]
    table = Table("t", "", "", columns, rows, group="Group {g}", best=best)
    assert re.findall(r"\*\*([\d.]{3})\*\*", tables.to_markdown(table)) == bold
    tabular = tables.to_tabular(table)
    assert re.findall(r"selectfont ([\d.]+)", tabular) == bold
    assert tabular.count("Group") == 2 and r"\caption" not in tabular


def test_the_report_is_self_contained_and_keeps_text_as_text(results):
    soup = BeautifulSoup((results / "report.html").read_text(), "html.parser")
    assert cells_of(soup) == CELLS
    assert ["alert" in script.text for script in soup.find_all("script")] == [False]
    assert [tag["src"][:15] for tag in soup.select("[src]")] == ["data:image/png;"]
    assert all(soup.find(id=link["href"][1:]) for link in soup.find_all("a"))
    verdicts = [tag.text for tag in soup.select(".claim .verdict")]
    assert verdicts == [*Verdict, "does not hold"]
    assert soup.select_one(".warning").text == f"Not run: {AWKWARD[0]}. Go online."
    assert AWKWARD[5] in soup.select_one(".finding").text


def test_a_table_or_figure_with_no_rows_is_a_file_but_not_in_the_report(results):
    assert (results / "empty.csv").read_text() == '"name","mean","sd"\n'
    assert (results / "undrawn.pdf").read_bytes().startswith(b"%PDF")
    soup = BeautifulSoup((results / "report.html").read_text(), "html.parser")
    assert (len(soup.find_all("table")), len(soup.find_all("img"))) == (1, 1)


def test_figures_come_as_pdf_and_png_at_column_width(results):
    assert (results / "lines.pdf").read_bytes().startswith(b"%PDF")
    assert (results / "published/a/lines.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((results / "figures.json").read_text())[0]["inches"] == 3.4
