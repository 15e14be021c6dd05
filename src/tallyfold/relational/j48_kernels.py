"""C4.5's loops: choosing a test, growing, collapsing, pruning and classifying.

Throughout, `values` is float64[attributes, rows] with NaN for a missing value, `arity` is
uint32[attributes] with 0 for a numeric attribute, and `labels` is uint32[rows]. A tree is
float64[nodes, COUNTS + classes]. A node's children are adjacent and come after it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallyfold.common.intrinsics import u
from tallyfold.common.jit import kernel

Floats = NDArray[np.float64]
Weights = NDArray[Any]
Ints = NDArray[np.uint32]  # Unsigned, which spares numba a check on every index.

# The columns of a tree. A leaf has no branches, and class weights start at COUNTS.
ATTRIBUTE, THRESHOLD, FIRST_CHILD, BRANCHES, ERRORS, WEIGHT, COUNTS = range(7)
MAX_TREE_CELLS = 50_000_000

TIE = 1e-6  # Weights, gains and thresholds closer than this are equal.
GAP = 1e-5  # No cut falls between values closer than this.
SLACK = 0.1  # A simpler tree may have this many more estimated errors.
NO_TEST = -1.0
_BITS = np.arange(4096.0) * np.log2(np.arange(4096.0).clip(1))


@kernel
def _bits(weight: float) -> float:
    """weight x log2(weight), from a table where possible. An integer must be in the table."""
    if isinstance(weight, int):
        return _BITS[u(weight)]
    whole = np.int64(weight) & (len(_BITS) - 1)
    if whole == weight:
        return _BITS[u(whole)]
    return weight * math.log2(weight) if weight > TIE else 0.0


@kernel
def _nominal_test(
    column: Floats, labels: Ints, rows: Ints, weight: Floats, total: float,
    min_cases: int, cells: Floats, seen: Ints,
) -> tuple[float, float]:  # fmt: skip
    """Gain and split information of one branch per value. `cells` is zero before and after."""
    classes = cells.shape[1] - 1
    known = cells[-1]
    n_seen = 0
    for row in rows:
        if not math.isnan(column[row]):
            value = u(int(column[row]))
            if cells[value, classes] == 0.0:
                seen[n_seen] = value
                n_seen += 1
            cells[value, classes] += weight[row]
            cells[value, labels[row]] += weight[row]
    large, sizes, mixed = 0, 0.0, 0.0
    for i in range(n_seen):
        value = seen[i]
        large += cells[value, classes] > min_cases - TIE
        sizes += _bits(cells[value, classes])
        for label in range(classes):
            mixed += _bits(cells[value, label])
        for label in range(classes + 1):
            known[label] += cells[value, label]
            cells[value, label] = 0.0
    before = _bits(known[classes])
    for label in range(classes):
        before -= _bits(known[label])
    split = _bits(total) - sizes - _bits(total - known[classes])
    known[:] = 0.0
    if large < 2:
        return NO_TEST, 0.0
    return max(before - sizes + mixed, 0.0) / total, split / total


@kernel
def _numeric_test(
    column: Floats, labels: Ints, ordered: Ints, weight: Weights, node: Floats, min_cases: int,
    sides: Weights,
) -> tuple[float, float, float]:  # fmt: skip
    """Gain less the MDL penalty, split information and midpoint of the best cut.

    `sides[label]` is room for a class's weight on each side. It is compiled for integer weights
    too, which need no logarithm and run several times faster.
    """
    classes, total, n_known = len(sides), node[WEIGHT], len(ordered) - 1
    for label in range(classes):
        sides[label, 0], sides[label, 1] = 0, node[COUNTS + label]
    while n_known and math.isnan(column[ordered[n_known - 1]]):
        n_known -= 1
        sides[labels[ordered[n_known]], 1] -= weight[ordered[n_known]]
    left = size = sides[0, 0]
    for label in range(classes):
        size += sides[label, 1]
    least = max(min(0.1 * size / classes, 25.0), min_cases) - TIE
    if n_known < 2 * least or column[ordered[0]] + GAP >= column[ordered[n_known - 1]]:
        return NO_TEST, 0.0, 0.0

    cuts, best, best_left, best_at = 0, 0.0, left, 0
    sorting, upper = _bits(size), column[ordered[0]]
    for at in range(1, n_known):
        row = ordered[u(at - 1)]
        label, moved = labels[row], weight[row]
        below, above = sides[label, 0], sides[label, 1]
        sides[label, 0], sides[label, 1] = below + moved, above - moved
        sorting += _bits(below + moved) - _bits(below) + _bits(above - moved) - _bits(above)
        left += moved
        lower, upper = upper, column[ordered[u(at)]]
        allowed = (lower + GAP < upper) & (left > least) & (size - left > least)
        cuts += allowed
        gain = (sorting - _bits(left) - _bits(size - left)) * allowed
        if gain > best + TIE * total:
            best, best_left, best_at = gain, left, at
    if cuts == 0 or best - math.log2(cuts) < TIE * total:
        return NO_TEST, 0.0, 0.0
    split = _bits(total) - _bits(total - size) - _bits(best_left) - _bits(size - best_left)
    lower, upper = column[ordered[best_at - 1]], column[ordered[best_at]]
    midpoint = lower / 2 + upper / 2
    return (best - math.log2(cuts)) / total, split / total, midpoint if midpoint < upper else lower


@kernel
def _best_test(tests: Floats, arity: Ints, too_many: float) -> int:
    """The attribute with the best gain ratio among those of at least average gain, or -1."""
    gains, counted = 0.0, 0
    for attribute in range(len(tests)):
        if arity[attribute] < too_many and tests[attribute, 0] != NO_TEST:
            gains += tests[attribute, 0]
            counted += 1
    best, best_ratio = -1, 0.0
    for attribute in range(len(tests) if counted else 0):
        gain, split = tests[attribute, 0], tests[attribute, 1]
        if gain >= gains / counted - 1e-3 and split > 0 and gain / split > best_ratio + TIE:
            best, best_ratio = attribute, gain / split
    return best


@kernel
def _seen_threshold(column: Floats, ordered: Ints, midpoint: float) -> float:
    """The greatest training value that is not above the midpoint."""
    low, high = 0, len(ordered)
    while high - low > 1:
        middle = (low + high) // 2
        if column[ordered[middle]] - midpoint < TIE:
            low = middle
        else:
            high = middle
    return column[ordered[low]]


@kernel
def _branch(value: float, threshold: float) -> int:
    """The branch that a known value takes. A nominal test has no threshold."""
    return int(value) if math.isnan(threshold) else int(value - threshold >= TIE)


@kernel
def _divide(
    values: Floats, node: Floats, rows: Ints, weights: Floats
) -> tuple[NDArray[np.int64], Ints, Floats]:
    """Where each branch starts, then its rows and weights. A missing value goes down them all."""
    column, branches = values[int(node[ATTRIBUTE])], int(node[BRANCHES])
    starts, shares = np.zeros(branches + 2, np.int64), np.zeros(branches)
    missing, known, threshold, ends = 0, 0.0, node[THRESHOLD], starts[1:]
    for i, row in enumerate(rows):
        if math.isnan(column[row]):
            missing += 1
        else:
            branch = _branch(column[row], threshold)
            starts[u(branch + 2)] += 1
            shares[u(branch)] += weights[u(i)]
            known += weights[u(i)]
    for branch in range(branches):
        shares[branch] = shares[branch] / known if known > TIE else 1.0 / branches
        starts[branch + 2] += starts[branch + 1] + (missing if shares[branch] > TIE else 0)
    new_rows, new_weights = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
    for i, row in enumerate(rows):
        if not math.isnan(column[row]):
            branch = _branch(column[row], threshold)
            at = u(ends[u(branch)])
            new_rows[at], new_weights[at] = row, weights[u(i)]
            ends[u(branch)] += 1
            continue
        for branch in range(branches):
            if shares[branch] > TIE:
                new_rows[ends[branch]], new_weights[ends[branch]] = row, weights[i] * shares[branch]
                ends[branch] += 1
    return starts, new_rows, new_weights


@kernel
def _keep_order(order: Ints, rows: Ints, member: NDArray[np.uint8]) -> Ints:
    """Each line of `order` cut down to `rows`, so that nothing is sorted twice.

    Lines end in one spare cell, which lets the loop run without a branch.
    """
    for row in rows:
        member[row] = 1
    kept = np.empty((len(order), len(rows) + 1), np.uint32)
    for line in range(len(order)):
        at = u(0)
        for row in order[line, :-1]:
            kept[line, at] = row
            at += member[row]
    for row in rows:
        member[row] = 0
    return kept


@kernel
def _count(node: Floats, labels: Ints, rows: Ints, weights: Floats) -> float:
    """Give a node its class weights, and return the weight that it misclassifies as a leaf."""
    for column in range(COUNTS, len(node)):
        node[column] = 0.0
    for i in range(len(rows)):
        node[u(COUNTS + labels[rows[i]])] += weights[i]
    total, most = 0.0, 0.0
    for column in range(COUNTS, len(node)):
        total, most = total + node[column], max(most, node[column])
    node[WEIGHT] = total
    return total - most


@kernel
def grow(
    values: Floats, arity: Ints, labels: Ints, classes: int, order: Ints, train: Ints,
    min_cases: int, stop: NDArray[np.int64],
) -> Floats:  # fmt: skip
    """Divide and conquer the rows `train`, then collapse. No nodes come back past the limit.

    `order` is uint32[numeric attributes, rows + 1]: the rows by rising value, missing ones last.
    """
    # An attribute with very many values is left out of the average gain, unless all are.
    widest, narrowest = 0, np.inf
    for branches in arity:
        widest, narrowest = max(widest, branches), min(narrowest, branches)
    too_many = 0.3 * len(train) - TIE
    too_many = too_many if narrowest < too_many else np.inf
    cells, seen = np.zeros((widest + 1, classes + 1)), np.empty(widest, np.uint32)
    sides, whole_sides = np.empty((classes, 2)), np.empty((classes, 2), np.int64)
    tests, ones = np.zeros((len(arity), 4)), np.empty(len(labels), np.int64)
    ones[:] = 1
    weight, member = np.empty(len(labels)), np.zeros(len(labels), np.uint8)
    tree, size = np.zeros((64, COUNTS + classes)), 1
    training_order = _keep_order(order, train, member)
    weights = np.empty(len(train))
    weights[:] = 1.0
    pending = [(0, train, weights, training_order)]
    while pending and not stop[0]:
        at, rows, weights, order = pending.pop()
        node = tree[at]
        node[ERRORS] = _count(node, labels, rows, weights)
        if node[ERRORS] < TIE or node[WEIGHT] < 2 * min_cases - TIE:
            continue
        if at:
            order = _keep_order(order, rows, member)
        for i, row in enumerate(rows):
            weight[row] = weights[i]
        line, whole = 0, node[WEIGHT] == len(rows) < len(_BITS)
        for a in range(len(arity)):
            if arity[a]:
                tests[a, 0], tests[a, 1] = _nominal_test(
                    values[a], labels, rows, weight, node[WEIGHT], min_cases, cells, seen
                )
                continue
            column, ordered = values[a], order[line]
            tests[a, 0], tests[a, 1], tests[a, 2] = (
                _numeric_test(column, labels, ordered, ones, node, min_cases, whole_sides)
                if whole
                else _numeric_test(column, labels, ordered, weight, node, min_cases, sides)
            )
            tests[a, 3] = line
            line += 1
        a = _best_test(tests, arity, too_many)
        if a < 0:
            continue
        branches = arity[a] if arity[a] else 2
        node[ATTRIBUTE], node[THRESHOLD] = a, np.nan
        node[FIRST_CHILD], node[BRANCHES] = size, branches
        if not arity[a]:
            ordered = training_order[int(tests[a, 3]), :-1]
            node[THRESHOLD] = _seen_threshold(values[a], ordered, tests[a, 2])
        starts, rows, weights = _divide(values, node, rows, weights)
        largest = len(pending)
        for branch in range(branches):
            span = slice(starts[branch], starts[branch + 1])
            pending.append((size + branch, rows[span], weights[span], order))
            # The largest child goes last, so few ancestors' orders are held at once.
            if len(pending[-1][1]) > len(pending[largest][1]):
                pending[-1], pending[largest] = pending[largest], pending[-1]
        size += branches
        if size * tree.shape[1] > MAX_TREE_CELLS:
            return tree[:0]
        if size > len(tree):
            full, tree = tree, np.zeros((size + size // 2, tree.shape[1]))
            for at in range(len(full)):
                _copy(full[at], tree[at])
    _collapse(tree[:size])
    return tree[:size]


@kernel
def _copy(source: Floats, target: Floats) -> None:
    """Slice assignment would do, but takes seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _errors_below(tree: Floats, at: int) -> float:
    errors, first = 0.0, int(tree[at, FIRST_CHILD])
    for child in range(first, first + int(tree[at, BRANCHES])):
        errors += tree[child, ERRORS]
    return errors


@kernel
def _collapse(tree: Floats) -> None:
    """Make a leaf of each subtree that gets no more training cases right than a leaf would."""
    for at in range(len(tree) - 1, -1, -1):
        if tree[at, BRANCHES]:
            below = _errors_below(tree, at)
            if below >= tree[at, ERRORS] - 1e-3:
                tree[at, BRANCHES] = 0
            tree[at, ERRORS] = below


@kernel
def _pessimistic(cases: float, errors: float, confidence: float, z: float) -> float:
    """`cases` x the upper confidence limit of the error rate. `z` is the normal deviate."""
    if cases < TIE:
        return 0.0
    # The normal approximation fails below one error: interpolate from the exact limit at none.
    counted = max(errors, 1.0)
    limit = max(cases, counted)
    if counted + 0.5 < cases:
        rate = (counted + 0.5) / cases
        spread = z * math.sqrt(rate * (1 - rate) / cases + (z / (2 * cases)) ** 2)
        limit = cases * (rate + z * z / (2 * cases) + spread) / (1 + z * z / cases)
    if errors >= 1.0:
        return limit
    return (1 - errors) * cases * (1 - confidence ** (1 / cases)) + errors * limit


@kernel
def _errors_if_raised(
    tree: Floats, top: int, values: Floats, labels: Ints, rows: Ints, weights: Floats,
    confidence: float, z: float,
) -> float:  # fmt: skip
    """The estimated errors of the subtree at `top`, were it given these rows."""
    errors, leaf = 0.0, np.empty(tree.shape[1])
    pending = [(top, rows, weights)]
    while pending:
        at, rows, weights = pending.pop()
        if not tree[at, BRANCHES]:
            wrong = _count(leaf, labels, rows, weights)
            errors += _pessimistic(leaf[WEIGHT], wrong, confidence, z)
            continue
        starts, rows, weights = _divide(values, tree[at], rows, weights)
        for branch in range(int(tree[at, BRANCHES])):
            span = slice(starts[branch], starts[branch + 1])
            pending.append((int(tree[at, FIRST_CHILD]) + branch, rows[span], weights[span]))
    return errors


@kernel
def prune(
    tree: Floats, values: Floats, labels: Ints, train: Ints, confidence: float, z: float,
    raising: bool, stop: NDArray[np.int64],
) -> None:  # fmt: skip
    """From the leaves up, replace a subtree by a leaf or by its largest branch if no worse."""
    weights = np.empty(len(train))
    weights[:] = 1.0
    pending = [(0, train, weights, False)]
    while pending and not stop[0]:
        at, rows, weights, children_done = pending.pop()
        node = tree[at]
        first, branches = int(node[FIRST_CHILD]), int(node[BRANCHES])
        if not children_done:
            wrong = _count(node, labels, rows, weights)
            node[ERRORS] = _pessimistic(node[WEIGHT], wrong, confidence, z)
            if branches:
                pending.append((at, rows, weights, True))
                starts, rows, weights = _divide(values, node, rows, weights)
                for branch in range(branches):
                    span = slice(starts[branch], starts[branch + 1])
                    pending.append((first + branch, rows[span], weights[span], False))
            continue
        as_tree, as_branch, largest = _errors_below(tree, at), np.inf, first
        for child in range(first, first + branches):
            if tree[child, WEIGHT] > tree[largest, WEIGHT] - TIE:
                largest = child
        if raising and tree[largest, BRANCHES]:
            as_branch = _errors_if_raised(
                tree, largest, values, labels, rows, weights, confidence, z
            )
        if node[ERRORS] < min(as_tree, as_branch) + SLACK + TIE:
            node[BRANCHES] = 0
        elif as_branch < as_tree + SLACK + TIE:
            _copy(tree[largest], node)
            pending.append((at, rows, weights, False))
        else:
            node[ERRORS] = as_tree


@kernel
def others(rows: int, test: Ints) -> Ints:
    """The row numbers that are not in `test`."""
    kept, count = np.zeros(rows, np.uint32), 0
    for row in test:
        kept[row] = 1
    for row in range(rows):
        if not kept[row]:
            kept[count] = row
            count += 1
    return kept[:count]


@kernel
def classify(tree: Floats, values: Floats, rows: Ints) -> Floats:
    """Class probabilities, float64[rows, classes]. A nominal value of -1 has no branch."""
    classes = tree.shape[1] - COUNTS
    probabilities = np.zeros((len(rows), classes))
    pending = [(0, 1.0)]
    for i, row in enumerate(rows):
        if i:
            pending.append((0, 1.0))
        while pending:
            at, share = pending.pop()
            while tree[at, BRANCHES]:
                value, first = values[int(tree[at, ATTRIBUTE]), row], int(tree[at, FIRST_CHILD])
                if math.isnan(value):
                    for child in range(first, first + int(tree[at, BRANCHES])):
                        if tree[child, WEIGHT] > TIE:
                            pending.append((child, share * tree[child, WEIGHT] / tree[at, WEIGHT]))
                    share = 0.0
                    break
                branch = _branch(value, tree[at, THRESHOLD])
                if branch < 0 or tree[first + branch, WEIGHT] < TIE:
                    break  # An empty branch predicts as its parent.
                at = first + branch
            for label in range(classes):
                probabilities[i, label] += share * tree[at, COUNTS + label] / tree[at, WEIGHT]
    return probabilities
