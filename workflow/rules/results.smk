"""From a study's findings to tables, the report and the published files."""


rule render_tables:
    """Write each table of a study as CSV, Markdown and LaTeX."""
    input:
        findings="results/findings/{study}.json",
        code=code("tables"),
    output:
        tables=directory("results/tables/{study}"),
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
