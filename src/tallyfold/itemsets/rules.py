"""Association rules and their measures."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tallyfold.common.arrow import to_arrow, to_lists
from tallyfold.common.errors import InputError, LimitError
from tallyfold.common.jit import kernel
from tallyfold.common.threads import stop_flag, stoppable
from tallyfold.itemsets.counted import Counted
from tallyfold.itemsets.lattice import ABSENT, subset_links
from tallyfold.itemsets.query import UNLIMITED, as_items, check_whole, exact, shown
from tallyfold.itemsets.results import Itemsets, as_frame
from tallyfold.itemsets.vocabulary import labelled, look_up

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_RULES = 10_000_000
_MOST_RULES = 2**31 // 32
SIDES = ("antecedent", "consequent")
MEASURES = (
    "support", "confidence", "lift", "leverage", "conviction", "jaccard", "kulczynski", "zhang",
)  # fmt: skip


class Rules:
    """Rules antecedent -> consequent, a row each, with their count and `MEASURES`."""

    def __init__(self, table: pa.Table, rows: int) -> None:
        self._table, self.rows = table, rows

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<{len(self):,} rules of {self.rows:,} baskets>"

    def sorted(self, by: str = "lift", first: int | None = None) -> Rules:
        """By a measure, highest first, and then by count. `first` keeps only that many."""
        if by not in MEASURES:
            raise InputError(f"Rules are sorted by one of {', '.join(MEASURES)}, not {by!r}.")
        ordered = self._table.sort_by([(by, "descending"), ("count", "descending")])
        return Rules(ordered[:first], self.rows)

    def to_arrow(self) -> pa.Table:
        return self._table

    def to_pandas(self, tuples: bool = False) -> pd.DataFrame:
        """As `to_arrow`. The sides stay Arrow lists, or become hashable `tuples`."""
        return as_frame(self._table, tuples)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write CSV or Parquet, as the name says."""
        from tallyfold.itemsets.storage import save

        save(self._table, path, "rules", self.rows)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Rules:
        from tallyfold.itemsets.storage import load

        return Rules(*load(path, "rules", SIDES, MEASURES))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Confidence against support, coloured by lift."""
        from tallyfold.itemsets.plots import plot_rules

        return plot_rules(self, ax)


def derive(
    found: Itemsets,
    min_confidence: Any,
    min_lift: Any,
    consequent: Any,
    max_antecedent: int | None,
    max_consequent: int | None,
    max_rules: int | None,
) -> Rules:
    confidence = exact(min_confidence, "min_confidence")
    if not 0 <= confidence <= 1:
        raise InputError(f"min_confidence is a share from 0 to 1, not {shown(confidence)}.")
    check_whole(max_antecedent, "max_antecedent")
    check_whole(max_consequent, "max_consequent")
    check_whole(max_rules, "max_rules")
    sets, links = _with_subsets(found)
    allowed = np.ones(len(found.vocabulary), bool)
    sizes = [1, int(max_consequent or UNLIMITED), int(max_antecedent or UNLIMITED)]
    if consequent is not None:
        fixed = look_up(named := as_items(consequent), found.vocabulary)
        if not named or (np.any(fixed < 0) and len(found)):
            raise InputError(f"The consequent {consequent!r} is not among the items.")
        allowed = np.isin(np.arange(len(allowed)), fixed)
        sizes[:2] = len(fixed), min(len(fixed), sizes[1])

    # The least count of a rule with each antecedent, in exact arithmetic.
    distinct, places = np.unique(sets.counts, return_inverse=True)
    top, bottom = confidence.as_integer_ratio()
    least = np.array([-(-count * top // bottom) for count in distinct.tolist()], np.int64)[places]
    lift = 0.0 if min_lift is None else float(exact(min_lift, "min_lift"))

    limit = min(max_rules or MAX_RULES, _MOST_RULES)
    splits = np.empty((limit + 1, 3), np.int32)
    offsets, items, counts, _ = sets
    fewest, most, most_left = sizes
    size = stoppable(
        lambda: _split(
            offsets, items, counts, links, len(found), least, lift, found.rows, allowed,
            fewest, most, most_left, stop_flag(), splits,
        )
    )  # fmt: skip
    if size > limit:
        raise LimitError(
            f"There are over {limit:,} rules, the limit. Raise min_confidence or min_lift, set "
            "consequent, max_consequent or max_antecedent"
            + (", or raise max_rules." if limit < _MOST_RULES else ".")
        )
    whole, left, right = splits[:size].T
    room = size * int(sets.lengths.max(initial=0))
    itemsets = to_lists(sets.offsets, labelled(sets.items, found.vocabulary, room))
    columns = _measures(sets.counts[whole], sets.counts[left], sets.counts[right], found.rows)
    sides = [itemsets.take(to_arrow(side)) for side in (left, right)]
    table = pa.Table.from_arrays([*sides, *map(to_arrow, columns.values())], [*SIDES, *columns])
    return Rules(table, found.rows)


def _with_subsets(found: Itemsets) -> tuple[Counted, np.ndarray]:
    """The itemsets, followed by those that filters dropped, and the links among them all."""
    sets, whole = found.counted, found.whole
    if whole is not None:
        sets = Counted(
            np.append(sets.offsets, whole.offsets[1:] + sets.offsets[-1]),
            np.append(sets.items, whole.items),
            np.append(sets.counts, whole.counts),
        )
    links = subset_links(sets)
    if np.any(links == ABSENT):
        raise InputError(
            "Rules need the counts of every subset, and some are missing. Mine all itemsets: not "
            "closed or maximal, no required items (use consequent), and if saved, no min_length."
        )
    return sets, links


def _measures(count: np.ndarray, left: np.ndarray, right: np.ndarray, rows: int) -> dict[str, Any]:
    """Worked from whole numbers, so that independence gives a lift of exactly 1."""
    both, total = count.astype(float), float(rows)
    left, right = left.astype(float), right.astype(float)
    surplus, confidence = both * total - left * right, both / left
    spread = np.maximum(both * (total - left), left * (right - both))
    conviction = np.full(len(both), np.inf)
    np.divide(left * (total - right), total * (left - both), out=conviction, where=left > both)
    return {
        "count": count,
        "support": both / total,
        "confidence": confidence,
        "lift": both * total / (left * right),
        "leverage": surplus / total**2,
        "conviction": conviction,
        "jaccard": both / (left + right - both),
        "kulczynski": (confidence + both / right) / 2,
        "zhang": np.divide(surplus, spread, out=np.zeros(len(both)), where=spread > 0),
    }


@kernel
def _split(
    offsets: np.ndarray,
    items: np.ndarray,
    counts: np.ndarray,
    links: np.ndarray,
    itemsets: int,
    least: np.ndarray,
    min_lift: float,
    rows: int,
    allowed: np.ndarray,
    min_consequent: int,
    max_consequent: int,
    max_antecedent: int,
    stop: np.ndarray,
    splits: np.ndarray,
) -> int:
    """Move items to the consequent one by one, last first: confidence can only fall.

    Writes (itemset, antecedent, consequent) rows. As every subset is present, an itemset has at
    most 31 items.
    """
    antecedents, moved, places = (
        np.empty(33, np.int64),
        np.zeros(33, np.int64),
        np.empty(33, np.int64),
    )
    alone = np.empty(len(allowed), np.int32)
    for row in range(len(counts)):
        if offsets[row + 1] - offsets[row] == 1:
            alone[items[offsets[row]]] = row
    found = 0
    for row in range(itemsets):
        size = offsets[row + 1] - offsets[row]
        if size < 2 or size > max_antecedent + max_consequent or stop[0]:
            continue
        depth, antecedents[0], places[0] = 0, row, size
        while depth >= 0:
            places[depth] -= 1
            place = places[depth]
            if place < 0:
                depth -= 1
                continue
            item, left = items[offsets[row] + place], links[offsets[antecedents[depth]] + place]
            if not allowed[item] or counts[row] < least[left]:
                continue
            taken = moved[depth] | 1 << place
            if depth + 1 >= min_consequent and size - depth - 1 <= max_antecedent:
                right = row if depth else alone[item]
                for other in range(size - 1 if depth else -1, -1, -1):
                    if not taken >> other & 1:
                        right = links[offsets[right] + other]
                if counts[row] * float(rows) / (counts[left] * float(counts[right])) >= min_lift:
                    splits[found, 0], splits[found, 1], splits[found, 2] = row, left, right
                    found += 1
                    if found == len(splits):
                        return found
            if depth + 1 < min(max_consequent, size - 1):
                depth += 1
                antecedents[depth], moved[depth], places[depth] = left, taken, place
    return found
