"""The fast miner's kernels: a depth-first search over bitmaps, as in Eclat.

Items are ranked by falling count, and task i finds the itemsets whose rarest item has rank i.
A bitmap has a bit per basket. The bits of word w each stand for 2 ** shifts[w] equal baskets.

The search writes one record per node: depth, item, count, n, and n perfect extensions (items that
every basket of the node holds). `expansion` turns the records into itemsets.
"""

import numpy as np

from tallyfold.common.intrinsics import LANES, atomic_add, copy_lanes, popcount, prefetch, u
from tallyfold.common.jit import kernel

ALL, CLOSED, MAXIMAL = range(3)
# What a kernel returns. For the last four, the caller enlarges that buffer and resumes.
DONE, OVER_LIMIT, ARENA_FULL, ENTRIES_FULL, RECORDS_FULL, GATHERED_FULL = range(6)
# Cells of `goal`, which the threads share.
KIND, MIN_COUNT, MAX_LENGTH, LIMIT, NEXT_TASK, FOUND = range(6)
# Cells of `state`, which is a thread's own.
TASK, WRITTEN, WORKER, NEEDED = range(4)
# Columns of `tasks`.
OWNER, START, END, ITEMSETS, CELLS = range(5)
# An entry is a candidate item with its count and the place of its bitmap in the arena.
ITEM, COUNT, BITMAP = range(3)
# A frame is a node on the path. Its entries FIRST..TAIL may extend it; entries TAIL..LAST belong
# to other branches and serve only to show that an itemset is not closed or not maximal.
FIRST, TAIL, LAST, NEXT, UNTIL, WORDS, SHIFTS, TOP, PERFECT, WORK, LAST_WORK = range(11)

_MERGE_FROM_WORDS = 12
_BUDGET_STEPS = 24


@kernel
def _intersect(arena: np.ndarray, a: int, b: int, out: int, shifts: int, words: int) -> int:
    count = u(0)
    for w in range(words):
        both = arena[u(a + w)] & arena[u(b + w)]
        arena[u(out + w)] = both
        count += popcount(both) << arena[u(shifts + w)]
    return np.int64(count)


@kernel
def _within(arena: np.ndarray, a: int, b: int, words: int) -> bool:
    w = 0
    while w < words and not arena[u(a + w)] & ~arena[u(b + w)]:
        w += 1
    return w == words


@kernel
def _transpose(tile: np.ndarray) -> None:
    """Mirror a 64 x 64 bit matrix, by swapping ever smaller blocks."""
    span, mask = 32, u(0xFFFFFFFF)
    while span:
        for base in range(0, 64, 2 * span):
            for k in range(base, base + span):
                swap = ((tile[u(k)] >> u(span)) ^ tile[u(k + span)]) & mask
                tile[u(k)] ^= swap << u(span)
                tile[u(k + span)] ^= swap
        span >>= 1
        mask ^= mask << u(span)


@kernel
def _merging_pays(
    entries: np.ndarray, frame: np.ndarray, count: int, min_count: int, work_before: int
) -> bool:
    """Guess the work below a node, from its last sibling or as if its items were independent."""
    ways = np.zeros(_BUDGET_STEPS + 1)
    ways[0] = 1.0
    step = np.log((count + 0.5) / min_count) / _BUDGET_STEPS
    for entry in range(frame[FIRST], frame[TAIL]):
        cost = max(0, int(np.log(count / entries[entry, COUNT]) / step + 0.5))
        for spent in range(_BUDGET_STEPS, cost - 1, -1):
            ways[spent] += ways[spent - cost]
    work = 0.0
    for spent in range(_BUDGET_STEPS + 1):
        work += 2 * ways[spent]
    tiles = (frame[LAST] - frame[FIRST] + 63) // 64
    return max(work, work_before) > tiles * (800 + 40 * min(64, count // frame[WORDS]))


@kernel
def _merge_equal_baskets(arena: np.ndarray, entries: np.ndarray, frame: np.ndarray) -> None:
    """Shorten a frame's bitmaps, which lie side by side from TOP, if its baskets repeat."""
    first, size, words = frame[FIRST], frame[LAST] - frame[FIRST], frame[WORDS]
    tiles = (size + 63) // 64
    most = min(48 * words, (1 << 22) // tiles)
    buckets = 64
    while buckets < 2 * most:
        buckets *= 2
    table = np.zeros(buckets, np.int32)
    distinct, weights = np.empty((most + 1) * tiles, np.uint64), np.empty(most + 1, np.int64)
    square = np.empty((tiles, 64), np.uint64)
    found = 0
    for w in range(words):
        for entry in range(64 * tiles):
            held = arena[u(entries[first + entry, BITMAP] + w)] if entry < size else u(0)
            square[u(entry >> 6), u(entry & 63)] = held
        for tile in range(tiles):
            _transpose(square[tile])
        for basket in range(64):
            code, filled = u(0), u(0)
            for tile in range(tiles):
                code = (code ^ square[tile, basket]) * u(0x9E3779B97F4A7C15)
                code ^= code >> u(32)
                filled |= square[tile, basket]
            while filled:
                code &= u(buckets - 1)
                seen = table[code] - 1
                if seen < 0:
                    if found == most:
                        return
                    seen, found = found, found + 1
                    table[code], weights[seen] = found, 0
                    for tile in range(tiles):
                        distinct[u(seen * tiles + tile)] = square[tile, basket]
                filled = u(0)
                for tile in range(tiles):
                    filled |= distinct[u(seen * tiles + tile)] ^ square[tile, basket]
                if not filled:
                    weights[u(seen)] += 1 << np.int64(arena[u(frame[SHIFTS] + w)])
                code += u(1)

    # A basket of weight 5 gets one bit among the ones and another among the fours.
    sizes = np.zeros(32, np.int64)
    for seen in range(found):
        shift = 0
        while weights[seen] >> shift:
            sizes[shift] += (weights[seen] >> shift) & 1
            shift += 1
    new_words = 0
    for shift in range(32):
        new_words += (sizes[shift] + 63) // 64
    if new_words * (size + 1) > words * size:
        return
    base = frame[TOP] - size * words
    frame[WORDS], frame[SHIFTS] = new_words, base + size * new_words
    frame[TOP] = frame[SHIFTS] + new_words
    for entry in range(size):
        entries[first + entry, BITMAP] = base + entry * new_words
    w = 0
    for shift in range(32):
        seen = 0
        for _ in range((sizes[shift] + 63) // 64):
            basket = 0
            square[:] = 0
            while basket < 64 and seen < found:
                for tile in range(tiles):
                    bit = u((weights[seen] >> shift) & 1)
                    square[tile, basket] = distinct[u(seen * tiles + tile)] * bit
                basket += (weights[seen] >> shift) & 1
                seen += 1
            for tile in range(tiles):
                _transpose(square[tile])
            for entry in range(size):
                arena[u(base + entry * new_words + w)] = square[u(entry >> 6), u(entry & 63)]
            arena[frame[SHIFTS] + w] = shift
            w += 1


@kernel
def _sort_by_count(entries: np.ndarray, first: int, last: int) -> None:
    for place in range(first + 1, last):
        item, count, bitmap = entries[place, ITEM], entries[place, COUNT], entries[place, BITMAP]
        while place > first and entries[place - 1, COUNT] < count:
            for column in range(3):
                entries[place, column] = entries[place - 1, column]
            place -= 1
        entries[place, ITEM], entries[place, COUNT], entries[place, BITMAP] = item, count, bitmap


@kernel
def _descend(
    goal: np.ndarray,
    stop: np.ndarray,
    state: np.ndarray,
    task: np.ndarray,
    arena: np.ndarray,
    entries: np.ndarray,
    frames: np.ndarray,
    records: np.ndarray,
) -> int:
    """Search below the entry that frames[0] names, and fill in the task's row."""
    kind, min_count, max_length = goal[KIND], goal[MIN_COUNT], goal[MAX_LENGTH]
    written, itemsets, cells, work, depth = state[WRITTEN], 0.0, 0.0, 0, 0
    while depth >= 0:
        chosen = frames[depth, NEXT]
        if chosen == frames[depth, UNTIL]:
            depth -= 1
            continue
        frames[depth, NEXT] += 1
        frames[depth, LAST_WORK], frames[depth, WORK] = work - frames[depth, WORK], work
        first, last = frames[depth, FIRST], frames[depth, LAST]
        words, shifts, top = frames[depth, WORDS], frames[depth, SHIFTS], frames[depth, TOP]
        count, bitmap = entries[chosen, COUNT], entries[chosen, BITMAP]
        reach = chosen if kind == ALL else last
        if top + (reach - first + 2) * words > len(arena):
            return ARENA_FULL
        if last + reach - first > len(entries):
            return ENTRIES_FULL
        if written + 4 + chosen - first > len(records):
            return RECORDS_FULL
        if stop[0] or itemsets + goal[FOUND] > goal[LIMIT]:
            return OVER_LIMIT

        closed = True
        for other in range(chosen + 1, reach):
            if entries[other, COUNT] >= count and _within(
                arena, bitmap, entries[other, BITMAP], words
            ):
                closed = False
                break
        if not closed:  # Another branch holds this node's closure, and everything below it.
            continue

        perfect, end = 0, last
        if kind != ALL or depth + 1 < max_length:
            work += reach - first
            for other in range(first, chosen):
                both = _intersect(arena, bitmap, entries[other, BITMAP], top, shifts, words)
                if both == count:
                    records[written + 4 + perfect] = entries[other, ITEM]
                    perfect += 1
                elif both >= min_count:
                    entries[end, ITEM], entries[end, COUNT] = entries[other, ITEM], both
                    entries[end, BITMAP] = top
                    end, top = end + 1, top + words
        if kind == MAXIMAL and end > last:
            # If the node with its whole tail is frequent, nothing shorter below it is maximal.
            both, whole = count, bitmap
            for other in range(last, end):
                if both >= min_count:
                    both = _intersect(arena, whole, entries[other, BITMAP], top, shifts, words)
                    whole = top
            if both >= min_count:
                for other in range(last, end):
                    records[written + 4 + perfect] = entries[other, ITEM]
                    perfect += 1
                count, bitmap, end, top = both, whole, last, top + words
        tail, inherited = end, frames[depth, PERFECT] + perfect
        size = depth + 1 + inherited
        if kind != ALL and size > max_length:
            continue
        if tail > last or kind == MAXIMAL:
            for other in range(chosen + 1, reach):
                both = _intersect(arena, bitmap, entries[other, BITMAP], top, shifts, words)
                if both >= min_count:
                    entries[end, ITEM], entries[end, COUNT] = entries[other, ITEM], both
                    entries[end, BITMAP] = top
                    end, top = end + 1, top + words
                    if tail == last:
                        break
        silent = kind == MAXIMAL and end > last
        if silent and tail == last:
            continue

        records[written], records[written + 1] = depth + 1, entries[chosen, ITEM]
        records[written + 2], records[written + 3] = 0 if silent else count, perfect
        written += 4 + perfect
        if kind == ALL:
            ways = 1.0
            for extra in range(min(inherited, max_length - depth - 1) + 1):
                itemsets, cells = itemsets + ways, cells + ways * (depth + 1 + extra)
                ways = ways * (inherited - extra) / (extra + 1)
        elif not silent:
            itemsets, cells = itemsets + 1, cells + size

        if tail > last:
            _sort_by_count(entries, last, tail)
            depth += 1
            frames[depth, FIRST], frames[depth, TAIL], frames[depth, LAST] = last, tail, end
            frames[depth, NEXT], frames[depth, UNTIL] = last, tail
            frames[depth, WORDS], frames[depth, SHIFTS], frames[depth, TOP] = words, shifts, top
            frames[depth, PERFECT], frames[depth, WORK] = inherited, work
            if (
                words >= _MERGE_FROM_WORDS
                and tail - last > 7
                and depth + 2 < max_length
                and _merging_pays(
                    entries, frames[depth], count, min_count, frames[depth - 1, LAST_WORK]
                )
            ):
                _merge_equal_baskets(arena, entries, frames[depth])
    if itemsets > goal[LIMIT]:
        return OVER_LIMIT
    task[END], task[ITEMSETS], task[CELLS] = written, itemsets, cells
    return DONE


@kernel
def _gather(
    rank: int,
    cells: np.ndarray,
    bounds: np.ndarray,
    occurrences: np.ndarray,
    mark: int,
    gathered: np.ndarray,
) -> tuple[int, int]:
    """Copy an item's baskets end to end, each followed by `mark`. Returns (cells, baskets)."""
    size, baskets = 0, 0
    for shard in range(len(bounds)):
        stop = bounds[shard, rank + 1]
        baskets += stop - bounds[shard, rank]
        for place in range(bounds[shard, rank], stop):
            prefetch(cells, occurrences[u(min(place + 12, stop - 1))] >> 20)
            start, length = occurrences[u(place)] >> 20, occurrences[u(place)] & 0xFFFFF
            if size + length + LANES >= len(gathered):
                return -1, 0
            copy_lanes(gathered, size, cells, start)
            for done in range(LANES, length, LANES):
                copy_lanes(gathered, size + done, cells, start + done)
            gathered[u(size + length)] = mark
            size += length + 1
    return size, baskets


@kernel
def _conditional_items(
    rank: int, gathered: np.ndarray, goal: np.ndarray, tally: np.ndarray, entries: np.ndarray
) -> tuple[int, int]:
    """List the ranks that are frequent in the gathered baskets, those before `rank` first.

    Returns how many come before it and how many there are, itself included. Clears `tally`.
    """
    for place in range(len(gathered)):
        tally[np.uint32(gathered[place])] += 1
    mark, min_count = len(tally) - 1, goal[MIN_COUNT]
    tally[mark] = tally[rank] = 0
    span = rank if goal[KIND] == ALL else mark
    short = len(gathered) < span
    before, after = 0, 0
    for place in range(len(gathered) if short else span):
        other = gathered[place] if short else place
        if tally[u(other)] >= min_count:
            entry = before if other < rank else len(entries) - 1 - after
            entries[entry, ITEM], entries[entry, COUNT] = other, tally[u(other)]
            before, after = before + (other < rank), after + (other > rank)
        tally[u(other)] = 0
    for later in range(after):
        for column in range(2):
            entries[before + 1 + later, column] = entries[len(entries) - 1 - later, column]
    return before, before + 1 + after


@kernel
def _fill_bitmaps(
    gathered: np.ndarray, slots: np.ndarray, arena: np.ndarray, entries: np.ndarray, words: int
) -> None:
    """Bitmaps over the gathered baskets. The arena starts with the shifts and a waste bitmap."""
    arena[: (len(entries) + 2) * words] = 0
    for entry in range(len(entries)):
        entries[entry, BITMAP] = (entry + 2) * words
        slots[entries[entry, ITEM]] = (entry + 1) * words
    mark, basket = len(slots) - 1, 0
    for place in range(len(gathered)):
        item = np.uint32(gathered[place])
        arena[u(slots[item] + words + (basket >> 6))] |= u(1) << u(basket & 63)
        basket += item == mark
    for entry in range(len(entries)):
        slots[entries[entry, ITEM]] = 0


@kernel
def search(
    goal: np.ndarray,
    stop: np.ndarray,
    state: np.ndarray,
    tasks: np.ndarray,
    counts: np.ndarray,
    root: np.ndarray,
    cells: np.ndarray,
    bounds: np.ndarray,
    occurrences: np.ndarray,
    arena: np.ndarray,
    entries: np.ndarray,
    frames: np.ndarray,
    records: np.ndarray,
    gathered: np.ndarray,
) -> int:
    """Take tasks until none is left.

    Dense data comes as `root`, a bitmap per rank. Sparse data comes as `layouts.occurrence_lists`,
    and each task builds bitmaps over its own item's baskets alone.
    """
    ranks, words = len(counts), root.shape[1]
    tally, slots = np.zeros(ranks + 1, np.int32), np.zeros(ranks + 1, np.int64)
    frame = frames[0]
    frame[:] = 0
    if words:
        if (2 * ranks + 3) * words > len(arena):
            state[NEEDED] = (2 * ranks + 3) * words
            return ARENA_FULL
        for rank in range(ranks):
            entries[rank, ITEM], entries[rank, COUNT] = rank, counts[rank]
            entries[rank, BITMAP] = (rank + 1) * words
            for w in range(words):
                arena[u((rank + 1) * words + w)] = root[rank, w]
        arena[:words] = 0
        frame[TAIL] = frame[LAST] = ranks
        frame[WORDS], frame[TOP] = words, (ranks + 1) * words
        if words >= _MERGE_FROM_WORDS and goal[MAX_LENGTH] > 2:  # noqa: SIM102
            if _merging_pays(entries, frame, 64 * words, goal[MIN_COUNT], 0):
                _merge_equal_baskets(arena, entries, frame)

    while True:
        if state[TASK] < 0:
            state[TASK] = atomic_add(goal, NEXT_TASK, 1)
        if state[TASK] >= ranks:
            return DONE
        rank = chosen = ranks - 1 - state[TASK]
        task, written, status = tasks[rank], state[WRITTEN], DONE
        shallow = False
        if not root.shape[1]:
            size, baskets = _gather(rank, cells, bounds, occurrences, ranks, gathered)
            if size < 0:
                return GATHERED_FULL
            chosen, last = _conditional_items(rank, gathered[:size], goal, tally, entries)
            entries[chosen, ITEM], entries[chosen, COUNT] = rank, counts[rank]
            shallow = goal[KIND] == ALL and (goal[MAX_LENGTH] == 2 or chosen < 2)
            words = (baskets + 63) // 64
            if shallow:  # The pairs' counts are known already, and nothing longer is wanted.
                if written + 4 * last > len(records):
                    return RECORDS_FULL
                for entry in range(chosen, -1, -1):
                    records[written], records[written + 1] = (
                        2 - (entry == chosen),
                        entries[entry, ITEM],
                    )
                    records[written + 2], records[written + 3] = entries[entry, COUNT], 0
                    written += 4
                task[END], task[ITEMSETS], task[CELLS] = written, last, 2 * last - 1
            elif (2 * last + 4) * words > len(arena):
                state[NEEDED] = (2 * last + 4) * words
                return ARENA_FULL
            else:
                _fill_bitmaps(gathered[:size], slots, arena, entries[:last], words)
                for w in range(words):
                    arena[(chosen + 2) * words + w] = ~u(0) >> u(max(0, 64 * w + 64 - baskets))
                frame[LAST], frame[WORDS], frame[TOP] = last, words, (last + 2) * words
        if not shallow:
            frame[NEXT], frame[UNTIL], frame[WORK] = chosen, chosen + 1, 0
            status = _descend(goal, stop, state, task, arena, entries, frames, records)
        if status == DONE:
            task[OWNER], task[START] = state[WORKER], state[WRITTEN]
            state[TASK], state[WRITTEN] = -1, task[END]
            if atomic_add(goal, FOUND, task[ITEMSETS]) + task[ITEMSETS] > goal[LIMIT] or stop[0]:
                status = OVER_LIMIT
        if status == OVER_LIMIT:
            atomic_add(goal, FOUND, goal[LIMIT] + 1)  # Stops the other threads too.
        if status != DONE:
            return status
