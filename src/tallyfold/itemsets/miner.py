"""The fast miner: lay the baskets out, search on every thread, write the itemsets."""

import numpy as np

from tallyfold.common.arrow import offsets_of
from tallyfold.common.threads import stop_flag, thread_map
from tallyfold.itemsets import layouts, search
from tallyfold.itemsets.counted import Counted, singletons
from tallyfold.itemsets.expansion import expand
from tallyfold.itemsets.query import KINDS, MAX_ITEMSETS, UNLIMITED, too_many_itemsets
from tallyfold.itemsets.transactions import Transactions

# The limit on itemsets allows this many items each, on average.
CELLS_PER_ITEMSET = 25
_THREADED_CELLS = 1 << 16
_NO_BITMAPS = np.zeros((0, 0), np.uint64)
_NO_LISTS = (np.zeros(0, np.int32), np.zeros((0, 0), np.int64), np.zeros(0, np.int64))


def mine_fast(
    baskets: Transactions,
    min_count: int,
    *,
    kind: str = "all",
    max_length: int = UNLIMITED,
    limit: int = MAX_ITEMSETS,
    threads: int = 1,
    among: np.ndarray | None = None,
) -> Counted:
    """The frequent itemsets, of the items `among` if given. Any thread count gives one order."""
    totals = baskets.item_counts
    frequent = (
        np.flatnonzero(totals >= min_count) if among is None else among[totals[among] >= min_count]
    )
    if not len(frequent) or (max_length == 1 and kind == "all"):
        if len(frequent) > limit:
            raise too_many_itemsets(limit)
        return singletons(frequent, totals[frequent])
    labels = frequent[np.argsort(-totals[frequent], kind="stable")].astype(np.int32)
    counts, size = totals[labels], len(labels)
    ranks = layouts.ranks_of(labels, len(totals))
    root, lists = _NO_BITMAPS, _NO_LISTS
    if _is_dense(len(baskets), size, int(counts.sum())):
        root = layouts.bitmaps(baskets.offsets, baskets.items, ranks, size, threads)
    else:
        lists = layouts.occurrence_lists(
            baskets.offsets, baskets.items, ranks, size, kind != "all", threads
        )

    goal = np.array([KINDS.index(kind), min_count, max_length, limit, 0, 0], np.int64)
    tasks = np.zeros((size, 5), np.int64)
    room = min(1 << 18, 4096 + 8 * len(baskets.items))
    depth = min(size, baskets.longest) + 2

    def work(worker: int) -> np.ndarray:
        state = np.array([-1, 0, worker, 0], np.int64)
        frames = np.empty((depth, 11), np.int64)
        arena, entries = np.empty(room, np.uint64), np.empty((4 * size + 4096, 3), np.int64)
        records, gathered = np.empty(2 * room, np.int32), np.empty(room, np.int32)
        while True:
            buffers = arena, entries, frames, records, gathered
            status = search.search(goal, stop_flag(), state, tasks, counts, root, *lists, *buffers)
            if status == search.DONE:
                return records
            if status == search.OVER_LIMIT:
                raise too_many_itemsets(limit)
            if status == search.ARENA_FULL:
                arena = np.empty(2 * max(len(arena), state[search.NEEDED]), np.uint64)
            elif status == search.ENTRIES_FULL:
                entries = np.empty((4 * len(entries), 3), np.int64)
            elif status == search.GATHERED_FULL:
                gathered = np.empty(3 * len(gathered), np.int32)
            else:
                full, records = (
                    records[: state[search.WRITTEN]],
                    np.empty(2 * len(records), np.int32),
                )
                records[: len(full)] = full

    records = thread_map(work, range(threads), threads, long=True)
    return _write_out(records, tasks, labels, kind, max_length, limit)


def _is_dense(rows: int, items: int, cells: int) -> bool:
    """Whether intersecting every pair of bitmaps beats walking every basket's pairs."""
    return items * items * (rows // 64 + 8) < 40 * cells + 6 * cells * cells // rows


def _write_out(
    records: list[np.ndarray],
    tasks: np.ndarray,
    labels: np.ndarray,
    kind: str,
    max_length: int,
    limit: int,
) -> Counted:
    rows, cells = offsets_of(tasks[:, search.ITEMSETS]), offsets_of(tasks[:, search.CELLS])
    if cells[-1] > min(CELLS_PER_ITEMSET * max(limit, MAX_ITEMSETS), 2**31 - 1):
        raise too_many_itemsets(limit)
    found = Counted(
        np.empty(rows[-1] + 1, np.int32),
        np.empty(cells[-1], np.int32),
        np.empty(rows[-1], np.int64),
    )
    found.offsets[0] = 0
    spans = np.column_stack([tasks[:, search.START], tasks[:, search.END], rows[:-1], cells[:-1]])

    def work(worker: int) -> None:
        own = spans[tasks[:, search.OWNER] == worker]
        expand(records[worker], own, labels, kind == "all", max_length, *found[:3])

    thread_map(work, range(len(records)), len(records) if cells[-1] > _THREADED_CELLS else 1)
    return found
