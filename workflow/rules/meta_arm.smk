# The meta-ARM study: generated partitions, timed runs, findings, tables and figures.


rule generate:
    """Write the base point's partitions for one seed, a Parquet file per site."""
    input:
        changed=if_changed("generate", partition_settings),
    output:
        partitions=[
            f"{SYNTHETIC}/{{generator}}/seed-{{seed}}/site-{site}.parquet"
            for site in range(META_ARM["base"]["sources"])
        ],
    log:
        f"{LOGS}/generate/{{generator}}/seed-{{seed}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=10,
    params:
        settings=as_json(partition_settings),
        files=files,
    shell:
        job("tallyfold.study.meta_arm.synthetic")


rule meta_arm_generated:
    """Time every algorithm on one generator's grid, with one seed. It runs alone."""
    input:
        partitions=rules.generate.output.partitions,
        changed=if_changed("meta_arm_generated", generated_settings),
    output:
        runs=f"{RESULTS}/runs/meta_arm/{{generator}}/seed-{{seed}}.parquet",
    log:
        f"{LOGS}/meta_arm/{{generator}}/seed-{{seed}}.log",
    conda:
        ENVIRONMENT
    threads: every_core
    resources:
        mem_mb=META_ARM["mem_mb"],
        runtime=META_ARM["runtime"],
    params:
        settings=as_json(generated_settings),
        files=files,
    shell:
        job("tallyfold.study.meta_arm.generated")


rule meta_arm_real:
    """Time every algorithm on one set of real transactions, with one seed. It runs alone."""
    input:
        unpack(real_transactions),
        changed=if_changed("meta_arm_real", real_settings),
    output:
        runs=f"{RESULTS}/runs/meta_arm/real/{{data}}/seed-{{seed}}.parquet",
    log:
        f"{LOGS}/meta_arm/real/{{data}}/seed-{{seed}}.log",
    wildcard_constraints:
        data=one_of(REAL_DATA),
    conda:
        ENVIRONMENT
    threads: every_core
    resources:
        mem_mb=META_ARM["mem_mb"],
        runtime=META_ARM["runtime"],
    params:
        settings=as_json(real_settings),
        files=files,
    shell:
        job("tallyfold.study.meta_arm.real")


rule meta_arm_findings:
    """Test the thesis's claims on the runs, and describe the tables."""
    input:
        runs=gathered_runs("meta_arm"),
        changed=if_changed("meta_arm_findings", findings_settings("meta_arm")),
    output:
        findings=FINDINGS.format(study="meta_arm"),
    log:
        f"{LOGS}/meta_arm/findings.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=10,
    params:
        settings=as_json(findings_settings("meta_arm")),
        files=files,
    shell:
        job("tallyfold.study.meta_arm.findings")


rule meta_arm_tables:
    """Write each table as CSV, Markdown and LaTeX."""
    input:
        findings=rules.meta_arm_findings.output.findings,
        changed=if_changed("meta_arm_tables", drawn_from("meta_arm")),
    output:
        tex=tables("meta_arm", "tex"),
        others=tables("meta_arm", "csv", "md", "tabular.tex"),
    log:
        f"{LOGS}/meta_arm/tables.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
        runtime=5,
    params:
        settings=as_json(drawn_from("meta_arm")),
        files=files,
    shell:
        job("tallyfold.study.report.tables")


rule meta_arm_figures:
    """Draw each figure as PDF and PNG."""
    input:
        findings=rules.meta_arm_findings.output.findings,
        runs=gathered_runs("meta_arm"),
        changed=if_changed("meta_arm_figures", drawn_from("meta_arm")),
    output:
        png=reported_figures("meta_arm", "Meta ARM"),
        pdf=figures("meta_arm", "pdf"),
        captions=CAPTIONS.format(study="meta_arm"),
    log:
        f"{LOGS}/meta_arm/figures.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=10,
    params:
        settings=as_json(drawn_from("meta_arm")),
        files=files,
    shell:
        job("tallyfold.study.meta_arm.figures")
