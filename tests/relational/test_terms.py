from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from relational_support import shop, tables
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import KBinsDiscretizer

from tallyfold import Database, InputError, LimitError
from tallyfold.relational.dara import terms as terms_module
from tallyfold.relational.dara.binning import Encoding
from tallyfold.relational.dara.tfidf import VectorSpace


def records_of(rows, count=None):
    rows = pd.DataFrame(rows)
    X = pd.DataFrame({"k": range(count or rows.k.max() + 1)})
    return Database({"t": rows}, "k").records(X)


def bags(space, counts=None):
    names = space.terms.names()
    counts = space.counts if counts is None else counts
    return [{names[i]: row[i] for i in np.flatnonzero(row)} for row in counts.toarray()]


ROWS = {"k": [0, 0, 1], "a": list("xxy"), "b": list("xyy"), "c": list("uuv")}


@pytest.mark.parametrize(
    ("p", "first"),
    [
        (1, {"t.a=x": 2, "t.b=x": 1, "t.b=y": 1, "t.c=u": 2}),
        (2, {"t.a=x & t.b=x": 1, "t.a=x & t.b=y": 1, "t.c=u": 2}),
        ("all", {"t.a=x & t.b=x & t.c=u": 1, "t.a=x & t.b=y & t.c=u": 1}),
        (9, {"t.a=x & t.b=x & t.c=u": 1, "t.a=x & t.b=y & t.c=u": 1}),
    ],
)
def test_a_term_joins_p_attributes_and_keeps_its_position(p, first):
    assert bags(VectorSpace(records_of(ROWS), p))[0] == first


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), p=st.integers(1, 6), chunk=st.sampled_from([7, 10**6]))
def test_counts_equal_those_of_a_plain_counter(seed, p, chunk):
    random = np.random.default_rng(seed)
    cells = random.choice(np.array(["x", "y", "z", None]), (60, 5))
    owners = random.integers(0, 14, 60)
    records = records_of(pd.DataFrame(cells, columns=list("abcde")).assign(k=owners), 16)
    expected = [Counter() if k in owners else Counter(["no t"]) for k in range(16)]
    for owner, row in zip(owners, cells, strict=True):
        words = [
            f"t.{c}={v}" if v else f"t.{c} is missing" for c, v in zip("abcde", row, strict=True)
        ]
        expected[owner].update(" & ".join(words[i : i + p]) for i in range(0, 5, p))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(terms_module, "_CELLS_PER_CALL", chunk)
        space = VectorSpace(records, p)
        assert bags(space) == expected == bags(space, space.terms.count(records))


def test_wide_rows_that_differ_in_one_attribute_are_different_terms():
    rows = pd.DataFrame(np.eye(200)).assign(k=range(200))
    assert VectorSpace(records_of(rows), "all").counts.sum(axis=0).tolist() == [1] * 200 + [0]


def test_tf_idf_and_cosines_agree_with_scikit_learn():
    X, _, orders = shop()
    space = VectorSpace(Database(**tables(orders)).records(X))
    counts = space.counts.toarray()[:, :-1]
    # scikit-learn's unsmoothed idf is log(n / df) + 1.
    weights = counts * (TfidfTransformer(smooth_idf=False).fit(counts).idf_ - 1)
    unit = weights / np.linalg.norm(weights, axis=1, keepdims=True)
    np.testing.assert_allclose(space.vectors.toarray()[:, :-1], unit, atol=1e-12)
    np.testing.assert_allclose(space.similarity, cosine_similarity(weights), atol=1e-12)


def test_records_with_no_weighted_term_are_like_each_other_alone():
    space = VectorSpace(records_of({"k": [0, 1, 2, 2], "a": list("xxxy")}))
    assert space.similarity.tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize("binning", ["quantile", "uniform"])
def test_bins_agree_with_scikit_learn(binning):
    values = np.random.default_rng(0).lognormal(size=3000)
    records = records_of({"k": np.arange(3000) % 7, "v": values})
    bags = records.tables["t"]
    column = bags.columns["t.v"].values[:, None]
    expected = KBinsDiscretizer(6, encode="ordinal", strategy=binning).fit_transform(column)
    assert Encoding(records, 6, binning).codes(bags)[0].tolist() == expected.ravel().tolist()


def test_a_column_of_mostly_zeros_keeps_zero_apart():
    values = [0.0] * 95 + [1.5, 2.5, 3.5, 4.5, 5.5]
    space = VectorSpace(records_of({"k": np.arange(100) % 4, "v": values}), bins=3)
    assert space.terms.names() == ["t.v below 1.5", "t.v from 1.5", "no t"]


def test_too_many_terms_are_refused(monkeypatch):
    monkeypatch.setattr(terms_module, "MAX_TERMS", 3)
    with pytest.raises(LimitError, match=r"more than 3 distinct terms. Lower p"):
        VectorSpace(records_of(ROWS))


def test_vectors_of_another_space_do_not_reach_the_kernel():
    records = records_of(ROWS)
    with pytest.raises(InputError, match="this space's"):
        VectorSpace(records, "all").compare(VectorSpace(records, 1).vectors)
