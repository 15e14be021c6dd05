# The DARA study: runs on each data set, then findings and figures from their rows.


include: "dara_inputs.smk"


rule dara_runs:
    """Run every method, protocol and setting on one data set."""
    input:
        data=dara_tables,
    output:
        runs=runs("dara/{data}"),
        search="results/runs/dara_search/{data}.parquet",
        map="results/runs/dara_map/{data}.parquet",
    log:
        "logs/dara_runs/{data}.log",
    wildcard_constraints:
        data="[a-z0-9-]+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=120,
    params:
        settings=settings(dara_run_settings),
        files=files,
    shell:
        job("dara.runs")


rule dara_findings:
    """Test the slides' claims, and describe the tables."""
    input:
        runs=dara_rows("dara"),
    output:
        findings="results/findings/dara.json",
    log:
        "logs/dara_findings.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=10,
    params:
        settings=settings(DARA | {"alpha": config["alpha"]}),
        files=files,
    shell:
        job("dara.findings")


rule dara_figures:
    """Draw the DARA study's figures."""
    input:
        runs=dara_rows("dara"),
        search=dara_rows("dara_search"),
        map=dara_rows("dara_map"),
    output:
        figures=report(
            directory("results/figures/dara"),
            patterns=["{name}.png"],
            caption="../report/figure.rst",
            category="DARA",
            labels={"figure": "{name}"},
        ),
    log:
        "logs/dara_figures.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=10,
    params:
        settings=settings({key: DARA[key] for key in ("seeds", "headline", "grid", "sensitivity")}),
        files=files,
    shell:
        job("dara.figures")
