"""Seeded tables on which J48 is compared with Weka."""

import numpy as np

from tallyfold.relational.j48.tree import Cases, Settings

SEEDS = range(200)
TEST_ROWS = 40
SETTINGS = [Settings()] * 6 + [
    Settings(prune=False),
    Settings(subtree_raising=False),
    Settings(confidence=0.125, min_cases=1),
    Settings(confidence=0.5, min_cases=5),
]


def seeded_table(seed):
    """A noisy table of mixed attributes, its settings, and the rows to predict."""
    random = np.random.RandomState(seed)  # Unlike Generator, its stream is frozen.
    rows = TEST_ROWS + random.choice([8, 20, 50, 120, 300, 700])
    classes = random.choice([2, 2, 3, 5])
    nominal_share = random.choice([0, 0.5, 0.5, 1])
    columns, arity, scores = [], [], np.zeros((rows, classes))
    for _ in range(random.randint(1, 9)):
        if random.rand() < nominal_share:
            arity.append(random.choice([2, 3, 4, 7, 20]))
            column = np.floor(random.rand(rows) ** 1.5 * arity[-1])
            scores += random.randn(arity[-1], classes)[column.astype(int)]
        else:
            arity.append(0)
            column = np.round(random.randn(rows) * 2, random.choice([0, 1, 4]))
            scores += np.sin(np.outer(column, random.randn(classes)) + random.randn(classes))
        columns.append(column)
    labels = (scores + random.randn(rows, classes) * random.choice([0.2, 1])).argmax(axis=1)
    values = np.column_stack(columns)
    missing = random.choice([0, 0.1, 0.5]) * random.rand(len(arity))
    values[random.rand(*values.shape) < missing] = np.nan
    cases = Cases(values, labels, arity, classes)
    return cases, SETTINGS[seed % len(SETTINGS)], list(range(TEST_ROWS))
