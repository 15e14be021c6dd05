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

from tallyfold import DARA, InputError
from tallyfold.study.dara import plan, protocols
from tallyfold.study.dara.analysis import figures, findings, outputs
from tallyfold.study.dara.analysis.choices import choices, follows_rules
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


@pytest.mark.parametrize(
    ("name", "where"),
    [("table_1", "validation == 'leave-one-out'"), ("accuracy", "protocol == 'held-out'")],
)
def test_an_accuracy_is_the_share_of_correct_predictions(offline, name, where):
    found, rows, _ = offline
    runs = rows.query(f"experiment == 'headline' and labels == 'real' and {where}")
    cells = table(found, name).rows[1]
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
    assert len(tested) == 2 * (len(METHODS) + 4)  # The slides' and the majority are also audited.
    for (_, _, seed), folds in tested.items():
        splits = StratifiedKFold(3, shuffle=True, random_state=seed).split(classes, classes)
        assert set(map(tuple, folds)) == {tuple(test) for _, test in splits}


def test_each_row_carries_its_settings(offline):
    rows = offline[1].query("status == 'ok' and method == 'ssga'").drop_duplicates("reading")
    rows = rows.set_index("reading")
    assert rows.loc[0, ["max_clusters", "population", "folds"]].tolist() == ["sqrt", "20", 3]
    assert rows.index.tolist() == [0, 1, 2, 3, 4]
    for number in rows.index[1:]:
        for changes in plan.reading(DEFAULTS, number).values():
            assert rows.loc[number, list(changes)].tolist() == list(map(str, changes.values()))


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
    for name in ("table_1", "table_2", "accuracy", "differences", "leak", "baselines", "swap"):
        assert name == "baselines" or any("not run" in row for row in table(found, name).cells)
        assert "TALLYFOLD_MIRROR" in " ".join(table(found, name).notes)
    assert all("on 1 data set" in claim.counts[0] for claim in found.claims)


def test_all_figures_and_evidence_that_exists(offline):
    found, _, folder = offline
    drawn = [plate["name"] for plate in json.loads((folder / "figures/figures.json").read_text())]
    names = [each.name for each in found.tables] + drawn
    assert drawn == outputs.figure_names(DEFAULTS)
    assert len(set(names)) == len(names)
    assert {name for c in found.claims + found.additions for name in c.evidence} <= set(names)


@pytest.mark.parametrize(
    ("headline", "check", "passes"),
    [
        ({}, "vectors_differ", True),
        ({"p": "all"}, "vectors_differ", False),
        ({"weights": [1, 100]}, "labels_purify", True),
        ({"weights": [1, 0]}, "labels_purify", False),
        ({"max_clusters": 2}, "k_below_cap", False),
        ({"max_clusters": None}, "k_below_cap", True),
    ],
)
def test_a_check_sees_a_setting_that_stops_its_mechanism(headline, check, passes, tmp_path):
    changes = {"data": ["musk1"], "methods": ["ga", "ssga"], "seeds": 3, "headline": headline}
    found, _ = study(configured(changes | {"readings": {"per_seed": 0}}), tmp_path)
    assert table(found, "mechanisms").rows[0][check] is passes
    assert passes or table(found, "table_1").rows[0]["marks"]
    assert any("follows rules" in caveat for caveat in found.caveats) == (not headline)


def test_the_estimators_defaults_are_the_headlines():
    defaults = DARA().get_params()
    shared = set(defaults) & set(DEFAULTS["headline"]) - {"weights"}
    assert {key: defaults[key] for key in shared} == {k: DEFAULTS["headline"][k] for k in shared}
    assert {"p", "fitness", "linking", "initial"} <= shared and follows_rules(DEFAULTS["headline"])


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
    [held_out] = table(found, "accuracy").rows
    assert held_out["data"] == "<script> 5% $a_b$ {x}"
    assert held_out["majority"] == pytest.approx(100 / 3)
    assert held_out["ssga"] > 90
    assert {claim.verdict for claim in found.claims} == {Verdict.NOT_RUN}


def test_a_new_method_is_the_guides_file_and_one_line(tmp_path, monkeypatch):
    module = {}
    exec(example("python", "Method("), module)
    monkeypatch.setitem(METHODS, "counts", module["ROW_COUNTS"])
    found, _ = study(configured(SMALL), tmp_path)
    accuracy = {row["method"]: row["accuracy"] for row in table(found, "baselines").records}
    assert accuracy["Row counts"] > accuracy[METHODS["target"].label] + 5


def test_a_method_past_its_limit_is_not_run_and_the_rest_are(tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "MAX_TERM_CELLS", 10)
    found, _ = study(configured(SMALL), tmp_path)
    assert "Lower p" in found.not_run["tf-idf terms on Mutagenesis structure"]
    assert Verdict.NOT_RUN not in [claim.verdict for claim in found.claims]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"headline": {"populaton": 9}}, "Did you mean 'population'"),
        ({"headline": {"p": 0}}, "dara.headline.p"),
        ({"readings": {"choices": {"scael": [2]}}}, "Did you mean 'scale'"),
        ({"readings": {"choices": {"linking": ["twice"]}}}, "dara.readings.choices.linking"),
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
