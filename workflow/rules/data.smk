# Raw files, and the tidy tables made from them.


rule download:
    """Fetch one source into data/raw. The receipt says what came, or why nothing could."""
    output:
        receipt=RECEIPT,
    log:
        f"{LOGS}/download/{{source}}.log",
    wildcard_constraints:
        source=one_of(SOURCES),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=300,
        runtime=15,
    params:
        needs=as_json(lambda wildcards: download_needs(wildcards.source)),
        settings=download_settings,
        files=files,
    shell:
        job("tallyfold.study.data.download")


for kind, names in PREPARED_TABLES.items():

    rule:
        """Make one source's tidy tables, from its raw files or else from the bundled ones."""
        name:
            f"prepare_{kind}"
        input:
            receipt=RECEIPT,
        output:
            about="data/prepared/{source}/about.json",
            tables=[f"data/prepared/{{source}}/{name}.parquet" for name in names],
        log:
            f"{LOGS}/prepare/{{source}}.log",
        wildcard_constraints:
            source=one_of(name for name in SOURCES if SOURCES[name]["format"] == kind),
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=800,
            runtime=10,
        params:
            settings=as_json(lambda wildcards: SOURCES[wildcards.source]),
            files=files,
        shell:
            job("tallyfold.study.data.prepare")
