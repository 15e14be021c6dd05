import numpy as np
import pytest
from scipy import sparse, stats

from tallyfold.common.errors import InputError
from tallyfold.itemsets import generators
from tallyfold.itemsets.generators import independent, quest, site_sizes

both = pytest.mark.parametrize("draw", [quest, independent])


def matrix(baskets):
    ones = np.ones(len(baskets.items))
    shape = (len(baskets), len(baskets.vocabulary))
    return sparse.csr_array((ones, baskets.items, baskets.offsets), shape=shape).toarray()


@both
def test_baskets_depend_on_seed_and_site_alone(draw):
    def lists(rows, **which):
        return draw(rows, items=30, length=4, **which).to_arrow().to_pylist()

    assert lists(200, seed=1, site=2) == lists(500, seed=1, site=2)[:200]
    assert lists(200, seed=1, site=2) != lists(200, seed=1, site=3)
    assert lists(200, seed=1, site=2) != lists(200, seed=2, site=2)


@both
@pytest.mark.parametrize(("items", "length"), [(20, 5), (1000, 10), (5000, 60)])
def test_baskets_have_about_the_asked_length(draw, items, length):
    baskets = draw(20_000, items=items, length=length)
    tolerance = 0.01 if draw is independent else 0.12
    assert len(baskets.items) / len(baskets) == pytest.approx(length, rel=tolerance)


@both
def test_chunks_join_up(draw, monkeypatch):
    whole = draw(3000, items=30, length=4)
    monkeypatch.setattr(generators, "_CHUNK", 300)
    baskets = draw(3000, items=30, length=4)
    assert len(baskets) == 3000
    assert len(baskets.items) == pytest.approx(len(whole.items), rel=0.04)
    assert len(set(map(tuple, baskets.to_arrow().to_pylist()))) > 1500


def test_columns_are_independent_and_quests_are_not():
    def largest_z(draw, **options):
        cells = matrix(draw(50_000, items=25, length=5, **options))
        correlations = np.corrcoef(cells[:, cells.sum(axis=0) > 500].T)
        return np.abs(correlations[np.triu_indices_from(correlations, 1)]).max() * 50_000**0.5

    assert largest_z(independent) < 4.5
    assert largest_z(quest, patterns=20) > 30


@both
def test_skew_pulls_sites_apart(draw):
    def distance(skew):
        first, second = (draw(20_000, items=400, length=5, site=s, skew=skew) for s in (0, 1))
        return np.abs(first.item_counts - second.item_counts).sum()

    assert 1.5 * distance(0) < distance(0.5) < distance(1) / 1.3


def test_a_corrupted_pattern_keeps_a_uniform_subset_of_geometric_size():
    pool = generators._Patterns(np.array([0, 3]), np.arange(3), np.ones(1), np.array([0.5]))
    baskets = generators._draw(70_000, 3, pool, np.array([0.0, 1.0]), np.random.default_rng(0))
    subsets = np.bincount((matrix(baskets) @ [1, 2, 4]).astype(int), minlength=8)
    # Dropping 0, 1 or 2 items has odds 4:2:1, shared among the subsets of each size.
    odds = np.array([1 / 3, 1 / 3, 2 / 3, 1 / 3, 2 / 3, 2 / 3, 4])
    assert stats.chisquare(subsets[1:], odds * 10_000).pvalue > 0.001


def test_site_sizes_keep_the_total_and_the_ratio():
    assert site_sizes(3, 100) == [100, 100, 100]
    assert site_sizes(3, 700, imbalance=4) == [1200, 600, 300]
    assert sum(site_sizes(7, 1001, imbalance=33)) == 7007
    assert site_sizes(1, 5, imbalance=9) == [5]


@both
def test_no_rows_and_bad_settings(draw):
    assert len(draw(0)) == 0
    for bad in ({"length": 0}, {"items": 5}, {"skew": 2}, {"length": float("nan")}):
        with pytest.raises(InputError):
            draw(10, **bad)
