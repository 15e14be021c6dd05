# What the report reads, and what is said when a run ends.

FINDINGS = "results/findings/{study}.json"
TABLES = "results/tables/{study}"
FIGURES = "results/figures/{study}"


def per_study(pattern):
    return expand(pattern, study=config["studies"])


def templates(wildcards):
    return sorted(map(str, (PACKAGE / "study/report/templates").iterdir()))


def data_used():
    """The prepared folders and the user's own files that the chosen studies read."""
    paths = meta_arm_datasets() if "meta_arm" in config["studies"] else []
    for name in DARA_DATA if "dara" in config["studies"] else []:
        tables = dara_tables(SimpleNamespace(data=name))
        paths += [tables] if isinstance(tables, str) else tables
    public = [prepared(source) for source in SOURCES if prepared(source) in paths]
    return {"data": public, "own_files": sorted(set(paths) - set(public))}


def closing_message(findings, page):
    lines = [f"The report is {page}."] if Path(page).exists() else []
    for path in filter(Path.exists, map(Path, findings)):
        lines += [f"Not run: {what}. {why}" for what, why in Findings.load(path).not_run.items()]
    return "\n".join(lines)


def errors_logged(since):
    """What the jobs of this run refused, which Snakemake's own account pushes out of sight."""
    logs = [path for path in Path("logs").rglob("*.log") if path.stat().st_mtime >= since]
    found = (re.search("(?ms)^Error: .*", path.read_text(errors="replace")) for path in logs)
    return "".join(sorted({error[0] for error in found if error}))
