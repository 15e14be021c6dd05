from pathlib import Path

import pandas as pd
from docs_support import blocks, follow

GUIDE = "docs/relational.md"


def test_every_example_of_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tables.yaml").write_text(dict(blocks(GUIDE))["yaml"])
    follow(GUIDE)
    assert len(pd.read_csv("features.csv")) == 100
    assert "sum(orders.items.size)" in pd.read_parquet("features.parquet")
