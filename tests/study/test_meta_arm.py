import numpy as np
import pandas as pd
import pytest
from scipy import stats
from study_support import configured, figure_files, prepare_source, reading

import tallyfold
from tallyfold.itemsets.merges import MERGES
from tallyfold.study.job import Job
from tallyfold.study.meta_arm import (
    claims,
    figures,
    findings,
    generated,
    outputs,
    plan,
    real,
    synthetic,
)
from tallyfold.study.meta_arm.grid import base_point, points
from tallyfold.study.meta_arm.runs import COUNTS, DISPUTED, Runs, link_seconds
from tallyfold.study.report.findings import Findings, Verdict

NO_SWEEPS = {key: [] for key in configured()["meta_arm"]["sweeps"]}


def settings_with(sweeps=None, **changes):
    small = {"seeds": 2, "generators": ["quest"], "sweeps": NO_SWEEPS | (sweeps or {})}
    small |= {"crossed": {"skew": []}, "datasets": []}
    small["base"] = {"records": 400, "items": 20, "support": 0.05, "patterns": 10}
    config = configured({"meta_arm": small | changes})
    return config["meta_arm"] | {"alpha": config["alpha"]}


def write_partitions(folder, settings, seed):
    files = {"partitions": [folder / f"synthetic/{seed}-{site}.parquet" for site in range(3)]}
    synthetic.main(Job({}, files, plan.partition_settings(settings, "quest", seed)))
    return files


def run_generated(folder, settings):
    paths = [folder / f"quest-{seed}.parquet" for seed in range(settings["seeds"])]
    for seed, path in enumerate(paths):
        own = plan.generated_settings(settings, "quest", seed)
        generated.main(Job(write_partitions(folder, settings, seed), {"runs": [path]}, own))
    return pd.concat(map(pd.read_parquet, paths))


def found_in(folder, settings):
    runs = sorted(folder.glob("*.parquet"))
    findings.main(reading(runs, {"findings": [folder / "found.json"]}, settings))
    found = Findings.load(folder / "found.json")
    assert [table.name for table in found.tables] == outputs.table_names(settings)
    return found


def test_the_default_grid_spans_the_promised_ranges():
    settings = configured()["meta_arm"]
    grid = pd.DataFrame(map(vars, points(settings, "quest")))
    assert settings["seeds"] >= 10 and settings["generators"] == ["quest", "independent"]
    assert set(grid["sources"]) >= {*range(2, 11), 20}
    assert {100_000, 1_000_000} <= set(grid["records"]) and {20, 1000} <= set(grid["items"])
    assert all(grid[key].nunique() > 1 for key in ("support", "skew", "imbalance"))
    assert len(grid.query("skew == 1 and items == 1000").support.unique()) > 1


def test_the_hybrids_save_entries_only_where_the_sites_dispute_items(tmp_path):
    crossed = {"records": 2000, "skew": [0, 1], "support": [0.02, 0.2], "items": [20]}
    runs = run_generated(tmp_path, settings_with(crossed=crossed, seeds=1))
    entries = runs.pivot(index="point", columns="algorithm", values="rtd_entries")
    disputed = runs.groupby("point").disputed_items.first() > 0
    saves = entries["hybrid-1"] < entries["brute-force"]
    assert saves[disputed].any() and not disputed.all() and not saves[~disputed].any()


def test_rows_hold_the_pooled_answer_and_add_up(tmp_path):
    settings = settings_with({"sources": [4], "imbalance": [9]})
    runs = run_generated(tmp_path, settings)
    assert len(runs) == 3 * 2 * len(MERGES) and set(runs["status"]) == {"ok"}
    for point, name in points(settings, "quest").items():
        parts = [part.draw().to_arrow().to_pylist() for part in synthetic.partitions(point, 1)]
        pooled = tallyfold.mine([basket for part in parts for basket in part], min_support=0.05)
        assert set(runs[(runs["point"] == name) & (runs["seed"] == 1)]["itemsets"]) == {len(pooled)}
    assert np.allclose(runs["total_seconds"], runs["local_seconds"] + runs["merge_seconds"])
    unmined = runs[runs["local_seconds"] == 0]
    assert set(unmined["algorithm"]) == {n for n in MERGES if not MERGES[n].uses_local_trees}


def test_the_base_point_is_read_from_the_written_partitions(tmp_path):
    settings = settings_with()
    files = write_partitions(tmp_path, settings, 0)
    part = synthetic.partitions(base_point(settings, "quest"), 0)[0]
    assert part.read(files["partitions"][0]).to_arrow() == part.draw().to_arrow()
    files["partitions"][0].unlink()
    own = plan.generated_settings(settings, "quest", 0)
    with pytest.raises(FileNotFoundError):
        generated.main(Job(files, {"runs": [tmp_path / "r.csv"]}, own))


def test_a_merge_that_disagrees_stops_the_run(tmp_path, monkeypatch):
    def wrong(task):
        tallies = MERGES["benchmark"].run(task)
        tallies.by_site[-1, 0] += 1
        return tallies

    monkeypatch.setitem(MERGES, "wrong", MERGES["benchmark"]._replace(run=wrong))
    with pytest.raises(RuntimeError, match="different itemsets"):
        run_generated(tmp_path, settings_with())


def test_refused_and_missing_data_are_marked_as_such(tmp_path):
    (tmp_path / "big.dat").write_text("1 2\n2 3\n" * 100)
    (tmp_path / "tiny.dat").write_text(" ".join(map(str, range(40))) + "\n")
    files = [tmp_path / "big.dat", tmp_path / "tiny.dat"]
    datasets = [
        {"name": "lopsided", "files": list(map(str, files)), "support": 0.1},
        {"name": "retail", "source": "retail", "support": 0.1},
        {"name": "cut", "files": [str(files[0])], "support": 0.1, "sites": 3, "split": "shuffled"},
    ]
    settings = settings_with(datasets=datasets)
    inputs = [
        {"files": files},
        {"about": [prepare_source("retail", tmp_path)]},
        {"files": files[:1]},
    ]
    for name, given in zip(plan.datasets(settings), inputs, strict=True):
        own = plan.real_settings(settings, name, 0)
        real.main(Job(given, {"runs": [tmp_path / f"real-{name}.parquet"]}, own))
    run_generated(tmp_path, settings)
    found = found_in(tmp_path, settings)
    tables = {table.name: table for table in found.tables}
    rows = tables["real_traffic"].rows
    itemsets = {(r["data"], r["algorithm"]): r.get("itemsets") or r["status"] for r in rows}
    assert itemsets["lopsided", "Brute Force"] == "refused"
    assert itemsets["lopsided", "Bounded †"] == itemsets["cut", "Apriori"] == 5
    assert itemsets["retail", "Apriori"] == "not run"
    assert "too many itemsets" in tables["refusals"].rows[0]["reason"]
    assert "TALLYFOLD_MIRROR" in found.not_run["Meta ARM on retail"]


def test_one_seed_and_one_algorithm_give_no_verdicts(tmp_path):
    settings = settings_with({"skew": [1]}, seeds=1, algorithms=["apriori", "bounded"])
    run_generated(tmp_path, settings)
    found = found_in(tmp_path, settings)
    assert {claim.verdict for claim in found.claims + found.additions} == {Verdict.NOT_RUN}
    folder = tmp_path / "figures"
    inputs = {"runs": [tmp_path / "quest-0.parquet"], "findings": [tmp_path / "found.json"]}
    figures.main(Job(inputs, figure_files(folder, outputs.figure_names(settings)), {}))
    assert (folder / "sweep_skew.png").exists()


def invented(where, measure, value):
    """Runs in which every claim of the thesis holds, but for one measure of some rows."""
    plan = {  # Merge seconds, RTD entries and returns.
        "benchmark": (8, 900, 4),
        "brute-force": (2, 400, 1),
        "apriori": (4, 100, 4),
        "apriori-literal": (4, 200, 4),
        "hybrid-1": (2, 300, 2),
        "hybrid-2": (2, 200, 3),
    }
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(
        dict.fromkeys([*COUNTS, *DISPUTED, "support", "items", "records", "sources"], 1)
        | {"skew": int(point != "base")}
        | {"data": "quest", "generator": "quest", "point": point, "seed": seed, "levels": 4}
        | {"algorithm": name, "label": name, "status": "ok", "rtd_rounds": returns}
        | {"merge_seconds": seconds * rng.lognormal(0, 0.05), "rtd_entries": entries + seed}
        for name, (seconds, entries, returns) in plan.items()
        for point in ("base", "skew=1")
        for seed in range(10)
    )
    runs["total_seconds"] = runs["merge_seconds"]
    runs.loc[runs.eval(where), measure] = value
    return Runs(runs, settings_with(seeds=10))


@pytest.mark.parametrize(
    ("where", "measure", "value", "changed"),
    [
        ("seed < 0", "rtd_rounds", 0, {}),
        # Neither of these is a claim of the thesis.
        ("algorithm != 'benchmark'", "total_seconds", 9, {}),
        ("algorithm == 'apriori-literal'", "rtd_entries", 500, {}),
        ("algorithm != 'benchmark'", "merge_seconds", 9, {0: Verdict.NOT_REPRODUCED}),
        ("point == 'base'", "merge_seconds", 9, {0: Verdict.IN_PART}),
        ("algorithm == 'apriori'", "rtd_entries", 500, {1: Verdict.NOT_REPRODUCED}),
        ("algorithm == 'brute-force'", "rtd_rounds", 2, {2: Verdict.NOT_REPRODUCED}),
        ("algorithm == 'apriori'", "rtd_rounds", 6, {2: Verdict.NOT_REPRODUCED}),
        ("algorithm == 'hybrid-2'", "rtd_rounds", 4, {3: Verdict.IN_PART}),
        ("algorithm.str.contains('hybrid')", "rtd_entries", 500, {3: Verdict.NOT_REPRODUCED}),
        ("seed >= 0", list(DISPUTED), 0, dict.fromkeys([1, 2, 3], Verdict.UNDECIDED)),
    ],
)
def test_each_verdict_follows_the_runs(where, measure, value, changed):
    verdicts = [claim.verdict for claim in judged(invented(where, measure, value))]
    assert verdicts == [changed.get(number, Verdict.REPRODUCED) for number in range(4)]


def judged(runs):
    return [claims.claim(runs, question) for question in claims.thesis_questions(runs)]


def test_a_tie_counts_against_the_hybrids_only_where_they_had_something_to_prune():
    tied = "point == 'base' and algorithm in ('brute-force', 'hybrid-1', 'hybrid-2')"
    claim = judged(invented(tied, "rtd_entries", 400))[3]
    assert claim.verdict == Verdict.IN_PART
    assert claim.finding.endswith("in 100% of the tests with a skew of at least 1.")
    idle = judged(invented(tied, ["rtd_entries", *DISPUTED], [400, 0, 0, 0]))[3]
    assert idle.verdict == Verdict.REPRODUCED


def test_pairs_are_matching_data_sets_on_log_time():
    runs = invented("index == 3", "merge_seconds", np.nan)
    seconds = runs.frame.query("point == 'base'").pivot(
        index="seed", columns="algorithm", values="merge_seconds"
    )
    logs = np.log(seconds.dropna())
    expected = stats.ttest_rel(logs["benchmark"], logs["apriori"], alternative="greater")
    contrast = runs.contrast("merge_seconds", "apriori", "benchmark")
    test = contrast.at["quest", "base"]
    assert (test.n, test.t) == (9, pytest.approx(expected.statistic))
    assert contrast.ratio == pytest.approx(2, rel=0.05)


def test_the_link_model():
    assert link_seconds(3, 250_000, round_trip_ms=100, megabits_per_second=2) == pytest.approx(1.3)
