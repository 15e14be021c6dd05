"""The names of the meta-ARM study's tables and figures. The config alone decides them."""

from collections.abc import Mapping
from typing import Any

HEADLINE = ["verdicts", "time", "traffic", "real_traffic", "rtd_ratios", "winners"]
LISTINGS: list[str] = []


def table_names(config: Mapping[str, Any]) -> list[str]:
    return [
        "verdicts",
        "time",
        "traffic",
        "volume",
        *(["real_time", "real_traffic", "real_volume"] if config["datasets"] else []),
        "time_tests",
        "traffic_tests",
        "pairwise_merge_time",
        "pairwise_total_time",
        "pairwise_rtd",
        "added_time",
        "added_traffic",
        "refusals",
    ]


def figure_names(config: Mapping[str, Any]) -> list[str]:
    sweeps = [f"sweep_{key}" for key, values in config["sweeps"].items() if values]
    return ["rtd_ratios", "winners", "overview", *sweeps]
