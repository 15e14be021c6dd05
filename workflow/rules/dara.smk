# The DARA study: runs on each data set, then findings, tables and figures from their rows.


rule dara_runs:
    """Run every method, protocol and setting on one data set, with one seed."""
    input:
        unpack(related_tables),
        changed=if_changed("dara_runs", dara_run_settings),
    output:
        runs=f"{RESULTS}/runs/dara/{{data}}/seed-{{seed}}.parquet",
        search=f"{RESULTS}/runs/dara_search/{{data}}/seed-{{seed}}.parquet",
    log:
        f"{LOGS}/dara/{{data}}/seed-{{seed}}.log",
    wildcard_constraints:
        data=one_of(DATA["dara"]),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=60,
    params:
        settings=as_json(dara_run_settings),
        files=files,
    shell:
        job("tallyfold.study.dara.runs", recorded.files())


rule dara_map:
    """Place one data set's records in the plane, with their SSGA-DARA clusters."""
    input:
        unpack(related_tables),
        changed=if_changed("dara_map", dara_data_settings),
    output:
        runs=f"{RESULTS}/runs/dara_map/{{data}}.parquet",
    log:
        f"{LOGS}/dara/{{data}}/map.log",
    wildcard_constraints:
        data=one_of(DATA["dara"]),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        settings=as_json(dara_data_settings),
        files=files,
    shell:
        job("tallyfold.study.dara.diagnostics")


rule dara_findings:
    """Test the slides' claims on the runs, and describe the tables."""
    input:
        runs=gathered_runs("dara"),
        changed=if_changed("dara_findings", findings_settings("dara")),
    output:
        findings=FINDINGS.format(study="dara"),
    log:
        f"{LOGS}/dara/findings.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        settings=as_json(findings_settings("dara")),
        files=files,
    shell:
        job("tallyfold.study.dara.analysis.findings")


rule dara_tables:
    """Write each table as CSV, Markdown and LaTeX."""
    input:
        findings=rules.dara_findings.output.findings,
        changed=if_changed("dara_tables", drawn_from("dara")),
    output:
        tex=tables("dara", "tex"),
        others=tables("dara", "csv", "md", "tabular.tex"),
        listings=listings("dara"),
    log:
        f"{LOGS}/dara/tables.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
        runtime=5,
    params:
        settings=as_json(drawn_from("dara")),
        files=files,
    shell:
        job("tallyfold.study.report.tables")


rule dara_figures:
    """Draw each figure as PDF and PNG."""
    input:
        findings=rules.dara_findings.output.findings,
        runs=gathered_runs("dara"),
        search=gathered_runs("dara_search"),
        map=expand(
            rules.dara_map.output.runs,
            data=DATA["dara"] if "ssga" in (DARA["methods"] or ["ssga"]) else [],
        ),
        changed=if_changed("dara_figures", drawn_from("dara")),
    output:
        png=reported_figures("dara", "DARA"),
        pdf=figures("dara", "pdf"),
        captions=CAPTIONS.format(study="dara"),
    log:
        f"{LOGS}/dara/figures.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        settings=as_json(drawn_from("dara")),
        files=files,
    shell:
        job("tallyfold.study.dara.analysis.figures")
