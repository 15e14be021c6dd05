"""A site that lives on a Dask worker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tallyfold.itemsets.sites.protocol import Introduction, LocalTree, Offer, Site
from tallyfold.itemsets.tfp.ttree import TTree


def _ask(site: Site, request: str, *arguments: Any) -> Any:
    return getattr(site, request)(*arguments)


@dataclass
class DaskSite:
    """A `Site` that passes each request to a `LocalSite`, held by the Dask future `site`.

    No answer depends on an earlier request. So if a worker dies, Dask loads its sites on another
    and the merge goes on.
    """

    name: str
    client: Any
    site: Any

    def _submit(self, request: str, *arguments: Any) -> Any:
        # Prefer the worker that holds the site. An idle one would first copy the baskets over.
        holders = self.client.who_has([self.site]).get(self.site.key) or None
        placing = {"workers": list(holders), "allow_other_workers": True} if holders else {}
        return self.client.submit(_ask, self.site, request, *arguments, pure=False, **placing)

    def introduce(self) -> Introduction:
        return self._submit("introduce").result()

    def joined(self, vocabulary: pa.Array) -> DaskSite:
        return DaskSite(self.name, self.client, self._submit("joined", vocabulary))

    def local_tree(self, threshold: int, max_length: int, limit: int) -> LocalTree:
        return self._submit("local_tree", threshold, max_length, limit).result()

    def count(self, tree: TTree, nodes: np.ndarray) -> np.ndarray:
        return self._submit("count", *tree.subtree(nodes)).result()

    def next_level(self, known: TTree, threshold: int, limit: int) -> Offer:
        return self._submit("next_level", known, threshold, limit).result()

    def follow_up(self, tree: TTree, nodes: np.ndarray) -> tuple[np.ndarray, int]:
        return self._submit("follow_up", tree, nodes).result()
