import json

import numpy as np
import pytest
from study.dara.support import DEFAULTS, RECORDED, built_in

from benchmarks.weka import study_tables, to_arff
from tallyfold.relational.j48.tree import Cases, leave_one_out
from tallyfold.study.dara.fold import Summary
from tallyfold.study.shipped import ROOT


@pytest.mark.parametrize("name", DEFAULTS["data"])
def test_j48_agrees_with_weka_on_the_studys_tables(name, bundled, request, tmp_path):
    data = bundled(name) or built_in(name, tmp_path, request.getfixturevalue("mirror"))
    lines = (ROOT / "tests/relational/weka/study.jsonl").read_text().splitlines()
    recorded = [record for record in map(json.loads, lines) if record["data"] == name]
    assert len(recorded) == 14
    for weka in recorded:
        method = "target" if "clusters" in weka else weka["method"]
        [(_, summary)] = study_tables(data, RECORDED, [method])
        if "clusters" in weka:
            clusters = np.frombuffer(weka["clusters"].encode(), "S2").astype(int)
            summary = summary.beside(Summary(clusters[:, None], [clusters.max() + 1]))
        predicted = leave_one_out(Cases(summary.values, data.classes, summary.arity))
        assert "".join(map(str, predicted)) == weka["classes"], weka["method"]


def test_arff_holds_each_value_exactly():
    cases = Cases([[1, 0.1 + 0.2], [np.nan, 10]], [1, 0], [3, 0])
    assert to_arff(cases).splitlines()[1:] == [
        "@attribute x0 {0,1,2}",
        "@attribute x1 numeric",
        "@attribute class {0,1}",
        "@data",
        "1,0.30000000000000004,1",
        "?,10,0",
    ]
