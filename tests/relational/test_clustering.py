from itertools import combinations, product

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score

from tallyfold import InputError
from tallyfold.relational.dara import genetic
from tallyfold.relational.dara.fitness import ClusterScorer, davies_bouldin, gini
from tallyfold.relational.dara.kmeans import kmeans
from tallyfold.relational.dara.reduction import reduce_records
from tallyfold.relational.dara.search import SEARCHES, search_clusters


def blobs(count=60, spread=0.15, seed=0):
    random = np.random.default_rng(seed)
    truth = np.arange(count) % 3
    vectors = np.eye(6)[truth] + spread * random.random((count, 6))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors, vectors @ vectors.T, truth


def on_a_circle(*degrees):
    angles = np.radians(degrees)
    return np.cos(angles[:, None] - angles)


@pytest.mark.parametrize("clusters", [2, 5, 30])
def test_davies_bouldin_agrees_with_scikit_learn(clusters):
    vectors, similarity, _ = blobs(spread=1)
    labels = np.random.default_rng(clusters).integers(clusters, size=60)
    assert davies_bouldin(similarity, labels) == pytest.approx(
        davies_bouldin_score(vectors, labels)
    )


def test_gini_is_the_size_weighted_impurity():
    # Three a and one b give 1 - 9/16 - 1/16; b and c give 1/2.
    assert gini([0, 0, 0, 0, 7, 7], list("aaabbc")) == pytest.approx((4 * 3 / 8 + 2 / 2) / 6)


def test_a_chromosome_is_measured_as_the_clustering_that_it_stands_for():
    vectors, similarity, truth = blobs(spread=2)
    components = reduce_records(similarity)
    centres = np.array([vectors[components.labels == c].sum(0) for c in range(len(components))])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    chromosomes = np.random.default_rng(0).random((20, len(components))) < 0.2
    chromosomes[:, :2] = True
    for bits, measured in zip(
        chromosomes, ClusterScorer(components, truth).measure(chromosomes), strict=True
    ):
        labels = (centres @ centres[bits].T).argmax(axis=1)[components.labels]
        assert measured == pytest.approx(
            [davies_bouldin_score(vectors, labels), gini(labels, truth)]
        )


def test_reduction_links_nearest_neighbours_within_the_scale():
    similarity = on_a_circle(0, 1, 3, 40, 41, 90)
    assert reduce_records(similarity).labels.tolist() == [0, 0, 0, 1, 1, 2]
    assert reduce_records(similarity, 100, "once").labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert len(reduce_records(similarity, 0)) == 6
    assert reduce_records(on_a_circle(5, 9, 5, 5), 0).labels.tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_repeated_linking_is_the_slides_loop(scale):
    _, similarity, _ = blobs(spread=2)
    found = reduce_records(similarity, scale)
    groups = [[record] for record in range(60)]

    def distance(pair):
        return (1 - similarity[np.ix_(*pair)]).min()

    while distance(pair := min(combinations(groups, 2), key=distance)) <= found.reach:
        groups = [group for group in groups if group not in pair] + [pair[0] + pair[1]]
        if len(groups) == 1:
            break
    assert {frozenset(group) for group in groups} == {
        frozenset(np.flatnonzero(found.labels == label)) for label in range(len(found))
    }
    assert scale < 2 or len(found) < len(reduce_records(similarity, scale, "once"))


def test_kmeans_finds_plain_clusters_and_ends_at_a_fixed_point():
    _, similarity, truth = blobs()
    assert adjusted_rand_score(kmeans(similarity, 3).labels, truth) == 1
    vectors, similarity, _ = blobs(spread=3)
    found = kmeans(similarity, 7)
    centres = np.array([vectors[found.labels == k].sum(axis=0) for k in range(7)])
    cosines = vectors @ centres.T / np.linalg.norm(centres, axis=1)
    np.testing.assert_allclose(found.cosines(similarity), cosines)
    assert (cosines.argmax(axis=1) == found.labels).all()
    assert (np.diff(np.bincount(found.labels)) <= 0).all()


def test_kmeans_makes_no_more_clusters_than_there_are_distinct_records():
    assert kmeans(on_a_circle(0, 0, 50, 50, 50), 4).labels.tolist() == [1, 1, 0, 0, 0]


@pytest.mark.parametrize("fitness", ["linear", "reciprocal"])
def test_the_search_finds_the_best_of_all_chromosomes(fitness):
    _, similarity, truth = blobs(16, spread=2)
    components = reduce_records(similarity)
    every = np.array([c for c in product([0, 1], repeat=len(components)) if 2 <= sum(c) <= 4])
    dbi, gi = np.maximum(ClusterScorer(components, truth).measure(every), 1e-6).T
    best = (1 / (2 * dbi + 3 * gi) if fitness == "linear" else 2 / dbi + 3 / gi).max()
    found = search_clusters(components, truth, fitness=fitness, weights=(2, 3), mutation=0.1)
    assert found.history[-1] == pytest.approx(best)


def test_the_history_ends_at_the_fitness_of_the_clustering_returned():
    _, similarity, truth = blobs(spread=3)
    found = search_clusters(reduce_records(similarity), truth, fitness="linear", generations=30)
    objective = davies_bouldin(similarity, found.labels) + gini(found.labels, truth)
    assert len(found.history) == 31
    assert (np.diff(found.history) >= 0).all()
    assert found.history[0] < found.history[-1] == pytest.approx(1 / objective)
    assert (found.assign(similarity) == found.labels).all()


def test_without_a_guard_nearly_every_component_is_a_cluster():
    components = reduce_records(blobs(spread=5)[1], scale=0)
    assert search_clusters(components, max_clusters=None).n_clusters > 50
    assert search_clusters(components).n_clusters <= 8
    assert search_clusters(components, max_clusters=3).n_clusters <= 3


def test_labels_make_clusters_purer():
    _, similarity, truth = blobs(spread=4)
    components = reduce_records(similarity)
    guided = search_clusters(components, truth)
    assert gini(guided.labels, truth) < gini(search_clusters(components).labels, truth)


def test_the_searches_start_alike_and_swaps_beat_as_many_random_chromosomes():
    _, similarity, truth = blobs(150, spread=4)
    components = reduce_records(similarity)
    for seed in range(3):
        found = {s: search_clusters(components, truth, search=s, seed=seed) for s in SEARCHES}
        assert len({(each.history[0], len(each.history)) for each in found.values()}) == 1
        assert found["swap"].history[-1] > found["random"].history[-1]
        assert found["swap"].n_clusters <= found["swap"].cap == 13


def test_the_slides_initial_population_starts_mostly_on_the_cap():
    components = reduce_records(blobs(spread=5)[1], scale=0)
    sizes = {
        initial: [
            search_clusters(components, initial=initial, population=2, generations=0, seed=seed)
            for seed in range(40)
        ]
        for initial in ("slides", "guarded")
    }
    on_cap = {name: np.mean([c.n_clusters == 8 for c in found]) for name, found in sizes.items()}
    assert on_cap["guarded"] < 0.5 < on_cap["slides"]


def test_the_operators_act_at_their_stated_rates():
    state = np.array([1], np.uint64)
    zeros = np.zeros((2000, 100), np.uint8)
    genetic._mutate(zeros, 0.01, state)
    assert zeros.mean() == pytest.approx(0.01, rel=0.1)
    pairs = np.tile(np.array([[0], [1]], np.uint8), (2000, 10))
    genetic._cross(pairs, 0.25, state)
    assert (pairs[::2] + pairs[1::2] == 1).all()
    assert pairs[::2].any(axis=1).mean() == pytest.approx(0.25, abs=0.03)
    chosen = genetic._roulette(np.cumsum(np.tile([1.0, 3.0], 1000)), state)
    assert (chosen % 2).mean() == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(
    "call",
    [
        lambda s: kmeans(s[:5], 2),
        lambda s: kmeans(s * np.nan, 2),
        lambda s: kmeans(s, 2).assign(s[:, :5]),
        lambda s: search_clusters(reduce_records(s), np.zeros(5)),
        lambda s: ClusterScorer(reduce_records(s)).measure(np.ones((1, 1))),
        lambda s: davies_bouldin(s, [0, 1]),
        lambda s: gini([0, 1], [0]),
    ],
)
def test_arrays_of_the_wrong_shape_do_not_reach_a_kernel(call):
    with pytest.raises(InputError):
        call(blobs()[1])
