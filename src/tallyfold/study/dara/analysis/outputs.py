"""The names of the DARA study's tables and figures."""

from collections.abc import Mapping
from typing import Any

HEADLINE = [
    "table_1",
    "table_2",
    "accuracy",
    "leak",
    "shuffled",
    "baselines",
    "specification_curve",
]
LISTINGS = ["readings"]


def table_names(config: Mapping[str, Any]) -> list[str]:
    return [
        "table_1",
        "table_2",
        "accuracy",
        "significance",
        "leak",
        "shuffled",
        "baselines",
        "verdicts",
        "choices",
        "mechanisms",
        "mechanisms_in_readings",
        "differences",
        "published_musk1",
        "swap",
        "additions",
    ]


def figure_names(config: Mapping[str, Any]) -> list[str]:
    return [
        "specification_curve",
        "accuracy_by_method",
        "leak_by_data",
        "accuracy_by_k",
        "convergence",
        "record_map",
    ]
