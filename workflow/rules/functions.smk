# What each job reads, and the settings that it gets. A job's settings hold only what decides its
# output, since a change to them makes Snakemake run it again.

from functools import cache, partial
from types import SimpleNamespace

from tallyfold.relational.io.description import input_files
from tallyfold.study.dara import plan as dara_plan
from tallyfold.study.dara.analysis import outputs as dara_outputs
from tallyfold.study.dara.methods import recorded
from tallyfold.study.data.prepared import TABLES as PREPARED_TABLES
from tallyfold.study.meta_arm import outputs as meta_arm_outputs
from tallyfold.study.meta_arm import plan as meta_arm_plan
from tallyfold.study.report.findings import Findings
from tallyfold.study.shipped import PACKAGE

META_ARM, DARA = config["meta_arm"], config["dara"]
REAL_DATA = meta_arm_plan.datasets(META_ARM)
DATA = {
    "meta_arm": META_ARM["generators"] + ["real"] * bool(REAL_DATA),
    "dara": list(dara_plan.data_sets(DARA)),
}
OUTPUTS = {"meta_arm": meta_arm_outputs, "dara": dara_outputs}

SEED_RUNS = f"{RESULTS}/runs/{{study}}/{{data}}/seed-{{seed}}.parquet"
GATHERED_RUNS = f"{RESULTS}/runs/{{study}}/{{data}}"
FINDINGS = f"{RESULTS}/findings/{{study}}.json"
CAPTIONS = f"{RESULTS}/figures/{{study}}/figures.json"
TEMPLATES = sorted((PACKAGE / "study/report/templates").iterdir())

# Data


@cache
def download_needs(source):
    """What decides a download. Where the files come from does not, so that reruns nothing."""
    from tallyfold.study.data.download import why_unavailable

    wanted, raw = SOURCES[source]["files"], "data/raw"
    missing = why_unavailable(wanted, Path(raw), config["mirror"], config["offline"])
    fatal = bool(missing) and config["require_downloads"]
    return {"files": wanted, "raw": raw, "missing": missing, "fatal": fatal}


def download_settings(wildcards, output):
    """This takes `output` because Snakemake does not track a parameter that does."""
    where = {key: config[key] for key in ("mirror", "offline")}
    return json.dumps(download_needs(wildcards.source) | where)


def prepared(source):
    tables = PREPARED_TABLES[SOURCES[source]["format"]]
    folder = f"data/prepared/{source}"
    return {"about": f"{folder}/about.json", "tables": [f"{folder}/{t}.parquet" for t in tables]}


def own_inputs(paths):
    """A user's paths start from the working folder, also in a module."""
    return {"files": [str(Path(path).absolute() if module_prefix() else path) for path in paths]}


def checksums(paths):
    """Among a job's settings, so that results of other contents are not taken for current."""
    return {"sha256": [CHECKSUMS[Path(path)] for path in paths]}


# Experiments. Each function takes a job's wildcards.


def partition_settings(wildcards):
    return meta_arm_plan.partition_settings(META_ARM, wildcards.generator, int(wildcards.seed))


def generated_settings(wildcards):
    return meta_arm_plan.generated_settings(META_ARM, wildcards.generator, int(wildcards.seed))


def real_settings(wildcards):
    settings = meta_arm_plan.real_settings(META_ARM, wildcards.data, int(wildcards.seed))
    return settings | checksums(settings["dataset"].get("files", ()))


def real_transactions(wildcards):
    dataset = REAL_DATA[wildcards.data]
    return prepared(dataset["source"]) if "source" in dataset else own_inputs(dataset["files"])


def dara_files(wildcards):
    description = dara_plan.data_settings(DARA, wildcards.data)["description"]
    return input_files(description) if description else []


def dara_run_settings(wildcards):
    settings = dara_plan.run_settings(DARA, wildcards.data, int(wildcards.seed))
    return settings | checksums(dara_files(wildcards))


def dara_data_settings(wildcards):
    return dara_plan.data_settings(DARA, wildcards.data) | checksums(dara_files(wildcards))


def related_tables(wildcards):
    if wildcards.data in dara_plan.BUILT_IN:
        return prepared(dara_plan.BUILT_IN[wildcards.data].source)
    return own_inputs(dara_files(wildcards))


# Results. Each step is told the digests of the settings that must have made what it reads.


@cache
def experiment_jobs(study, data):
    """The file that each job on this data writes, and the job's settings."""
    if study != "meta_arm":
        settings, parts = dara_run_settings, [(data, data, DARA["seeds"])]
    elif data != "real":
        settings, parts = generated_settings, [(data, data, META_ARM["seeds"])]
    else:
        seeds = {name: each.get("seeds", META_ARM["seeds"]) for name, each in REAL_DATA.items()}
        settings, parts = real_settings, [(name, f"real/{name}", seeds[name]) for name in seeds]
    return {
        SEED_RUNS.format(study=study, data=folder, seed=seed): settings(
            SimpleNamespace(data=name, generator=name, seed=seed)
        )
        for name, folder, seeds in parts
        for seed in range(seeds)
    }


def gather_settings(wildcards):
    jobs = experiment_jobs(wildcards["study"], wildcards["data"])
    return {"runs": list(map(settings_digest, jobs.values()))}


def gathered_runs(study):
    data = DATA[study.removesuffix("_search")]
    return expand(f"{GATHERED_RUNS}.parquet", study=study, data=data)


def findings_settings(study):
    block = {key: value for key, value in config[study].items() if key not in ("mem_mb", "runtime")}
    runs = [
        settings_digest(gather_settings({"study": study, "data": data})) for data in DATA[study]
    ]
    return lambda wildcards: {"config": {"alpha": config["alpha"]} | block, "runs": runs}


def drawn_from(*studies):
    """The settings of a step that reads these studies' findings."""
    digests = {study: settings_digest(findings_settings(study)(None)) for study in studies}
    return lambda wildcards: {"findings": digests}


def tables(study, *suffixes):
    names = OUTPUTS[study].table_names(config[study])
    return expand(f"{RESULTS}/tables/{study}/{{name}}.{{suffix}}", name=names, suffix=suffixes)


def listings(study):
    return expand(f"{RESULTS}/tables/{study}/{{name}}.csv", name=OUTPUTS[study].LISTINGS)


def figures(study, *suffixes):
    names = OUTPUTS[study].figure_names(config[study])
    return expand(f"{RESULTS}/figures/{study}/{{name}}.{{suffix}}", name=names, suffix=suffixes)


def reported_figures(study, category):
    """The PNG files, marked for Snakemake's own --report."""
    marked = partial(report, caption="../report/figure.rst", category=category)
    return [marked(png, labels={"figure": Path(png).stem}) for png in figures(study, "png")]


def all_tables(*studies):
    suffixes = "csv", "md", "tex", "tabular.tex"
    return [path for study in studies for path in tables(study, *suffixes) + listings(study)]


def all_figures(*studies):
    return [path for study in studies for path in figures(study, "pdf", "png")]


def headline_files():
    """Each file that `publish` copies, and its copy."""
    return {
        path: f"{RESULTS}/published/{study}/{Path(path).name}"
        for study in config["studies"]
        for path in tables(study, "csv", "tex") + listings(study) + figures(study, "png")
        if Path(path).stem in OUTPUTS[study].HEADLINE + OUTPUTS[study].LISTINGS
    }


def closing_message(findings, page):
    """Only about files that this run wrote. An older report may no longer match the results."""
    written = [
        p for p in map(Path, [page, *findings]) if p.exists() and p.stat().st_mtime >= STARTED
    ]
    lines = [f"The report is {page}."] if Path(page) in written else []
    for path in map(Path, findings) if lines else written:
        lines += [f"Not run: {what}. {why}" for what, why in Findings.load(path).not_run.items()]
    return "".join(f"{line}\n" for line in lines)
