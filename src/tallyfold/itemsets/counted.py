"""Itemsets with their counts as flat arrays: what miners and merges hand back."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tallyfold.common.arrow import offsets_of


class Counted(NamedTuple):
    """Itemset i is items[offsets[i] : offsets[i + 1]], ascending positions in a vocabulary."""

    offsets: np.ndarray  # int32
    items: np.ndarray  # int32
    counts: np.ndarray  # int64
    by_site: np.ndarray | None = None  # (itemsets, sites), after a merge

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, rows: np.ndarray) -> Counted:
        """The itemsets at these positions, or where this mask is set."""
        lengths = self.lengths[rows]
        offsets = offsets_of(lengths, np.int32)
        cells = np.repeat(self.offsets[:-1][rows] - offsets[:-1], lengths)
        cells += np.arange(offsets[-1], dtype=np.int32)
        by_site = None if self.by_site is None else self.by_site[rows]
        return Counted(offsets, self.items[cells], self.counts[rows], by_site)

    def order(self) -> np.ndarray:
        """Rows by falling count, then rising length, then items: the same for any algorithm."""
        # Itemsets of one length are ranked together, with as many items as fit packed in a key.
        lengths, rank = self.lengths, np.zeros(len(self.counts), np.int64)
        bits = max(1, int(self.items.max(initial=0)).bit_length())
        by_length = np.argsort(
            lengths.astype(np.min_scalar_type(lengths.max(initial=0))), kind="stable"
        )
        ends = np.cumsum(np.bincount(lengths))
        for length in range(1, len(ends)):
            rows = by_length[ends[length - 1] : ends[length]]
            starts, keys = self.offsets[rows], []
            for first in range(0, length if len(rows) else 0, 63 // bits):
                keys.append(np.zeros(len(rows), np.int64))
                for place in range(first, min(length, first + 63 // bits)):
                    keys[-1] <<= bits
                    keys[-1] |= self.items[starts + place]
            if keys:
                ordered = np.argsort(keys[0]) if len(keys) == 1 else np.lexsort(keys[::-1])
                rank[rows[ordered]] = np.arange(ends[length - 1], ends[length])
        return np.argsort(rank - self.counts * len(rank))


def singletons(items: np.ndarray, counts: np.ndarray) -> Counted:
    return Counted(np.arange(len(items) + 1, dtype=np.int32), items.astype(np.int32), counts)
