"""What the DARA study's tests share."""

import numpy as np
import pandas as pd
from study_support import configured as whole_config
from study_support import prepare_source, reading

from tallyfold.common.documents import read_yaml
from tallyfold.relational.io.description import input_files
from tallyfold.study import rows
from tallyfold.study.config import check_dara, own_files
from tallyfold.study.dara import datasets, diagnostics, plan, runs
from tallyfold.study.data.prepared import Prepared
from tallyfold.study.job import Job
from tallyfold.study.shipped import ROOT

DEFAULTS = read_yaml(ROOT / "config/config.yaml")["dara"]
# The setting of the tables on which Weka's J48 was recorded.
RECORDED = DEFAULTS["headline"] | {"p": 1}


def configured(*changes):
    """The `dara` block of the quick config with these changes, checked as the workflow does."""
    overrides = read_yaml(ROOT / "config/quick.yaml")
    for change in changes:
        overrides["dara"] |= change
    config = whole_config(overrides)
    check_dara(config["dara"])
    own_files(config)
    return config["dara"] | {"alpha": config["alpha"]}


def prepared(name, folder, mirror=None):
    source = plan.BUILT_IN[name][1]
    about = folder / source / "about.json"
    return about if about.exists() else prepare_source(source, folder, mirror)


def built_in(name, folder, mirror=None):
    return datasets.built_in(name, Prepared.open(prepared(name, folder, mirror)))


def run_stages(name, config, folder):
    """Run one data set as its rules do. Returns the files of its runs, its searches and its map."""
    settings = plan.data_settings(config, name)
    if name in plan.BUILT_IN:
        inputs = {"about": [prepared(name, folder)]}
    else:
        inputs = {"files": input_files(settings["description"])}
    whole = {output: folder / output / f"{name}.parquet" for output in ("runs", "search", "map")}
    seeds = range(config["seeds"])
    parts = {o: [folder / o / name / f"{s}.parquet" for s in seeds] for o in ("runs", "search")}
    for seed in seeds:
        outputs = {output: [paths[seed]] for output, paths in parts.items()}
        runs.main(Job(inputs, outputs, plan.run_settings(config, name, seed)))
    for output, paths in parts.items():
        rows.main(reading(paths, {"runs": [whole[output]]}))
    diagnostics.main(Job(inputs, {"runs": [whole["map"]]}, settings))
    return whole


def write_shop(folder, customers=90):
    """Customers of three tiers, each of which mostly orders its own product."""
    random = np.random.default_rng(0)
    tier = np.arange(customers) % 3
    people = {"customer_id": range(customers), "region": random.choice(["N", "S"], customers)}
    people["tier"] = np.array(["_gold $", "silver", "<b>bronze"])[tier]
    buyer = np.repeat(np.arange(1, customers), 5)  # The first customer has no orders.
    product = np.where(random.random(len(buyer)) < 0.9, tier[buyer], 3)
    orders = {"customer_id": buyer, "product": np.array(["tea", "jam", "oil", "gum"])[product]}
    pd.DataFrame(people).to_csv(folder / "customers.csv", index=False)
    pd.DataFrame(orders).to_csv(folder / "orders.csv", index=False)
