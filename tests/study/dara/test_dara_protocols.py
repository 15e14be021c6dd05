from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from study.dara.support import DEFAULTS, built_in

from tallyfold import DARA, InputError, J48Classifier
from tallyfold.common.errors import LimitError
from tallyfold.relational.data.database import Database
from tallyfold.study.dara.datasets import KEY, DataSet
from tallyfold.study.dara.diagnostics import principal_plane
from tallyfold.study.dara.fold import Fold, Method, Summary
from tallyfold.study.dara.methods import METHODS
from tallyfold.study.dara.plan import AS_SLIDES, HELD_OUT, HELD_OUT_SHUFFLED, ONCE, ONCE_SHUFFLED
from tallyfold.study.dara.protocols import Repeat, cluster_vote

SETTING = DEFAULTS["headline"] | {"k_values": [6], "generations": 20}
SUMMARISING = [name for name, method in METHODS.items() if not method.predicts]


def run(repeat, name, wanted=(HELD_OUT,), setting=SETTING):
    method = METHODS[name]
    return pd.DataFrame(repeat.run(method, {key: setting[key] for key in method.reads}, wanted))


def invented(records):
    """Records with columns of their own, whose rows tell of their class."""
    random = np.random.default_rng(0)
    classes, keys = random.integers(0, 3, records), np.repeat(np.arange(records), 3)
    rows = pd.DataFrame(
        {KEY: keys, "a": random.normal(classes[keys]), "b": random.normal(size=len(keys))}
    )
    own = {"size": random.normal(classes), "kind": random.choice(list("xyz"), records)}
    target = pd.DataFrame({KEY: range(records), **own})
    return DataSet(target, Database({"row": rows}, KEY), classes, list("abc"))


@pytest.mark.parametrize("variant", ["k", "ga", "ssga"])
@pytest.mark.parametrize("name", ["musk1", "mutagenesis-structure", 150, 1600])
def test_held_out_is_what_a_users_pipeline_scores(name, variant, bundled):
    data = bundled(name) if isinstance(name, str) else invented(name)  # 1,600 are sampled.
    repeat = Repeat(data, folds=3, seed=4)
    repeat.folds = repeat.folds[:1] if name == 1600 else repeat.folds
    expected = []
    for fold in repeat.folds:
        dara = DARA(
            data.database,
            KEY,
            variant=variant,
            n_clusters=6,
            generations=20,
            random_state=4,
        )
        model = make_pipeline(dara, J48Classifier())
        model.fit(data.target.iloc[fold.train], data.classes[fold.train])
        expected.append(sum(model.predict(data.target.iloc[fold.test]) == data.classes[fold.test]))
    assert run(repeat, variant).query("protocol == 'held-out'").correct.tolist() == expected


@pytest.mark.parametrize("name", SUMMARISING)
def test_a_held_out_records_rows_change_nothing_fitted(name):
    data, method = invented(60), METHODS[name]
    train, test = np.arange(50), np.arange(50, 60)
    rows, target = data.database.tables["row"].data.copy(), data.target.copy()
    rows.loc[rows[KEY] == 59, ["a", "b"]] = 1e6
    target.loc[59, ["size", "kind"]] = -1e6, "new"
    changed = replace(data, target=target, database=Database({"row": rows}, KEY))
    classes = data.classes[train] if method.supervised else None
    [before], [after] = (
        method.run(Fold(each, train, test, 0), classes, SETTING) for each in (data, changed)
    )
    assert before.arity == after.arity
    np.testing.assert_array_equal(before.values[:-1], after.values[:-1])
    assert name == "majority" or not np.array_equal(before.values[-1], after.values[-1])


@pytest.mark.parametrize("learner", ["j48", "vote"])
def test_held_out_labels_change_no_prediction(learner, bundled):
    """With a fold's labels flipped, exactly the predictions that were wrong become right."""
    repeat = Repeat(bundled("musk1"), folds=3, seed=0)
    [fold] = repeat.folds = repeat.folds[:1]
    before = run(repeat, "ssga", setting=SETTING | {"learner": learner}).iloc[0]
    flipped = repeat.labels["real"] = repeat.labels["real"].copy()
    flipped[fold.test] ^= 1
    after = run(repeat, "ssga", setting=SETTING | {"learner": learner}).iloc[0]
    assert after.protocol == "held-out"
    assert after.correct == before.tested - before.correct


def test_shuffled_labels_score_at_chance_unless_they_can_leak(bundled):
    data, labels_alone = bundled("musk1"), SETTING | {"weights": [0, 1]}
    both = [HELD_OUT_SHUFFLED, ONCE_SHUFFLED]
    rows = pd.concat(run(Repeat(data, 5, seed), "ssga", both, labels_alone) for seed in range(8))
    totals = rows.groupby("protocol")[["correct", "tested"]].sum()
    accuracy, chance = totals.correct / totals.tested, 47 / 92
    three_errors = 3 * 0.5 / np.sqrt(8 * 92)
    assert abs(accuracy["held-out"] - chance) < three_errors
    assert accuracy["cluster-once"] > chance + three_errors


def test_folds_are_stratified_for_real_and_shuffled_labels(bundled):
    repeat = Repeat(bundled("musk1"), 10, 0)
    assert sorted(np.concatenate([fold.test for fold in repeat.folds])) == list(range(92))
    for labels in repeat.labels.values():
        assert {labels[fold.test].sum() for fold in repeat.folds} == {4, 5}
    assert 0.3 < np.mean(repeat.labels["real"] == repeat.labels["shuffled"]) < 0.7


def test_a_method_that_copies_its_labels_is_perfect_only_under_cluster_once(bundled):
    def copy_labels(fold, classes, setting):
        return [Summary(np.pad(classes, (0, len(fold.test)))[:, None], [2])]

    method = Method("Copy", "baseline", copy_labels, supervised=True)
    wanted = [AS_SLIDES, ONCE, ONCE_SHUFFLED, HELD_OUT, HELD_OUT_SHUFFLED]
    rows = pd.DataFrame(Repeat(bundled("musk1"), 5, 0).run(method, {}, wanted))
    correct = rows.groupby(["protocol", "validation", "labels"]).correct.sum()
    assert correct["cluster-once"].tolist() == [92, 92, 92]
    assert correct["held-out"].tolist() == [45, 45]


@pytest.mark.parametrize("folds", [3, 10])
@pytest.mark.parametrize("name", ["relaggs", "citation-knn", "mi-wrapper"])
def test_wekas_recordings_are_replayed_only_on_their_own_folds(name, folds, bundled):
    rows = run(Repeat(bundled("musk1"), folds, 0), name)
    assert rows.tested.sum() == 92 and rows.correct.sum() > 47  # The majority class has 47.
    with pytest.raises(LimitError, match="not recorded"):
        run(Repeat(bundled("musk1"), folds + 1, 0), name)


def test_cluster_vote_leaves_out_the_test_records_and_breaks_ties_by_the_majority():
    clusters = np.array([0, 0, 0, 0, 1, 1, 1, 2, 3, 3, 3])
    classes = np.array([0, 1, 1, 0, 0, 1, 0, 0, 1, 1, 1])
    assert cluster_vote(clusters, classes, np.array([1, 2, 6, 7])).tolist() == [0, 0, 1, 1]


def test_too_few_records_for_the_folds_are_refused():
    with pytest.raises(InputError, match=r"Lower dara\.folds"):
        Repeat(invented(12), 10, 0)


def test_the_map_is_the_first_two_principal_components():
    vectors = np.random.default_rng(0).random((30, 6))
    expected = PCA(2).fit_transform(vectors)
    assert abs(principal_plane(vectors @ vectors.T)) == pytest.approx(abs(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "per_bond", "own"),
    [("structure", 3, []), ("b1", 5, []), ("b2", 7, []), ("b3", 7, ["logp", "lumo"])],
)
def test_mutagenesis_backgrounds(name, per_bond, own, mirror, tmp_path):
    data = built_in(f"mutagenesis-{name}", tmp_path, mirror)
    bonds = data.records.tables["bond"]
    assert (len(bonds.columns), bonds.offsets[-1]) == (per_bond, 5243)
    assert list(data.records.target) == own
