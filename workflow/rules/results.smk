# From a study's findings to tables, the report and the published files.

FINDINGS = "results/findings/{study}.json"
TABLES = "results/tables/{study}"
FIGURES = "results/figures/{study}"


def per_study(pattern):
    return expand(pattern, study=config["studies"])


def templates(wildcards):
    return sorted(map(str, (PACKAGE / "study/report/templates").iterdir()))


def data_used():
    """The prepared folders and the user's own files that the chosen studies read."""
    paths = meta_arm_datasets() if "meta_arm" in config["studies"] else []
    for name in DARA_DATA if "dara" in config["studies"] else []:
        tables = dara_tables(SimpleNamespace(data=name))
        paths += [tables] if isinstance(tables, str) else tables
    public = [prepared(source) for source in SOURCES if prepared(source) in paths]
    return {"data": public, "own_files": sorted(set(paths) - set(public))}


def closing_message(findings, page):
    lines = [f"The report is {page}."] if Path(page).exists() else []
    for path in filter(Path.exists, map(Path, findings)):
        lines += [f"Not run: {what}. {why}" for what, why in Findings.load(path).not_run.items()]
    return "\n".join(lines)


def errors_logged(since):
    """What the jobs of this run refused, which Snakemake's own account pushes out of sight."""
    logs = [path for path in Path("logs").rglob("*.log") if path.stat().st_mtime >= since]
    found = (re.search("(?ms)^Error: .*", path.read_text(errors="replace")) for path in logs)
    return "".join(error[0] for error in found if error)


rule render_tables:
    """Write each table of a study as CSV, Markdown and LaTeX."""
    input:
        findings=FINDINGS,
        code=code("tables"),
    output:
        tables=directory(TABLES),
    log:
        "logs/tables/{study}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
        runtime=5,
    params:
        settings=settings({}),
        files=files,
    shell:
        job("tables")


rule write_report:
    """Write the report, and the README that says what each file under results/ is."""
    input:
        unpack(lambda wildcards: data_used()),
        findings=per_study(FINDINGS),
        figures=per_study(FIGURES),
        code=code("report.page"),
        templates=templates,
    output:
        report=report("results/report.html", caption="../report/report.rst", category="Report"),
        readme="results/README.md",
    log:
        "logs/report.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
        runtime=5,
    params:
        # Where the files came from changes no result, and a path may be private.
        settings=settings({k: v for k, v in config.items() if k not in ("mirror", "offline")}),
        files=files,
    shell:
        job("report.page")


rule publish:
    """Copy the verdicts and the headline tables and figures to the committed results/published."""
    input:
        findings=per_study(FINDINGS),
        tables=per_study(TABLES),
        figures=per_study(FIGURES),
        code=code("report.publish"),
        templates=templates,
    output:
        published=directory("results/published"),
    log:
        "logs/publish.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
        runtime=5,
    params:
        settings=settings({}),
        files=files,
    shell:
        job("report.publish")
