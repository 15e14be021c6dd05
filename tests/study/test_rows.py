import platform
from importlib.metadata import version

import pandas as pd
import pytest
from study_support import reading

from tallyfold import InputError
from tallyfold.study import rows
from tallyfold.study.code import source_files
from tallyfold.study.job import Job
from tallyfold.study.provenance import read_stamps
from tallyfold.study.shipped import PACKAGE


def written(path, some_rows, **settings):
    rows.write_runs(Job({}, {"runs": [path]}, settings), some_rows, {path.stem: {"origin": "own"}})
    return path


def test_rows_may_differ_in_their_fields(tmp_path):
    path = written(tmp_path / "a.parquet", [{"p": 1, "x": 0.5}, {"p": "all", "why": "=1+1"}])
    other = written(tmp_path / "b.parquet", [{"x": 2, "why": None}])
    rows.main(reading([path, other], {"runs": [tmp_path / "all.csv", tmp_path / "all.parquet"]}))
    lines = [line.split(",")[:3] for line in (tmp_path / "all.csv").read_text().splitlines()]
    assert lines == [
        ['"p"', '"x"', '"why"'],
        ['"1"', "0.5", ""],
        ['"all"', "", '"\'=1+1"'],
        ["", "2", ""],
    ]
    assert pd.read_parquet(tmp_path / "all.parquet")["why"][1] == "=1+1"


def test_provenance_is_that_of_the_jobs_and_not_of_the_reader(tmp_path, monkeypatch):
    here = written(tmp_path / "here.parquet", [{"x": 1}])
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(platform, "system", lambda: "Plan 9")
        there = written(tmp_path / "there.parquet", [{"x": 2}])
    table, origins = rows.read_runs(reading([here, there], {}))
    assert all(f"numba {version('numba')}" in row["versions"] for row in table.to_pylist())
    systems = {machine.rpartition(", ")[2] for machine in read_stamps(table)["Machine"]}
    assert systems == {platform.system(), "Plan 9"}
    assert list(origins) == ["here", "there"]
    alone, _ = rows.read_runs(reading([there], {}))
    assert [machine.endswith("Plan 9") for machine in read_stamps(alone)["Machine"]] == [True]


def test_rows_made_with_other_settings_are_refused(tmp_path):
    job = reading([written(tmp_path / "a.parquet", [{"x": 1}], folds=3)], {})
    written(tmp_path / "a.parquet", [{"x": 1}], folds=4)
    with pytest.raises(InputError, match=r"a\.parquet was made with other settings"):
        rows.read_runs(job)


@pytest.mark.parametrize(
    ("stage", "needs", "ignores"),
    [
        (
            "meta_arm.generated",
            "itemsets/merges/thesis.py",
            ["relational", "dara", "report", "plot"],
        ),
        ("meta_arm.real", "itemsets/tfp/ptree.py", ["relational", "dara", "report", "plot"]),
        ("dara.runs", "relational/dara/genetic.py", ["itemsets", "meta_arm", "report", "outputs"]),
        ("meta_arm.figures", "study/report/figures.py", ["itemsets", "relational"]),
        ("meta_arm.findings", "study/statistics.py", ["itemsets", "relational", "figures"]),
    ],
)
def test_a_stage_depends_on_its_own_code_alone(stage, needs, ignores):
    files = [p.relative_to(PACKAGE).as_posix() for p in source_files(f"tallyfold.study.{stage}")]
    assert needs in files
    assert [name for name in files for word in ignores if f"/{word}" in f"/{name}"] == []
