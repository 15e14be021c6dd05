"""`tallyfold.mine` and `tallyfold.mine_sites`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from tallyfold.common.errors import InputError
from tallyfold.common.threads import stoppable, thread_count
from tallyfold.itemsets.counted import Counted
from tallyfold.itemsets.fast.miner import mine_fast
from tallyfold.itemsets.inputs import Reading, load_for
from tallyfold.itemsets.query import MAX_ITEMSETS, Query, as_items, support_of
from tallyfold.itemsets.results import Itemsets
from tallyfold.itemsets.selection import filtering, select
from tallyfold.itemsets.vocabulary import Item, required_items

# Called with what is being done and, where known, how many of how many steps are finished.
Progress = Callable[[str, int, int], None]


def mine(
    data: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    top_k: int | None = None,
    kind: str = "all",
    min_length: int = 1,
    max_length: int | None = None,
    require: Iterable[Item] | Item = (),
    exclude: Iterable[Item] | Item = (),
    max_itemsets: int = MAX_ITEMSETS,
    miner: str = "fast",
    threads: int | None = None,
    **reading: Any,
) -> Itemsets:
    """The frequent itemsets of one body of baskets.

    >>> dict(mine([["tea", "milk"], ["tea"]], min_support=0.5).sorted())
    {('tea',): 2, ('milk',): 1, ('milk', 'tea'): 1}

    Args:
        data: a path, a list of baskets, a data frame or a scipy sparse matrix.
        min_support: the least share of the baskets; or give min_count, top_k, or both.
        top_k: keep the k most frequent. Ties go to the shorter itemset, then the smaller items.
        kind: "all", "closed" or "maximal".
        require: items that every itemset must hold.
        exclude: items to take out of the baskets first.
        miner: "fast", or the thesis's "apriori-tfp".
        threads: all available cores by default. The result is the same for any number.
        reading: id_column, item_column, layout, delimiter, encoding and sheet.
    """
    query = Query(
        min_support, min_count, top_k, kind, min_length, max_length,
        as_items(require), as_items(exclude), max_itemsets,
    )  # fmt: skip
    cores = thread_count(threads)
    baskets, rows = load_for(query, data, Reading.of(reading), cores)

    def find(count: int, kind: str, length: int, limit: int) -> Counted:
        return mine_fast(baskets, count, kind=kind, max_length=length, limit=limit, threads=cores)

    def find_by_site(count: int, length: int, limit: int) -> Counted:
        local = stoppable(lambda: site.local_tree(count, length, limit))
        nodes = np.arange(1, len(local.tree))
        offsets, items = local.tree.itemsets(nodes)
        return Counted(offsets, items, local.counts[1:].astype(np.int64))

    if miner != "fast":
        from tallyfold.itemsets.sites import Site

        site = Site(baskets, miner)
    finder = find if miner == "fast" else filtering(find_by_site)
    required = required_items(query, baskets.vocabulary)
    found, whole = select(query, finder, rows, np.array([len(baskets)]), required)
    return Itemsets(found, baskets.vocabulary, rows, whole=whole)


def mine_sites(
    sites: Iterable[Any] | Mapping[str, Any],
    min_support: float | None = None,
    *,
    algorithm: str = "bounded",
    min_count: int | None = None,
    top_k: int | None = None,
    kind: str = "all",
    min_length: int = 1,
    max_length: int | None = None,
    require: Iterable[Item] | Item = (),
    exclude: Iterable[Item] | Item = (),
    max_itemsets: int = MAX_ITEMSETS,
    miner: str = "fast",
    threads: int | None = None,
    client: Any = None,
    progress: Progress = lambda stage, done, total: None,
    **reading: Any,
) -> Itemsets:
    """Exactly what `mine` finds in all the sites' baskets together, without pooling them.

    Args:
        sites: each site's data, in any form that `mine` takes; or a mapping from names to data.
        algorithm: "bounded", or the thesis's "benchmark", "brute-force", "apriori", "hybrid-1"
            or "hybrid-2". The result's `traffic` says what it cost.
        client: a Dask client. The sites are then loaded on its workers, and stay there.
        progress: called with a stage's name, the steps done and their total (0 if unknown).

    The other arguments are those of `mine`.
    """
    from tallyfold.itemsets.coordinator import Coordinator
    from tallyfold.itemsets.hosting import hosted
    from tallyfold.itemsets.merges import merge_named

    query = Query(
        min_support, min_count, top_k, kind, min_length, max_length,
        as_items(require), as_items(exclude), max_itemsets,
    )  # fmt: skip
    merge, cores = merge_named(algorithm), thread_count(threads)
    if (
        isinstance(sites, str | os.PathLike)
        or hasattr(sites, "shape")
        or not isinstance(sites, Iterable)
    ):
        raise InputError("mine_sites takes a list with each site's data. For one site, use mine.")
    with hosted(sites, query, Reading.of(reading), miner, cores, client, progress) as opened:
        # Threads only wait for remote sites, so each of those gets its own.
        waiting = cores if client is None else min(len(opened), 64) or 1
        task = Coordinator(opened, threads=waiting, report=lambda stage: progress(stage, 0, 0))

        def find_all(count: int, length: int, limit: int) -> Counted:
            as_asked = min_support is not None and top_k is None and not query.require
            task.aim(support_of(min_support) if as_asked else count)
            task.max_length, task.limit = length, limit
            return merge.run(task).counted()

        required = required_items(query, task.vocabulary)
        found, whole = select(query, filtering(find_all), task.rows, task.baskets, required)
    return Itemsets(found, task.vocabulary, task.rows, task.traffic, task.names, whole)
