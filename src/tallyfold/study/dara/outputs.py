"""The names of the DARA study's tables and figures. The config alone decides them."""

from collections.abc import Mapping
from typing import Any

from tallyfold.study.dara import plan
from tallyfold.study.names import slug

HEADLINE = ["accuracy", "significance", "additions", "accuracy_by_method"]


def in_full_name(table: str, variation: plan.Variation) -> str:
    return f"{table}_{slug(variation.title).replace('-', '_')}"


def table_names(config: Mapping[str, Any]) -> list[str]:
    return [
        "accuracy",
        "significance",
        "verdicts",
        "differences",
        "leak",
        "baselines",
        "published_musk1",
        "sensitivity",
        *(
            in_full_name(table, variation)
            for variation in plan.of(config, plan.IN_FULL)
            for table in ("accuracy", "significance", "leak")
        ),
        "grid",
        "additions",
    ]


def figure_names(config: Mapping[str, Any]) -> list[str]:
    return ["accuracy_by_method", "leak_by_data", "p_and_k", "convergence", "record_map"]
