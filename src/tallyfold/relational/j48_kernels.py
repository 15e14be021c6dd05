"""C4.5's loops: choosing a test, growing, collapsing, pruning and classifying.

Throughout, `values` is float64[attributes, rows] with NaN for a missing value, `arity` is
int32[attributes] with 0 for a numeric attribute, and `labels` is int32[rows]. A tree is
float64[nodes, COUNTS + classes]. A node's children are adjacent and come after it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tallyfold.common.jit import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

# The columns of a tree. A leaf has no branches, and class weights start at COUNTS.
ATTRIBUTE, THRESHOLD, FIRST_CHILD, BRANCHES, ERRORS, WEIGHT, COUNTS = range(7)
MAX_TREE_CELLS = 50_000_000

TIE = 1e-6  # Weights, gains and thresholds closer than this are equal.
GAP = 1e-5  # No cut falls between values closer than this.
SLACK = 0.1  # A simpler tree may have this many more estimated errors.
NO_TEST = -1.0


@kernel
def _bits(weight: float, table: Floats) -> float:
    """weight x log2(weight). Weights are whole unless values are missing, hence the table."""
    whole = np.int64(weight)
    if whole == weight:
        return table[np.uint64(whole)]
    return weight * math.log2(weight) if weight > TIE else 0.0


@kernel
def _nominal_test(
    column: Floats, labels: Ints, rows: Ints, weight: Floats, total: float,
    min_cases: int, table: Floats, cells: Floats, seen: Ints,
) -> tuple[float, float]:  # fmt: skip
    """Gain and split information of one branch per value. `cells` is zero before and after."""
    classes = cells.shape[1] - 1
    known = cells[-1]
    n_seen = 0
    for row in rows:
        if not math.isnan(column[row]):
            value = int(column[row])
            if cells[value, classes] == 0.0:
                seen[n_seen] = value
                n_seen += 1
            cells[value, classes] += weight[row]
            cells[value, labels[row]] += weight[row]
    large, sizes, mixed = 0, 0.0, 0.0
    for value in seen[:n_seen]:
        large += cells[value, classes] > min_cases - TIE
        sizes += _bits(cells[value, classes], table)
        for label in range(classes):
            mixed += _bits(cells[value, label], table)
        for label in range(classes + 1):
            known[label] += cells[value, label]
            cells[value, label] = 0.0
    before = _bits(known[classes], table)
    for label in range(classes):
        before -= _bits(known[label], table)
    split = _bits(total, table) - sizes - _bits(max(total - known[classes], 0.0), table)
    known[:] = 0.0
    if large < 2:
        return NO_TEST, 0.0
    return max(before - sizes + mixed, 0.0) / total, split / total


@kernel
def _numeric_test(
    column: Floats, labels: Ints, ordered: Ints, weight: Floats, node: Floats,
    min_cases: int, table: Floats, below: Floats, known: Floats,
) -> tuple[float, float, float]:  # fmt: skip
    """Gain less the MDL penalty, split information and midpoint of the best cut."""
    classes, total = len(known), node[WEIGHT]
    for label in range(classes):
        below[label], known[label] = 0.0, node[COUNTS + label]
    n_known, size = len(ordered), total
    while n_known and math.isnan(column[ordered[n_known - 1]]):
        n_known -= 1
        known[labels[ordered[n_known]]] -= weight[ordered[n_known]]
        size -= weight[ordered[n_known]]
    least = max(min(0.1 * size / classes, 25.0), min_cases) - TIE
    if n_known < 2 * least or column[ordered[0]] + GAP >= column[ordered[n_known - 1]]:
        return NO_TEST, 0.0, 0.0
    before = _bits(size, table)
    for label in range(classes):
        before -= _bits(max(known[label], 0.0), table)

    cuts, best, best_left, best_at, left = 0, 0.0, 0.0, 0, 0.0
    upper = column[ordered[0]]
    for at in range(1, n_known):
        row = np.uint32(ordered[at - 1])
        below[np.uint32(labels[row])] += weight[row]
        left += weight[row]
        lower, upper = upper, column[np.uint32(ordered[at])]
        if lower + GAP < upper and left > least and size - left > least:
            cuts += 1
            gain = before - _bits(left, table) - _bits(size - left, table)
            for label in range(classes):
                gain += _bits(below[label], table) + _bits(known[label] - below[label], table)
            if gain > best + TIE * total:
                best, best_left, best_at = gain, left, at
    if cuts == 0 or best - math.log2(cuts) < TIE * total:
        return NO_TEST, 0.0, 0.0
    split = _bits(total, table) - _bits(max(total - size, 0.0), table)
    split -= _bits(best_left, table) + _bits(size - best_left, table)
    lower, upper = column[ordered[best_at - 1]], column[ordered[best_at]]
    midpoint = lower / 2 + upper / 2
    return (best - math.log2(cuts)) / total, split / total, midpoint if midpoint < upper else lower


@kernel
def _best_test(tests: Floats, averaged: NDArray[np.bool_]) -> int:
    """The attribute with the best gain ratio among those of at least average gain, or -1."""
    gains, counted = 0.0, 0
    for attribute in range(len(tests)):
        if averaged[attribute] and tests[attribute, 0] != NO_TEST:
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
    missing, known = 0, 0.0
    for i, row in enumerate(rows):
        if math.isnan(column[row]):
            missing += 1
        else:
            branch = _branch(column[row], node[THRESHOLD])
            starts[branch + 2] += 1
            shares[branch] += weights[i]
            known += weights[i]
    for branch in range(branches):
        shares[branch] = shares[branch] / known if known > TIE else 1.0 / branches
        starts[branch + 2] += starts[branch + 1] + (missing if shares[branch] > TIE else 0)
    new_rows, new_weights = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    for i, row in enumerate(rows):
        absent = math.isnan(column[row])
        first = 0 if absent else _branch(column[row], node[THRESHOLD])
        for branch in range(first, branches if absent else first + 1):
            if not absent or shares[branch] > TIE:
                new_rows[starts[branch + 1]] = row
                new_weights[starts[branch + 1]] = weights[i] * (shares[branch] if absent else 1.0)
                starts[branch + 1] += 1
    return starts, new_rows, new_weights


@kernel
def _keep_order(order: Ints, rows: Ints, member: NDArray[np.uint8]) -> Ints:
    """Each line of `order` cut down to `rows`, so that nothing is sorted twice.

    Lines end in one spare cell, which lets the loop run without a branch.
    """
    for row in rows:
        member[row] = 1
    kept = np.empty((len(order), len(rows) + 1), np.int32)
    for line in range(len(order)):
        at = np.uint64(0)
        for row in order[line, :-1]:
            kept[line, at] = row
            at += member[np.uint32(row)]
    for row in rows:
        member[row] = 0
    return kept


@kernel
def _count(node: Floats, labels: Ints, rows: Ints, weights: Floats) -> float:
    """Give a node its class weights, and return the weight that it misclassifies as a leaf."""
    node[WEIGHT:] = 0.0
    most = 0.0
    for i, row in enumerate(rows):
        node[WEIGHT] += weights[i]
        node[COUNTS + labels[row]] += weights[i]
        most = max(most, node[COUNTS + labels[row]])
    return node[WEIGHT] - most


@kernel
def grow(
    values: Floats, arity: Ints, labels: Ints, classes: int, order: Ints, train: Ints,
    averaged: NDArray[np.bool_], min_cases: int, table: Floats, stop: NDArray[np.int64],
) -> Floats:  # fmt: skip
    """Divide and conquer the rows `train`, then collapse. No nodes come back past the limit.

    `order` is int32[numeric attributes, rows + 1]: the rows by rising value, missing ones last.
    """
    widest = 0
    for branches in arity:
        widest = max(widest, branches)
    cells, seen = np.zeros((widest + 1, classes + 1)), np.empty(widest, np.int32)
    below, known, tests = np.empty(classes), np.empty(classes), np.zeros((len(arity), 4))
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
        line = 0
        for a in range(len(arity)):
            if arity[a]:
                tests[a, 0], tests[a, 1] = _nominal_test(
                    values[a], labels, rows, weight, node[WEIGHT], min_cases, table, cells, seen
                )
            else:
                tests[a, 0], tests[a, 1], tests[a, 2] = _numeric_test(
                    values[a], labels, order[line, :-1], weight, node, min_cases, table, below,
                    known,
                )  # fmt: skip
                tests[a, 3] = line
                line += 1
        a = _best_test(tests, averaged)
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
        if raising:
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
