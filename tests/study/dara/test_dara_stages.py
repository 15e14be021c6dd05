"""The three stages, from prepared data or a user's files to findings and figures."""

import json

import pandas as pd
import pytest
import yaml
from docs_support import blocks
from study.dara.support import DEFAULTS, configured, run_stage, write_shop

from tallyfold import InputError
from tallyfold.study.dara import figures, findings, plan
from tallyfold.study.dara.choices import choices
from tallyfold.study.dara.methods import METHODS, baselines
from tallyfold.study.dara.protocols import Repeat
from tallyfold.study.findings import Findings, Verdict
from tallyfold.study.job import Job
from tallyfold.study.shipped import ROOT

PAGE = "docs/dara-study.md"
GUIDE = (ROOT / PAGE).read_text("utf-8")
STRUCTURE = "mutagenesis-structure"
SMALL = {"data": [STRUCTURE], "fewer_seeds": {"classifier": 0}}


def example(language, holding):
    return next(code for kind, code in blocks(PAGE) if kind == language and holding in code)


def study(config, folder, draw=False):
    """The findings and the tidy rows."""
    shards = [run_stage(name, config, folder) for name in plan.data_sets(config)]
    inputs = {output: [shard[output] for shard in shards] for output in shards[0]}
    outputs = {"findings": [folder / "findings.json"], "figures": [folder / "figures"]}
    for stage in (findings, figures) if draw else (findings,):
        stage.main(Job(inputs, outputs, config))
    return Findings.load(folder / "findings.json"), pd.concat(map(pd.read_parquet, inputs["runs"]))


def table(found, name):
    return next(each for each in found.tables if each.name == name)


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("offline")
    config = configured({"data": ["mutagenesis-b3", "musk1"]})
    return *study(config, folder, draw=True), folder


def test_table_1_is_the_share_of_correct_predictions(offline):
    found, rows, _ = offline
    runs = rows.query("experiment == 'headline' and labels == 'real' and protocol == 'held-out'")
    [cells] = [r for r in table(found, "accuracy").rows[3:] if r["protocol"] == "held-out"]
    assert cells["majority"] == pytest.approx(100 * 47 / 92)
    for method in ("k", "ga", "ssga"):
        own = runs[runs.method == method]
        assert cells[method] == pytest.approx(100 * own.correct.sum() / own.tested.sum())


def test_every_method_runs_on_the_same_folds(offline):
    rows = offline[1].query("status == 'ok' and validation == 'folds'")
    assert set(rows.method) == set(METHODS)
    assert set(rows.groupby(["seed", "fold"]).tested.nunique()) == {1}
    assert set(rows.query("method == 'classifier'").protocol) == {"held-out"}


def test_missing_files_are_marked_not_run_with_the_remedy(offline):
    found, rows, _ = offline
    assert set(rows.query("data == 'Mutagenesis B3'").status) == {"not run"}
    assert "TALLYFOLD_MIRROR" in found.not_run["Mutagenesis B3"]
    for name in ("accuracy", "significance", "differences", "leak", "baselines", "additions"):
        assert table(found, name).cells[0][-1] == "not run"
        assert "TALLYFOLD_MIRROR" in table(found, name).notes[0]
    assert all("of 1 data set" in claim.effect for claim in found.claims)


def test_five_figures_and_evidence_that_exists(offline):
    found, _, folder = offline
    drawn = [plate["name"] for plate in json.loads((folder / "figures/figures.json").read_text())]
    names = [each.name for each in found.tables] + drawn
    assert len(drawn) == 5
    assert len(set(names)) == len(names)
    assert {name for c in found.claims + found.additions for name in c.evidence} <= set(names)


def test_without_the_guard_the_search_finds_too_many_clusters(offline):
    guarded, unguarded, *_ = table(offline[0], "sensitivity").rows
    assert guarded["ssga_clusters"] <= 8 < 20 < unguarded["ssga_clusters"]


def test_a_change_run_in_full_has_tables_of_its_own(offline):
    found, rows, _ = offline
    headline, other = (
        table(found, n).rows[-1] for n in ("accuracy", "accuracy_reciprocal_fitness")
    )
    assert (other["majority"], other["ga"]) == (headline["majority"], headline["ga"])
    runs = rows.query("experiment == 'in_full' and method == 'ssga' and validation != 'folds'")
    assert set(runs.seed.dropna()) == {0, 1}
    assert other["ssga"] == pytest.approx(100 * runs.correct.sum() / runs.tested.sum())


def test_nothing_run_at_all_still_gives_findings(tmp_path):
    found, _ = study(configured({"data": ["mutagenesis-b1"]}), tmp_path, draw=True)
    assert {claim.verdict for claim in found.claims} == {Verdict.NOT_RUN}


def test_a_new_seed_or_grid_point_runs_only_what_is_new(tmp_path, monkeypatch):
    config, calls, run = configured(SMALL), [], Repeat.run

    def spy(repeat, method, setting, controls):
        calls.append((repeat.whole.seed, setting.get("p")))
        return run(repeat, method, setting, controls)

    run_stage(STRUCTURE, config, tmp_path / "grown")
    monkeypatch.setattr(Repeat, "run", spy)
    config["seeds"] += 1
    config["grid"]["p"].append(3)
    grown = run_stage(STRUCTURE, config, tmp_path / "grown")["runs"]
    assert [call for call in calls if call[0] != config["seeds"] - 1] == [(0, 3)] * 3
    fresh = run_stage(STRUCTURE, config, tmp_path / "fresh")["runs"]
    pd.testing.assert_frame_equal(pd.read_parquet(grown), pd.read_parquet(fresh))


def test_own_tables_join_by_the_guides_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shop(tmp_path)
    own = yaml.safe_load(example("yaml", "own:"))["dara"]["own"]
    own = {"<script> 5% $a_b$ {x}": own["My shop"]}
    found, _ = study(configured({"data": [], "own": own}), tmp_path, draw=True)
    held_out = table(found, "accuracy").rows[0]
    assert held_out["data"] == "<script> 5% $a_b$ {x}"
    assert held_out["majority"] == pytest.approx(100 / 3)
    assert held_out["ssga"] > 90
    assert {claim.verdict for claim in found.claims} == {Verdict.NOT_RUN}


def test_a_new_method_is_the_guides_file_and_one_line(tmp_path, monkeypatch):
    module = {}
    exec(example("python", "Method("), module)
    monkeypatch.setitem(METHODS, "counts", module["ROW_COUNTS"])
    found, _ = study(configured(SMALL), tmp_path)
    compared = table(found, "baselines")
    assert compared.columns[-1].header == "Row counts"
    assert compared.rows[0]["counts"] > compared.rows[0]["target"] + 5


def test_a_method_past_its_limit_is_not_run_and_the_rest_are(tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "MAX_TERM_CELLS", 10)
    found, _ = study(configured(SMALL), tmp_path)
    assert "Lower p" in found.not_run["tf-idf terms on Mutagenesis structure"]
    assert [claim.verdict == Verdict.NOT_RUN for claim in found.claims] == [False, False, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"headline": {"populaton": 9}}, "Did you mean 'population'"),
        ({"headline": {"p": 0}}, "dara.headline.p"),
        ({"sensitivity": {"changes": [{"name": "a", "scael": 2}]}}, "Did you mean 'scale'"),
        ({"sensitivity": {"changes": [{"name": "a"}] * 2}}, "two variations are named 'a'"),
        ({"fewer_seeds": {"forest": 1}}, "'forest' is not one of"),
        ({"data": []}, "both empty"),
        ({"data": [], "own": {"shop": {"target": "a.csv", "kye": "id"}}}, "kye"),
    ],
)
def test_bad_config_is_refused_by_name(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        study(configured(SMALL, change), tmp_path)


def test_guide_lists_each_choice_as_the_report_does():
    for choice in choices(DEFAULTS):
        assert f"| {choice.question} | {choice.choice} | {choice.reason} |" in GUIDE
