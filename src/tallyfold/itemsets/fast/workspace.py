"""What a search works in, and the smallest steps on it.

Items are ranked by falling count, and task i finds the itemsets whose rarest item has rank i.
Bitmaps lie in an arena, with a bit per basket. The bits of word w each stand for 2 ** shifts[w]
equal baskets.
"""

import numpy as np

from tallyfold.common.intrinsics import popcount, u, wide
from tallyfold.common.jit import inlined

ALL, CLOSED, MAXIMAL = range(3)
# What a kernel returns. For the last four, the caller enlarges that buffer and resumes.
DONE, OVER_LIMIT, PAUSED, ARENA_FULL, ENTRIES_FULL, RECORDS_FULL, GATHERED_FULL = range(7)
# Cells of `goal`, which the threads share. Those that change are a cache line from the rest.
KIND, MIN_COUNT, MAX_LENGTH, LIMIT, NEXT_TASK, FOUND = 0, 1, 2, 3, 12, 13
# Cells of `state`, which is a thread's own. The search pauses after PATIENCE intersections.
TASK, WRITTEN, WORKER, NEEDED, PATIENCE = range(5)
# Columns of `tasks`.
OWNER, START, END, ITEMSETS, CELLS = range(5)
# An entry is a candidate item with its count and the place of its bitmap in the arena.
ITEM, COUNT, BITMAP = range(3)
# A frame is a node on the path. Its entries FIRST..TAIL may extend it; entries TAIL..LAST belong
# to other branches and serve only to show that an itemset is not closed or not maximal.
FIRST, TAIL, LAST, NEXT, UNTIL, WORDS, SHIFTS, TOP, PERFECT, WORK, LAST_WORK = range(11)


@inlined
def intersect(arena: np.ndarray, a: int, b: int, out: int, shifts: int, words: int) -> int:
    count = u(0)
    for w in range(words):
        both = arena[u(a + w)] & arena[u(b + w)]
        arena[u(out + w)] = both
        count += popcount(both) << arena[u(shifts + w)]
    return wide(count)


@inlined
def within(arena: np.ndarray, a: int, b: int, words: int) -> bool:
    w = 0
    while w < words and not arena[u(a + w)] & ~arena[u(b + w)]:
        w += 1
    return w == words


@inlined
def sort_by_count(entries: np.ndarray, first: int, last: int) -> None:
    for place in range(first + 1, last):
        item, count, bitmap = entries[place, ITEM], entries[place, COUNT], entries[place, BITMAP]
        while place > first and entries[place - 1, COUNT] < count:
            for column in range(3):
                entries[place, column] = entries[place - 1, column]
            place -= 1
        entries[place, ITEM], entries[place, COUNT], entries[place, BITMAP] = item, count, bitmap


@inlined
def record(records: np.ndarray, at: int, depth: int, item: int, count: int, perfect: int) -> int:
    """Note a node for `expansion`, and return where the next record goes.

    A record is followed by its `perfect` extensions: items that all the node's baskets hold.
    """
    records[u(at)], records[u(at + 1)] = depth, item
    records[u(at + 2)], records[u(at + 3)] = count, perfect
    return at + 4 + perfect
