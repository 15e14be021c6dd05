"""The stage that writes each table as CSV, Markdown and booktabs LaTeX."""

import re
from pathlib import Path
from textwrap import wrap

from tallyfold.common.writing import write_table, write_text
from tallyfold.study.job import Job, log, run
from tallyfold.study.report.findings import Cell, Findings, Table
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
        "“": "``",
        "”": "''",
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
        "‡": r"\ddag{}",
        "§": r"\S{}",
        "¶": r"\P{}",
        "√": r"$\surd$",
    }
)
_WRAP_AT = 28  # Characters in a cell beyond which its column becomes a paragraph.


def main(job: Job) -> None:
    findings = Findings.load(job.input("findings"))
    tables = {table.name: table for table in findings.tables}
    for path in job.outputs["tex"]:
        save(tables[path.stem], path, job.digest)
    for path in job.outputs.get("listings", ()):
        write_table(tidy(findings.listings[path.stem]), path)


def save(table: Table, tex: Path, digest: str) -> None:
    """Write the four files, whose names differ only in their suffix."""
    rows = table.rows if table.records is None else table.records
    headers = dict.fromkeys(field for column in table.columns for field in column.fields)
    write_table(tidy(rows) if rows else tidy([headers])[:0], tex.with_suffix(".csv"))
    write_text(tex.with_suffix(".md"), to_markdown(table))
    write_text(tex.with_suffix(".tabular.tex"), to_tabular(table))
    write_text(tex, f"% Settings digest {digest}\n{to_float(table)}")
    log.info("Wrote %s, of %d rows", tex.with_suffix(""), len(table.rows))


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", " ".join(text.split()))


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-\0", " ".join(text.split())).translate(_LATEX).replace("\0", "{}")


def to_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cells + [""] * (len(table.columns) - len(cells))) + " |"

    def cell(text: str, best: bool) -> str:
        return f"**{markdown_text(text)}**" if best else markdown_text(text)

    grid = [
        line([markdown_text(column.header) for column in table.columns]),
        line([":--" if column.left else "--:" for column in table.columns]),
    ]
    for heading, rows in table.groups:
        grid += [line([f"*{markdown_text(heading)}*"])] if heading else []
        grid += [line([cell(*each) for each in row]) for row in rows]
    caption = f"**{markdown_text(table.title)}.** {markdown_text(table.full_caption)}"
    return "\n\n".join([caption, "\n".join(grid), *map(markdown_text, table.notes)]) + "\n"


def to_tabular(table: Table) -> str:
    """The bare tabular, for a manuscript that has its own float and caption."""
    cells, kinds, headers = table.cells, [], []
    for index, column in enumerate(table.columns):
        width = max((len(row[index]) for row in cells), default=0)
        side = "l" if column.left else "r"
        kinds.append("p{8em}" if width > _WRAP_AT else side)
        # A header is stacked until it is about as narrow as its column.
        lines = wrap(column.header, max(width - 2, 4), break_long_words=False)
        stacked = r"\\".join(map(latex_text, lines))
        headers.append(
            rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"
            if lines[1:]
            else stacked
        )
    # The gaps are set here and not by \tabcolsep, so that the file is just a tabular.
    gap = rf"@{{\hspace{{{min(0.9, 2.8 / max(len(kinds) - 1, 1)):.2f}em}}}}"
    lines = [
        r"% Needs \usepackage{booktabs}",
        rf"\begin{{tabular}}{{@{{}}{gap.join(kinds)}@{{}}}}",
        r"\toprule",
        " & ".join(headers) + r" \\",
        r"\midrule",
    ]
    for number, (heading, rows) in enumerate(table.groups):
        lines += [r"\addlinespace"] if number else []
        if heading:
            lines.append(
                rf"\multicolumn{{{len(kinds)}}}{{@{{}}l@{{}}}}{{\itshape {latex_text(heading)}}} \\"
            )
        lines += [_latex_row(row) + r" \\" for row in rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"]) + "\n"


def _latex_row(row: list[Cell]) -> str:
    first, *rest = map(_latex_cell, row)
    # Words such as "not run" stand once, since in every cell they would widen the table.
    if rest[1:] and len(set(rest)) == 1 and rest[0][:1].isalpha():
        rest = [rf"\multicolumn{{{len(rest)}}}{{c}}{{{rest[0]}}}"]
    return " & ".join([first, *rest])


def _latex_cell(cell: Cell) -> str:
    text = latex_text(re.sub(r"(^|(?<=\d/))-(?=\d)", "−", cell.text))
    return rf"{{\fontseries{{b}}\selectfont {text}}}" if cell.best else text


def to_float(table: Table) -> str:
    tabular = to_tabular(table).partition("\n")[2].rstrip()
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{latex_text(f'{table.title}. {table.full_caption}')}}}",
        r"\label{tab:" + re.sub("[^a-zA-Z0-9]+", "-", table.name) + r"}\smallskip",
        # It is shrunk only if it would not fit, as with many data sets or long names.
        rf"\sbox0{{{tabular}}}%",
        r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
        r"\ifdim\dimexpr\ht0+\dp0>.88\textheight\sbox0{\resizebox*{!}{.88\textheight}{\usebox0}}\fi",
        r"\usebox0",
        *(rf"\par\smallskip\raggedright\footnotesize {latex_text(note)}" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    run(main)
