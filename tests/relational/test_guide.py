import re
import shlex
from pathlib import Path

import pandas as pd

from tallyfold.cli.main import run

GUIDE = Path(__file__).parents[2] / "docs" / "relational.md"


def test_every_example_of_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            Path("tables.yaml").write_text(code)
        else:
            for command in code.splitlines():
                assert run(shlex.split(command)[1:]) == 0
    assert len(pd.read_csv("features.csv")) == 100
    assert "sum(orders.items.size)" in pd.read_parquet("features.parquet")
