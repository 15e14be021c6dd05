# What the DARA rules read: their data sets, files and settings.

from tallyfold.study.dara import plan as dara_plan

DARA = config["dara"]
try:
    DARA_DATA = dara_plan.data_sets(DARA)
    dara_plan.variations(DARA)
except InputError as error:
    sys.exit(f"Error: {error}")
DARA_OWN = {str(title): description for title, description in DARA["own"].items()}


def dara_tables(wildcards):
    if wildcards.data in dara_plan.BUILT_IN:
        return prepared(dara_plan.BUILT_IN[wildcards.data][1])
    from tallyfold.relational.description import input_files

    return [str(path) for path in input_files(DARA_OWN[DARA_DATA[wildcards.data]])]


def dara_run_settings(wildcards):
    """Other data sets and the margin are left out, so that changing them reruns nothing here."""
    title = DARA_DATA[wildcards.data]
    shared = {key: value for key, value in DARA.items() if key not in ("data", "own", "margin")}
    return shared | {"name": wildcards.data, "title": title, "description": DARA_OWN.get(title)}


def dara_rows(folder):
    return expand("results/runs/{folder}/{data}.parquet", folder=folder, data=DARA_DATA)
