"""What the DARA study's tests share."""

import numpy as np
import pandas as pd
from study_support import prepared_folder

from tallyfold.study.config import read_yaml, settle
from tallyfold.study.dara import datasets, plan, runs
from tallyfold.study.data.prepared import Prepared
from tallyfold.study.job import Job
from tallyfold.study.shipped import ROOT

DEFAULTS = read_yaml(ROOT / "config/config.yaml")["dara"]


def configured(*changes):
    """The `dara` block of the quick config with these changes, checked as the workflow does."""
    overrides = read_yaml(ROOT / "config/quick.yaml")
    for change in changes:
        overrides["dara"] |= change
    config = settle(
        ROOT / "config/config.yaml", ROOT / "workflow/schemas/config.schema.yaml", overrides
    )
    return config["dara"] | {"alpha": config["alpha"]}


def prepared(name, folder, mirror=None):
    source = plan.BUILT_IN[name][1]
    return (
        folder / source if (folder / source).exists() else prepared_folder(source, folder, mirror)
    )


def built_in(name, folder, mirror=None):
    return datasets.built_in(name, Prepared.open(prepared(name, folder, mirror)))


def run_stage(name, config, folder):
    """Run one data set as its rule does, and return the three files that it writes."""
    title = plan.data_sets(config)[name]
    inputs = {"code": [], "data": [prepared(name, folder)] if name in plan.BUILT_IN else []}
    outputs = {
        output: [folder / output / f"{name}.parquet"] for output in ("runs", "search", "map")
    }
    about = {"name": name, "title": title, "description": config["own"].get(title)}
    runs.main(Job(inputs, outputs, config | about))
    return {output: path for output, [path] in outputs.items()}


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
