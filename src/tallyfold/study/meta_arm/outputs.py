"""The names of the meta-ARM study's tables and figures. The config alone decides them."""

from collections.abc import Mapping
from typing import Any

HEADLINE = ["time", "traffic", "real_time", "real_traffic", "overview"]


def table_names(config: Mapping[str, Any]) -> list[str]:
    return [
        "time",
        "traffic",
        "time_tests",
        "traffic_tests",
        "pairwise_merge_time",
        "pairwise_total_time",
        "pairwise_rtd",
        "added_time",
        "added_traffic",
        *(["real_time", "real_traffic"] if config["datasets"] else []),
        "refusals",
    ]


def figure_names(config: Mapping[str, Any]) -> list[str]:
    return ["overview", *(f"sweep_{key}" for key, values in config["sweeps"].items() if values)]
