import numpy as np
import pandas as pd
import pytest

from tallyfold.study.code import source_files
from tallyfold.study.job import Job
from tallyfold.study.shipped import PACKAGE
from tallyfold.study.store import frame_digest


@pytest.fixture
def job(tmp_path):
    (tmp_path / "stage.py").write_text("first")
    outputs = {"runs": [tmp_path / "runs.parquet", tmp_path / "runs.csv"]}
    return lambda **options: Job({"code": [tmp_path / "stage.py"]}, outputs, {}, **options)


def test_only_new_settings_or_code_are_computed(job, tmp_path):
    calls = iter(range(9))

    def run(key, **options):
        return (
            job(**options).store().rows(key, lambda: [{"call": np.int64(next(calls))}])[0]["call"]
        )

    assert [run({"a": 1, "b": 2}), run({"b": 2, "a": 1}), run({"a": 2, "b": 2})] == [0, 0, 1]
    (tmp_path / "stage.py").write_text("second")
    assert [run({"a": 1, "b": 2}), run({"a": 1, "b": 2})] == [2, 2]
    assert run({"a": 1, "b": 2}, afresh=True) == 3


def test_an_interrupted_or_torn_unit_is_not_done(job, tmp_path):
    def interrupted():
        raise KeyboardInterrupt

    store = job().store()
    with pytest.raises(KeyboardInterrupt):
        store.rows({"seed": 0}, interrupted)
    assert store.get({"seed": 0}) is None
    store.rows({"seed": 0}, lambda: [{"x": 1}])
    [kept] = tmp_path.rglob("*.json")
    kept.write_bytes(kept.read_bytes()[:-2])
    assert store.rows({"seed": 0}, lambda: [{"x": 2}]) == [{"x": 2}]


def test_rows_may_differ_in_their_fields(job, tmp_path):
    job().write_runs([{"p": 1, "x": 0.5}, {"p": "all", "why": "=1+1"}])
    assert (tmp_path / "runs.csv").read_text() == '"p","x","why"\n"1",0.5,\n"all",,"\'=1+1"\n'
    assert pd.read_parquet(tmp_path / "runs.parquet")["why"][1] == "=1+1"


def test_a_frames_digest_follows_names_and_values():
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})
    others = [frame.rename(columns={"a": "c"}), frame.assign(a=[1, 3]), frame[::-1]]
    assert frame_digest(frame) == frame_digest(frame.set_axis([7, 8]))
    assert frame_digest(frame) not in map(frame_digest, others)


@pytest.mark.parametrize(
    ("stage", "needs", "ignores"),
    [
        ("meta_arm.generated", "itemsets/merges/thesis.py", ["relational", "dara", "fig", "find"]),
        ("meta_arm.real", "itemsets/ptree.py", ["relational", "dara", "fig", "find"]),
        ("dara.runs", "relational/genetic.py", ["itemsets", "meta_arm", "fig", "find"]),
        ("meta_arm.figures", "study/figures.py", ["itemsets", "relational"]),
        ("meta_arm.findings", "study/statistics.py", ["itemsets", "relational", "figures"]),
    ],
)
def test_a_stage_depends_on_its_own_code_alone(stage, needs, ignores):
    files = [p.relative_to(PACKAGE).as_posix() for p in source_files(f"tallyfold.study.{stage}")]
    assert needs in files
    assert [name for name in files for word in ignores if f"/{word}" in f"/{name}"] == []
