"""The settings of each of the meta-ARM study's jobs.

A job gets only the settings that decide its rows. So a new seed leaves the other jobs as they are.
"""

from collections.abc import Mapping
from typing import Any

from tallyfold.study.names import distinct_slug

Config = Mapping[str, Any]


def datasets(config: Config) -> dict[str, dict[str, Any]]:
    """The entries of `datasets`, under names that are safe in a path."""
    return {distinct_slug(dataset["name"]): dataset for dataset in config["datasets"]}


def partition_settings(config: Config, generator: str, seed: int) -> dict[str, Any]:
    return {"generator": generator, "seed": seed, "base": config["base"]}


def generated_settings(config: Config, generator: str, seed: int) -> dict[str, Any]:
    grid = partition_settings(config, generator, seed) | {"sweeps": config["sweeps"]}
    return grid | {"crossed": config["crossed"]} | _timing(config)


def real_settings(config: Config, name: str, seed: int) -> dict[str, Any]:
    dataset = {key: value for key, value in datasets(config)[name].items() if key != "seeds"}
    return {"dataset": dataset, "seed": seed} | _timing(config)


def _timing(config: Config) -> dict[str, Any]:
    return {key: config[key] for key in ("algorithms", "miner", "threads")}
