# Raw files, and the tidy tables made from them.


rule download:
    """Fetch one source into data/raw. The receipt says what came, or why nothing could."""
    output:
        receipt="data/raw/{source}.json",
    log:
        "logs/download/{source}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=300,
        runtime=15,
    params:
        needs=settings(lambda wildcards: download_needs(wildcards.source)),
        settings=download_settings,
        files=files,
    shell:
        job("data.download")


rule prepare:
    """Make one source's tidy tables, from its raw files or else the bundled ones."""
    input:
        receipt="data/raw/{source}.json",
    output:
        tables=directory("data/prepared/{source}"),
    log:
        "logs/prepare/{source}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
        runtime=10,
    params:
        settings=settings(lambda wildcards: SOURCES[wildcards.source]),
        files=files,
    shell:
        job("data.prepare")
