"""A site that the coordinator knows only from its files.

It is not a `Site`, as it cannot be asked anything during a merge. It has the one tree that its
owner mined, and the counts that its owner has sent so far.
"""

import numpy as np
import pyarrow as pa

from tallyfold.common.errors import InputError
from tallyfold.itemsets.counted import Counted
from tallyfold.itemsets.exchange.messages import Message
from tallyfold.itemsets.io.load import load
from tallyfold.itemsets.merges.fusion import UNKNOWN
from tallyfold.itemsets.results.lattice import ABSENT, subset_links
from tallyfold.itemsets.sites.protocol import LocalTree
from tallyfold.itemsets.vocabulary import Item, positions


class FileSite:
    def __init__(self, summary: Message) -> None:
        self.name, self.summary = summary.site, summary
        try:
            sets = load(summary.itemsets)
        except InputError as fault:
            raise InputError(f"{summary.path}: {fault}") from fault
        counts = np.array(summary.counts, np.int64)
        self.vocabulary = sets.vocabulary
        self._found = Counted(sets.offsets.astype(np.int32), sets.items, counts)
        self._answered: dict[tuple[Item, ...], int] = {}
        if np.any(subset_links(self._found) == ABSENT) or np.any(counts < summary.local_count):
            raise InputError(f"{summary.path} is not a complete summary. Ask for it again.")

    def add_answer(self, answer: Message) -> None:
        if answer.data != self.summary.data:
            raise InputError(
                f"{answer.path} is stale: it answers for other data than {self.summary.path} "
                "summarises. Leave it out and merge again."
            )
        self._answered.update(zip(map(tuple, answer.itemsets), answer.counts, strict=True))

    def summary_tree(self, vocabulary: pa.Array) -> LocalTree:
        """The summary's itemsets, with items numbered by their place in `vocabulary`."""
        numbers = positions(self.vocabulary, vocabulary)
        return LocalTree.of(self._found, self.summary.rows, self.summary.local_count, numbers)

    def answered_counts(self, itemsets: np.ndarray) -> np.ndarray:
        """The count of each of these tuples of items, or UNKNOWN if no answer gives it."""
        return np.array([self._answered.get(items, UNKNOWN) for items in itemsets], np.int64)
