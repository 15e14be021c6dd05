"""The three stages, from prepared data or a user's files to findings and figures."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from docs_support import blocks
from sklearn.model_selection import StratifiedKFold
from study.dara.support import DEFAULTS, built_in, configured, run_stages, write_shop
from study_support import figure_files, reading

from tallyfold import InputError
from tallyfold.study.dara import figures, findings, outputs, plan, protocols
from tallyfold.study.dara.choices import choices
from tallyfold.study.dara.methods import METHODS, baselines
from tallyfold.study.job import Job
from tallyfold.study.report.findings import Findings, Verdict
from tallyfold.study.shipped import ROOT

PAGE = "docs/dara-study.md"
GUIDE = (ROOT / PAGE).read_text("utf-8")
STRUCTURE = "mutagenesis-structure"
SMALL = {"data": [STRUCTURE], "fewer_seeds": {"classifier": 0}}


def example(language, holding):
    return next(code for kind, code in blocks(PAGE) if kind == language and holding in code)


def study(config, folder, draw=False):
    """The findings and the tidy rows."""
    made = [run_stages(name, config, folder) for name in plan.data_sets(config)]
    inputs = {output: [files[output] for files in made] for output in made[0]}
    saved = {"findings": [folder / "findings.json"]}
    findings.main(reading(inputs["runs"], saved, config))
    if draw:
        files = figure_files(folder / "figures", outputs.figure_names(config))
        figures.main(Job(inputs | saved, files, {}))
    found = Findings.load(folder / "findings.json")
    assert [each.name for each in found.tables] == outputs.table_names(config)
    return found, pd.concat(map(pd.read_parquet, inputs["runs"]))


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


def test_every_method_is_tested_on_the_same_records(tmp_path, monkeypatch):
    tested, predict = defaultdict(list), protocols._predict
    current = {}

    def spying(name, method):
        def run(fold, classes, setting):
            current.update(method=name, fold=fold)
            if method.predicts:
                tested[name, "held-out", fold.seed].append(fold.test.tolist())
                return np.zeros(len(fold.test), int)
            return method.run(fold, classes, setting)

        return replace(method, run=run)

    def spy(summary, classes, tests, setting):
        fold = current["fold"]
        records = np.append(fold.train, fold.test)  # The order of a summary's rows.
        protocol = "held-out" if len(fold.test) else "cluster-once"
        tested[current["method"], protocol, fold.seed] += [records[t].tolist() for t in tests]
        return predict(summary, classes, tests, setting)

    monkeypatch.setattr(protocols, "_predict", spy)
    for name, method in METHODS.items():
        monkeypatch.setitem(METHODS, name, spying(name, method))
    config = configured({"data": ["musk1"], "fewer_seeds": {"classifier": 2}})
    run_stages("musk1", config, tmp_path)
    classes = built_in("musk1", tmp_path).classes
    assert len(tested) == 2 * (2 * len(METHODS) - 1)  # The classifier is only held-out.
    for (_, _, seed), folds in tested.items():
        splits = StratifiedKFold(3, shuffle=True, random_state=seed).split(classes, classes)
        assert set(map(tuple, folds)) == {tuple(test) for _, test in splits}


def test_each_row_carries_its_settings(offline):
    rows = offline[1].query("status == 'ok' and method == 'ssga'").drop_duplicates("variation")
    settings = rows.set_index("variation")[["max_clusters", "fitness", "population", "folds"]]
    assert settings.loc["headline"].tolist() == ["sqrt", "linear", "20", 3]
    assert settings.loc["No guard on K"].tolist() == ["None", "linear", "20", 3]
    assert settings.loc["Reciprocal fitness"].tolist() == ["sqrt", "reciprocal", "20", 3]


@pytest.mark.parametrize("method", ["k", "ssga", "terms"])
def test_one_method_alone_scores_as_it_does_among_the_others(method, offline, tmp_path):
    found, rows = study(configured({"data": ["musk1"], "methods": [method]}), tmp_path, draw=True)
    among = offline[1].query("data == 'Musk 1' and method == @method")
    assert rows.correct.tolist() == among.correct.tolist()
    assert {claim.verdict for claim in found.claims} == {Verdict.NOT_RUN}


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


def test_a_jobs_settings_do_not_change_with_other_seeds_or_data_sets():
    more = DEFAULTS | {"seeds": 12, "margin": 1, "data": ["musk1"]}
    for seed in range(DEFAULTS["seeds"]):
        assert plan.run_settings(more, "musk1", seed) == plan.run_settings(DEFAULTS, "musk1", seed)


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
        ({"fewer_seeds": {"forest": 1}}, "fewer_seeds must be one of .*, not 'forest'"),
        ({"methods": ["sgga"]}, "methods must be one of .*, not 'sgga'"),
        ({"methods": ["classifier"]}, "leaves out every one"),
        ({"data": []}, "both empty"),
        ({"data": [], "own": {"shop": {"target": "a.csv", "kye": "id"}}}, "kye"),
    ],
)
def test_bad_config_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        configured(SMALL, change)


def test_guide_lists_each_choice_as_the_report_does():
    for choice in choices(DEFAULTS):
        assert f"| {choice.question} | {choice.choice} | {choice.reason} |" in GUIDE
