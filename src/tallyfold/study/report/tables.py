"""Renders each table of a study as CSV, Markdown and booktabs LaTeX. The report makes the HTML."""

import re
from pathlib import Path
from textwrap import wrap

from tallyfold.common.writing import write_table, write_text
from tallyfold.study.job import Job, log, run
from tallyfold.study.report.findings import Findings, Table
from tallyfold.study.rows import tidy

_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        # After a line's end, LaTeX would take these as options of \\.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "–": "--",
        "●": r"$\bullet$",
        "○": r"$\circ$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≈": r"$\approx$",
        "→": r"$\rightarrow$",
        "†": r"\dag{}",
        "√": r"$\surd$",
    }
)
_WRAP_AT = 36  # Characters in a cell beyond which its column becomes a paragraph.


def main(job: Job) -> None:
    tables = {table.name: table for table in Findings.load(job.input("findings")).tables}
    for path in job.outputs["csv"]:
        save(tables[path.stem], path)


def save(table: Table, csv: Path) -> None:
    """Write the three files, whose names differ only in their suffix."""
    headers = dict.fromkeys(field for column in table.columns for field in column.fields)
    write_table(tidy(table.rows) if table.rows else tidy([headers])[:0], csv)
    write_text(csv.with_suffix(".md"), to_markdown(table))
    write_text(csv.with_suffix(".tex"), to_latex(table))
    log.info("Wrote %s, of %d rows", csv.with_suffix(""), len(table.rows))


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", " ".join(text.split()))


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-\0", " ".join(text.split())).translate(_LATEX).replace("\0", "{}")


def to_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(map(markdown_text, cells)) + " |"

    grid = [
        line([column.header for column in table.columns]),
        line([":--" if column.left else "--:" for column in table.columns]),
        *map(line, table.cells),
    ]
    heading = f"**{markdown_text(table.title)}.** {markdown_text(table.caption)}"
    return "\n\n".join([heading, "\n".join(grid), *map(markdown_text, table.notes)]) + "\n"


def to_latex(table: Table) -> str:
    cells = table.cells
    kinds, headers = "", []
    for index, column in enumerate(table.columns):
        width = max((len(row[index]) for row in cells), default=0)
        side = "l" if column.left else "r"
        kinds += "p{16em}" if width > _WRAP_AT else side
        lines = wrap(column.header, max(width, 10), break_long_words=False, break_on_hyphens=False)
        stacked = r"\\".join(map(latex_text, lines))
        headers.append(rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}")
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{latex_text(f'{table.title}. {table.caption}')}}}",
        r"\label{tab:" + re.sub("[^a-zA-Z0-9]+", "-", table.name) + r"}\smallskip",
        # The table goes into a box, which is shrunk only if it would not fit the page.
        rf"\sbox0{{\begin{{tabular}}{{{kinds}}}",
        r"\toprule",
        " & ".join(headers) + r" \\",
        r"\midrule",
        *(" & ".join(map(latex_text, row)) + r" \\" for row in cells),
        r"\bottomrule",
        r"\end{tabular}}%",
        r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
        r"\ifdim\dimexpr\ht0+\dp0>.8\textheight\sbox0{\resizebox*{!}{.8\textheight}{\usebox0}}\fi",
        r"\usebox0",
        *(rf"\par\smallskip\raggedright\footnotesize {latex_text(note)}" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    run(main)
