# What the meta-ARM rules read, worked out from the config.

META_ARM = config["meta_arm"]
BENCH = ("seeds", "algorithms", "miner", "threads")


def meta_arm_settings(*keys):
    """Some keys of the meta_arm block, with the rule's wildcards."""
    chosen = {key: META_ARM[key] for key in keys}
    return settings(lambda wildcards: chosen | dict(wildcards.items()))


def meta_arm_datasets():
    return [
        path
        for dataset in META_ARM["datasets"]
        for path in dataset.get("files") or [prepared(dataset["source"])]
    ]


def meta_arm_runs():
    names = META_ARM["generators"] + ["real"] * bool(META_ARM["datasets"])
    return [runs(f"meta_arm/{name}")[0] for name in names]
