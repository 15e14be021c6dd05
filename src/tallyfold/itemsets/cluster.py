"""A site that lives on a Dask worker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tallyfold.itemsets.sites import Description, LocalTree, Site
from tallyfold.itemsets.ttree import TTree


@dataclass
class RemoteSite:
    """Each request is a task on the site's future, and none changes the site.

    So if a worker dies, Dask loads the partition on another and the merge goes on.
    """

    name: str
    client: Any
    site: Any

    def _submit(self, method: Any, *args: Any) -> Any:
        # Pinned loosely to the site's worker: an idle one would otherwise copy the baskets over.
        holders = self.client.who_has([self.site]).get(self.site.key) or None
        placing = {"workers": list(holders), "allow_other_workers": True} if holders else {}
        return self.client.submit(method, self.site, *args, pure=False, **placing)

    def describe(self) -> Description:
        return self._submit(Site.describe).result()

    def joined(self, vocabulary: pa.Array) -> RemoteSite:
        return RemoteSite(self.name, self.client, self._submit(Site.joined, vocabulary))

    def local_tree(self, threshold: int, max_length: int, limit: int) -> LocalTree:
        return self._submit(Site.local_tree, threshold, max_length, limit).result()

    def next_level(self, known: TTree, threshold: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
        return self._submit(Site.next_level, known, threshold, limit).result()

    def count(self, tree: TTree, nodes: np.ndarray) -> np.ndarray:
        return self._submit(Site.count, *tree.subtree(nodes)).result()

    def follow_up(self, tree: TTree, nodes: np.ndarray) -> tuple[np.ndarray, int]:
        return self._submit(Site.follow_up, tree, nodes).result()
