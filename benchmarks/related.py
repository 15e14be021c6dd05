"""What the relational contenders share, in either environment."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.trial import Case


def column_sums(features: Any) -> dict[str, str]:
    """A sum per numeric aggregate, under one spelling of its name."""
    sums = {}
    for name, column in features.items():
        spelled = name.lower().replace("num_unique", "distinct").replace("percent_", "share_")
        if "(" in name and not spelled.startswith("mode"):
            values = column.astype(float).fillna(0).to_numpy()
            sums[spelled] = f"{np.abs(values) @ np.linspace(1, 2, len(values)):.6g}"
    return sums


def fold_accuracies(case: Case, labels: np.ndarray, predict: Callable[..., Any]) -> list[float]:
    folds = json.loads(Path(case["folds"]).read_text())
    return [
        float(np.mean(predict(np.delete(np.arange(len(labels)), test), test, seed) == labels[test]))
        for seed, test in folds
    ]
