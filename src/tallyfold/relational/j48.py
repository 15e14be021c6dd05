"""J48, Quinlan's C4.5 decision tree as Weka runs it, as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from tallyfold.common.errors import InputError
from tallyfold.relational import j48_tree
from tallyfold.relational.j48_columns import describe, encode
from tallyfold.relational.j48_nodes import ATTRIBUTE, COUNTS, THRESHOLD, TIE, WEIGHT, Floats


class J48Classifier(ClassifierMixin, BaseEstimator):
    """A C4.5 decision tree, with the defaults of Weka's J48.

    Categorical, text and boolean columns are nominal attributes, with one branch per value.
    Numbers, dates and durations are cut at a threshold. A row with a missing value goes down
    every branch in proportion, and a value unseen in training stops at the node that tests it.

    Parameters
    ----------
    confidence : the pruning confidence, above 0 and at most 0.5. Smaller values prune more.
    min_cases : a test needs two branches with at least this many training cases.
    prune : whether to prune by estimated errors.
    subtree_raising : whether pruning may replace a subtree by its largest branch.
    nominal : names or positions of columns of numbers that are to be read as nominal.

    Attributes
    ----------
    classes_ : the labels, sorted. A tie goes to the first.
    n_leaves_ : the number of leaves, empty ones included.

    Examples
    --------
    >>> days = pd.DataFrame({"sky": ["sun"] * 4 + ["rain"] * 4, "wind": [3, 9, 4, 8] * 2})
    >>> print(J48Classifier().fit(days, ["go"] * 4 + ["stay"] * 4).export_text())
    sky = rain: stay (4)
    sky = sun: go (4)
    """

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_cases: int = 2,
        prune: bool = True,
        subtree_raising: bool = True,
        nominal: Sequence[str | int] | None = None,
    ) -> None:
        self.confidence = confidence
        self.min_cases = min_cases
        self.prune = prune
        self.subtree_raising = subtree_raising
        self.nominal = nominal

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        settings = j48_tree.Settings(
            self.confidence, self.min_cases, self.prune, self.subtree_raising
        )
        table = self._table(X, y=y, reset=True)
        if 0 in table.shape:
            raise InputError(f"J48 needs at least one row and one column, not {table.shape}.")
        labels = column_or_1d(_in_order_of(X, y), warn=True)
        check_consistent_length(table, labels)
        if pd.isna(labels).any():
            raise InputError("The labels y contain NaN. Drop the rows that have no label.")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.attributes_ = describe(table, self._nominal_positions(table))
        arity = [attribute.arity for attribute in self.attributes_]
        cases = j48_tree.Cases(encode(self.attributes_, table), codes, arity)
        self.tree_ = j48_tree.fit(cases, settings=settings)
        self.n_leaves_ = self.tree_.leaves
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The class shares of the training cases in the leaves that each row reaches."""
        check_is_fitted(self)
        return self.tree_.predict_proba(encode(self.attributes_, self._table(X, reset=False)))

    def predict(self, X: Any) -> NDArray[Any]:
        chosen = j48_tree.likeliest(self.predict_proba(X))
        return self.classes_[chosen]

    def export_text(self) -> str:
        """The tree as Weka lays it out. A leaf ends in (training cases/those misclassified)."""
        check_is_fitted(self)
        tree, lines = self.tree_, []
        for node, parent, depth in tree.walk():
            line = "|   " * (depth - 1)
            if node:
                attribute = self.attributes_[int(tree.nodes[parent, ATTRIBUTE])]
                branch = tree.children(parent).index(node)
                line += attribute.condition(branch, tree.nodes[parent, THRESHOLD])
            if not tree.children(node):
                line += self._leaf_text(node, parent)
            lines.append(line)
        return "\n".join(filter(None, lines))

    def _leaf_text(self, node: int, parent: int) -> str:
        nodes = self.tree_.nodes
        cases = nodes[node, WEIGHT]
        label = j48_tree.likeliest(nodes[[node if cases > TIE else parent], COUNTS:])[0]
        wrong = cases - nodes[node, COUNTS + label]
        shown = [cases, wrong] if wrong > TIE else [cases]
        counts = "/".join(np.format_float_positional(count, 2, trim="-") for count in shown)
        return f": {self.classes_[label]} ({counts})"

    def _table(self, X: Any, **checks: Any) -> pd.DataFrame:
        if hasattr(X, "to_pandas"):  # polars and Arrow
            X = X.to_pandas()
        table = X
        if not isinstance(X, pd.DataFrame):
            # Left to itself, numpy would turn the numbers in a mixed list into text.
            kind = object if isinstance(X, list | tuple) else None
            array = check_array(X, dtype=kind, ensure_all_finite=False, estimator=self)
            table = pd.DataFrame(array, copy=False).add_prefix("x")
        validate_data(self, X, skip_check_array=True, **checks)
        return table

    def _nominal_positions(self, table: pd.DataFrame) -> set[int]:
        known = {name: position for position, name in enumerate(table.columns)}
        known = dict(enumerate(range(table.shape[1]))) | known
        named = [self.nominal] if isinstance(self.nominal, str) else self.nominal
        try:
            return set() if named is None else {known[name] for name in named}
        except KeyError as error:
            raise InputError(f"nominal names {error}, which is not a column of X.") from None


def _in_order_of(X: Any, y: Any) -> Any:
    """Refuse labels whose index holds X's rows in another order: position or index may be meant."""
    indexed = isinstance(X, pd.DataFrame) and isinstance(y, pd.Series) and len(X) == len(y)
    if indexed and not X.index.equals(y.index) and y.index.isin(X.index).all():
        raise InputError(
            "y's index lists X's rows in another order. Pass y.loc[X.index] to match them "
            "by index, or y.to_numpy() to match them by position."
        )
    return y
