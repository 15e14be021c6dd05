"""C4.5's pessimistic pruning, with subtree raising."""

import math

import numpy as np
from numpy.typing import NDArray

from tallyfold.common.jit import kernel
from tallyfold.relational.j48.nodes import (
    BRANCHES,
    ERRORS,
    FIRST_CHILD,
    TIE,
    WEIGHT,
    Floats,
    Ints,
    copy_node,
    count_classes,
    divide,
    errors_below,
)

SLACK = 0.1  # A simpler tree may have this many more estimated errors.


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
            wrong = count_classes(leaf, labels, rows, weights)
            errors += _pessimistic(leaf[WEIGHT], wrong, confidence, z)
            continue
        starts, rows, weights = divide(values, tree[at], rows, weights)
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
            wrong = count_classes(node, labels, rows, weights)
            node[ERRORS] = _pessimistic(node[WEIGHT], wrong, confidence, z)
            if branches:
                pending.append((at, rows, weights, True))
                starts, rows, weights = divide(values, node, rows, weights)
                for branch in range(branches):
                    span = slice(starts[branch], starts[branch + 1])
                    pending.append((first + branch, rows[span], weights[span], False))
            continue
        as_tree, as_branch, largest = errors_below(tree, at), np.inf, first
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
            copy_node(tree[largest], node)
            pending.append((at, rows, weights, False))
        else:
            node[ERRORS] = as_tree
