"""The other tools, each called as its documentation suggests. Runs in their environment."""

import csv
import json
import os
import sys
from pathlib import Path
from typing import Any

from benchmarks.trial import Case, Entry

_TARGETS = {"all": "s", "closed": "c", "maximal": "m"}


def _pyfim(case: Case, rows: list[list[Any]], **options: Any) -> Any:
    import fim

    options = {"target": _TARGETS[case.get("kind", "all")], "supp": -case["min_count"]} | options
    return getattr(fim, case["method"])(rows, **options)


def _lists_for_pyfim(case: Case) -> list[list[Any]]:
    from benchmarks.baskets import lists

    return [*lists(case), []]  # Or it leaves out an item that every basket holds.


def pyfim(case: Case) -> Entry:
    import pandas as pd

    from benchmarks.baskets import digest

    rows = _lists_for_pyfim(case)
    if case.get("frame"):
        return (
            lambda: pd.DataFrame(_pyfim(case, rows), columns=["items", "count"]),
            lambda frame: digest(frame["count"], frame["items"]),
        )
    return lambda: _pyfim(case, rows), lambda found: digest(*list(zip(*found, strict=True))[::-1])


def pyfim_rules(case: Case) -> Entry:
    from benchmarks.baskets import digest

    def answer(rules: Any) -> Any:
        heads, bodies, counts, *_ = zip(*rules, strict=True)
        return digest(counts, bodies, [[head] for head in heads])

    rows = _lists_for_pyfim(case)
    # Mode "o" applies the support to the whole rule. Its confidence is inexact on the boundary.
    options = {"target": "r", "mode": "o", "zmin": 2, "report": "acl"}
    return lambda: _pyfim(case, rows, conf=100 * case["confidence"] - 1e-9, **options), answer


def _rusket(case: Case, data: Any, names: list[Any]) -> Any:
    import rusket

    support = (case["min_count"] - 0.5) / data.shape[0]
    return rusket.mine(data, support, method=case["method"], column_names=names)


def rusket(case: Case) -> Entry:
    import numpy as np
    from scipy.sparse import csr_matrix

    from benchmarks import baskets

    data, names = baskets.matrix(case), baskets.arrays(case)[2]

    def answer(frame: Any) -> Any:
        return baskets.digest(frame["support"] * data.shape[0], frame["itemsets"].tolist())

    def from_lists() -> Any:
        # Much quicker than its own from_transactions, which builds a sparse pandas frame.
        import pyarrow as pa

        column = pa.array(rows)
        cells = column.values.dictionary_encode()
        parts = np.ones(len(cells), bool), np.array(cells.indices), np.array(column.offsets)
        return _rusket(case, csr_matrix(parts), cells.dictionary.to_pylist())

    if case.get("frame"):
        rows = baskets.lists(case)
        return from_lists, answer
    given = data.toarray() if case.get("dense") else data
    return lambda: _rusket(case, given, names), answer


def _write_csv(path: str, itemsets: Any, counts: Any, rows: int) -> None:
    with Path(path).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["items", "count", "support"])
        pairs = zip(itemsets, counts, strict=True)
        writer.writerows((json.dumps(items), count, count / rows) for items, count in pairs)


def pyfim_file(case: Case) -> Entry:
    def work() -> None:
        import gc

        gc.disable()  # Or Python spends most of the reading on collections.
        with Path(case["text"]).open() as file:
            rows = [line.split() for line in file]
        itemsets, counts = zip(*_pyfim(case, rows), strict=True)
        _write_csv(case["output"], itemsets, counts, len(rows))

    return work, lambda _: None


def rusket_file(case: Case) -> Entry:
    def work() -> None:
        import numpy as np
        import pyarrow.compute as pc
        import pyarrow.csv
        from scipy.sparse import csr_matrix

        options = pyarrow.csv.ReadOptions(column_names=["line"])
        lines = pc.split_pattern(pyarrow.csv.read_csv(case["text"], options)["line"], " ")
        cells = pc.list_flatten(lines).dictionary_encode().combine_chunks()
        offsets = np.append(0, np.cumsum(pc.list_value_length(lines)))
        data = csr_matrix((np.ones(len(cells), bool), np.array(cells.indices), offsets))
        frame = _rusket(case, data, cells.dictionary.to_pylist())
        counts = (frame["support"] * len(lines)).round().astype(int).tolist()
        _write_csv(case["output"], frame["itemsets"].tolist(), counts, len(lines))

    return work, lambda _: None


def spark(case: Case) -> Entry:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql import SparkSession

    from benchmarks.baskets import digest

    builder = SparkSession.builder.master("local[2]")
    settings = {"driver.memory": "12g", "ui.enabled": "false", "local.dir": case["scratch"]}
    for name, value in settings.items():
        builder = builder.config(f"spark.{name}", value)
    session = builder.getOrCreate()

    def work() -> Any:
        frame = session.read.parquet(*case["parts"]).cache()
        support = (case["min_count"] - 0.5) / frame.count()
        found = FPGrowth(minSupport=support).fit(frame).freqItemsets.collect()
        frame.unpersist()
        return found

    return work, lambda found: digest(*list(zip(*found, strict=True))[::-1])


def _deep_features(target: Any, child: Any, **options: Any) -> Any:
    import featuretools as ft

    tables = ft.EntitySet()
    tables.add_dataframe(target.copy(), "target", index="id")
    tables.add_dataframe(child.copy(), "child", index="row", make_index=True)
    tables.add_relationship("target", "id", "child", "id")
    return ft.dfs(entityset=tables, target_dataframe_name="target", **options)[0]


def featuretools(case: Case) -> Entry:
    import pandas as pd

    from benchmarks.related import column_sums

    target, child = pd.read_parquet(case["target"]), pd.read_parquet(case["child"])
    return lambda: _deep_features(target, child), column_sums


def featuretools_accuracy(case: Case) -> Entry:
    """Its default features, which read no label, and scikit-learn's default forest."""
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier

    from benchmarks.related import fold_accuracies

    target, child = pd.read_parquet(case["target"]), pd.read_parquet(case["child"])
    labels = target.pop("label").to_numpy()
    features = pd.get_dummies(_deep_features(target, child).loc[target["id"]]).astype(float)

    def predict(train: Any, test: Any, seed: int) -> Any:
        forest = RandomForestClassifier(random_state=seed).fit(features.iloc[train], labels[train])
        return forest.predict(features.iloc[test])

    return lambda: fold_accuracies(case, labels, predict), list
