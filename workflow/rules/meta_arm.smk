# The meta-ARM study: generated partitions, timed runs, findings and figures.


include: "meta_arm_inputs.smk"


rule generate:
    """Write the base point's partitions: a Parquet file per seed and site."""
    output:
        partitions=directory("data/synthetic/{generator}"),
    log:
        "logs/generate/{generator}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=10,
    params:
        settings=meta_arm_settings("base", "seeds"),
        files=files,
    shell:
        job("meta_arm.synthetic")


rule meta_arm_generated:
    """Time every algorithm on one generator's grid. It takes every core, so it runs alone."""
    input:
        partitions="data/synthetic/{generator}",
    output:
        runs=runs("meta_arm/{generator}"),
    log:
        "logs/meta_arm/{generator}.log",
    wildcard_constraints:
        generator="quest|independent",
    conda:
        ENVIRONMENT
    threads: workflow.cores
    resources:
        mem_mb=META_ARM["mem_mb"],
        runtime=META_ARM["runtime"],
    params:
        settings=meta_arm_settings("base", "sweeps", *BENCH),
        files=files,
    shell:
        job("meta_arm.generated")


rule meta_arm_real:
    """Time every algorithm on the configured real data sets, also alone."""
    input:
        data=lambda wildcards: meta_arm_datasets(),
    output:
        runs=runs("meta_arm/real"),
    log:
        "logs/meta_arm/real.log",
    conda:
        ENVIRONMENT
    threads: workflow.cores
    resources:
        mem_mb=META_ARM["mem_mb"],
        runtime=META_ARM["runtime"],
    params:
        settings=meta_arm_settings("datasets", *BENCH),
        files=files,
    shell:
        job("meta_arm.real")


rule meta_arm_findings:
    """Test the thesis's claims on the runs, and describe the tables."""
    input:
        runs=meta_arm_runs(),
    output:
        findings="results/findings/meta_arm.json",
    log:
        "logs/meta_arm/findings.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=600,
        runtime=5,
    params:
        settings=settings(META_ARM | {"alpha": config["alpha"]}),
        files=files,
    shell:
        job("meta_arm.findings")


rule meta_arm_figures:
    """Draw an overview, and a figure per sweep."""
    input:
        runs=meta_arm_runs(),
    output:
        figures=report(
            directory("results/figures/meta_arm"),
            patterns=["{name}.png"],
            caption="../report/figure.rst",
            category="Meta ARM",
            labels={"figure": "{name}"},
        ),
    log:
        "logs/meta_arm/figures.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=5,
    params:
        settings=settings(META_ARM | {"alpha": config["alpha"]}),
        files=files,
    shell:
        job("meta_arm.figures")
