# From the jobs' rows to one file per data set, and from the findings to the report.


for study in ("meta_arm", "dara", "dara_search"):

    rule:
        """Join the rows of all the jobs on one data set, as Parquet and as CSV."""
        name:
            f"gather_{study}"
        input:
            runs=lambda wildcards: list(experiment_jobs(wildcards.study, wildcards.data)),
            changed=if_changed(f"gather_{study}", gather_settings),
        output:
            runs=multiext(GATHERED_RUNS, ".parquet", ".csv"),
        log:
            f"{LOGS}/{{study}}/{{data}}/gather.log",
        wildcard_constraints:
            study=study,
            data=one_of(DATA[study.removesuffix("_search")]),
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=800,
            runtime=10,
        params:
            settings=as_json(gather_settings),
            files=files,
        shell:
            job("tallyfold.study.rows")


rule write_report:
    """Write the report, and the README that says what each file beside it is."""
    input:
        findings=expand(FINDINGS, study=config["studies"]),
        captions=expand(CAPTIONS, study=config["studies"]),
        pictures=[figures(study, "png") for study in config["studies"]],
        changed=if_changed("write_report", drawn_from(*config["studies"])),
    output:
        report=report(f"{RESULTS}/report.html", caption="../report/report.rst", category="Report"),
        readme=f"{RESULTS}/README.md",
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
        runtime=5,
    params:
        settings=as_json(drawn_from(*config["studies"])),
        files=files,
    shell:
        job("tallyfold.study.report.page", TEMPLATES)


rule publish:
    """Copy the verdicts and the headline tables and figures to the folder that is committed."""
    input:
        findings=expand(FINDINGS, study=config["studies"]),
        captions=expand(CAPTIONS, study=config["studies"]),
        originals=list(headline_files()),
    output:
        readme=f"{RESULTS}/published/README.md",
        copies=list(headline_files().values()),
    log:
        f"{LOGS}/publish.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
        runtime=5,
    params:
        settings=as_json(drawn_from(*config["studies"])),
        files=files,
    shell:
        job("tallyfold.study.report.publish", TEMPLATES)
