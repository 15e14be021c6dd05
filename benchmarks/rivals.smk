# Recording Weka's relational learners, so that the study itself needs no Java.

RIVALS = ["relaggs", "citation-knn", "mi-wrapper"]


rule record_rival:
    """Run one rival on one data set's folds, with one seed."""
    input:
        unpack(related_tables),
    output:
        line=f"{RESULTS}/recorded/{{folds}}-folds/{{data}}/{{method}}/seed-{{seed}}.csv",
    log:
        f"{LOGS}/rivals/{{folds}}-folds/{{data}}/{{method}}/seed-{{seed}}.log",
    wildcard_constraints:
        data=one_of(DARA["data"]),
        method=one_of(RIVALS),
        folds="[0-9]+",
    conda:
        BENCHMARK_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        settings=as_json(
            lambda wildcards: {
                "name": wildcards.data,
                "description": None,
                "method": wildcards.method,
                "folds": int(wildcards.folds),
                "seed": int(wildcards.seed),
            }
        ),
        files=files,
        root=ROOT,
    shell:
        WITH_BENCHMARKS + job("benchmarks.rivals", BENCHMARK_CODE)


rule rivals:
    """Join the recordings into one file. To use it, copy it to data/recorded."""
    input:
        expand(
            rules.record_rival.output.line,
            folds=DARA["folds"],
            data=DARA["data"],
            method=RIVALS,
            seed=range(DARA["seeds"]),
        ),
    output:
        f"{RESULTS}/recorded/weka-{DARA['folds']}-folds.csv",
    log:
        f"{LOGS}/rivals/join.log",
    localrule: True
    conda:
        BENCHMARK_ENVIRONMENT
    shell:
        "awk 'NR == 1 || FNR > 1' {input:q} >{output:q} 2>{log:q} && wc -l {output:q} >>{log:q}"
