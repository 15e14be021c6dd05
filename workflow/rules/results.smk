# From a study's findings to tables, the report and the published files.


include: "results_inputs.smk"


rule render_tables:
    """Write each table of a study as CSV, Markdown and LaTeX."""
    input:
        findings=FINDINGS,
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
