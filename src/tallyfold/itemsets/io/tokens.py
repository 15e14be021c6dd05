"""Text without quotes, split into baskets. Each item is numbered as it is found."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallyfold.common.arrow import offsets_of
from tallyfold.common.hashing import hash_step
from tallyfold.common.jit import kernel, uint64
from tallyfold.common.threads import thread_map
from tallyfold.itemsets.transactions import Transactions

BLOCK_BYTES = 1 << 21
_NEWLINE = 10


def split_baskets(text: str, delimiter: str, threads: int) -> Transactions:
    """A basket per line, blank ones included. The delimiter is one ASCII character."""
    data, cuts = text.encode(), [0]
    while cuts[-1] < len(data) or len(cuts) == 1:
        cuts.append(data.find(b"\n", cuts[-1] + BLOCK_BYTES) + 1 or len(data))

    def split(block: int) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        size = cuts[block + 1] - cuts[block]
        lengths, codes = np.empty(size + 1, np.int32), np.empty(size // 2 + 1, np.int32)
        ends, spellings = np.zeros(size // 2 + 2, np.int64), np.empty(size, np.uint8)
        chunk = np.frombuffer(data, np.uint8, size, cuts[block])
        lines, cells, distinct = _split(chunk, ord(delimiter), lengths, codes, ends, spellings)
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(spellings)]
        labels = pa.Array.from_buffers(pa.large_string(), distinct, buffers)
        return lengths[:lines].copy(), codes[:cells], pc.utf8_trim_whitespace(labels)

    lengths, codes, labels = zip(*thread_map(split, range(len(cuts) - 1), threads), strict=True)
    joined, start, first = np.empty(sum(map(len, codes)), np.int32), 0, 0
    for block, own_labels in zip(codes, labels, strict=True):
        np.add(block, first, out=joined[start : start + len(block)])
        start, first = start + len(block), first + len(own_labels)
    offsets = offsets_of(np.concatenate(lengths))
    return Transactions.from_codes(offsets, joined, pa.concat_arrays(labels))


@kernel
def _split(
    data: np.ndarray,
    delimiter: int,
    lengths: np.ndarray,
    codes: np.ndarray,
    ends: np.ndarray,
    spellings: np.ndarray,
) -> tuple[int, int, int]:
    """Split bytes into cells. Returns the numbers of lines, of cells and of distinct cells.

    lengths[line] is a line's number of cells, without the empty ones. codes[cell] numbers the
    distinct cells, and code c is spelled spellings[ends[c] : ends[c + 1]].
    """
    buckets = 64
    while buckets < len(data) + 2:
        buckets *= 2
    table, keys = np.zeros(buckets, np.int32), np.empty(len(codes), np.uint64)
    lines = cells = distinct = start = line_start = 0
    # A cell's bytes in base 257. Up to seven bytes fit, so only longer cells need comparing.
    key = uint64(0)
    for place in range(len(data) + 1):
        byte = data[uint64(place)] if place < len(data) else _NEWLINE
        if byte != delimiter and byte != _NEWLINE:
            key = key * uint64(257) + uint64(byte)
            continue
        size = place - start
        if size:
            slot = hash_step(uint64(0), key)
            while True:
                slot &= uint64(buckets - 1)
                code = table[slot] - 1
                if code < 0:
                    code, distinct = distinct, distinct + 1
                    table[slot], keys[code], ends[code + 1] = distinct, key, ends[code] + size
                    for step in range(size):
                        spellings[uint64(ends[code] + step)] = data[uint64(start + step)]
                same = (
                    keys[uint64(code)] == key
                    and ends[uint64(code + 1)] - ends[uint64(code)] == size
                )
                for step in range(size if same and size > 7 else 0):
                    same &= (
                        spellings[uint64(ends[uint64(code)] + step)] == data[uint64(start + step)]
                    )
                if same:
                    break
                slot += uint64(1)
            codes[uint64(cells)], cells = code, cells + 1
        if byte == _NEWLINE:
            lengths[uint64(lines)], lines, line_start = cells - line_start, lines + 1, cells
        start, key = place + 1, uint64(0)
    return lines, cells, distinct
