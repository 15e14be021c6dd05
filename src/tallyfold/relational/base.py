"""What the relational estimators share: finding each record's rows, and checking X and y."""

import copy
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tallyfold.common.errors import InputError
from tallyfold.relational.data.database import TARGET, Database
from tallyfold.relational.data.records import Records
from tallyfold.relational.data.schema import as_frame, declared, with_new_rows
from tallyfold.relational.labels import encode_labels, require_same_order


class RelationalEstimator(BaseEstimator):
    """X is the target table with its key. Child rows are looked up afresh on every call."""

    children: Any
    key: str | None
    cutoff: str | None
    random_state: Any

    def __sklearn_clone__(self) -> Self:
        """Share the tables, which are never changed, instead of copying them for each fold."""
        bare = copy.copy(self)
        bare.children = None
        twin = BaseEstimator.__sklearn_clone__(bare)
        twin.children = self.children
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _training_records(self, X: Any) -> Records:
        target = self._target(X, reset=True)
        database = self._database(self.children)
        records = database.records(target, self.cutoff)
        database.require_matches(target, records)
        self._tables = list(records.tables)
        return records

    def _records(self, X: Any, children: Any) -> Records:
        check_is_fitted(self)
        target = self._target(X, reset=False)
        tables = self.children if children is None else children
        if children is not None and not isinstance(children, Database):
            known = self.children.tables if isinstance(self.children, Database) else self.children
            tables = with_new_rows(declared(known or {}), children)
        records = self._database(tables).records(target, self.cutoff)
        if missing := [name for name in self._tables if name not in records.tables]:
            raise InputError(f"children has no table {missing[0]!r}, which was there at fit.")
        has_rows = [bags.offsets[-1] > 0 for bags in records.tables.values()]
        if children is None and has_rows and not any(has_rows):
            warnings.warn(
                "None of these records has a child row. If their rows are in other tables than "
                "those given at fit, pass them as children=...",
                stacklevel=3,
            )
        return records

    def _database(self, children: Any) -> Database:
        if not isinstance(children, Database):
            return Database(children, self.key)
        if self.key not in (None, children.key):
            raise InputError(f"key is {self.key!r}, but the Database has key {children.key!r}.")
        return children

    def _target(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas"):
            frame = as_frame(X, TARGET)
            if not reset and set(frame.columns) == set(getattr(self, "feature_names_in_", ())):
                X = frame = frame[list(self.feature_names_in_)]
            elif not isinstance(X, pd.DataFrame):
                X = frame
        else:
            X = check_array(X, dtype=None, ensure_all_finite=False)
            frame = pd.DataFrame(X).add_prefix("x")
        if len(frame) == 0:
            raise InputError("The target table has no rows.")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return frame

    def _classes(self, X: Any, y: Any, records: int) -> tuple[np.ndarray, np.ndarray]:
        """The distinct labels, and each record's place among them."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        key = self.children.key if isinstance(self.children, Database) else self.key
        require_same_order(X, y, key)
        return encode_labels(y, records)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer) and self.random_state >= 0:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _check_input_features(self, input_features: Any) -> None:
        check_is_fitted(self)
        if input_features is None:
            return
        if len(input_features) != self.n_features_in_:
            raise InputError("input_features should have length equal to the number of features.")
        if not np.array_equal(input_features, getattr(self, "feature_names_in_", input_features)):
            raise InputError("input_features is not equal to feature_names_in_.")


def with_index_of(X: Any, result: pd.DataFrame) -> pd.DataFrame:
    """`result` under X's index, if it has one."""
    return result.set_axis(X.index) if isinstance(X, pd.DataFrame) else result
