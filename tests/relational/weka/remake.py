"""Record what Weka's J48 says, so that the tests need no Java.

With Debian's `weka` package and `pip install jpype1`, from the repository's root:

    PYTHONPATH=tests python -m relational.weka.remake
"""

import json
from pathlib import Path

from relational.weka.seeded import SEEDS, seeded_table

from tallyfold.study.dara.weka import Weka

HERE = Path(__file__).parent


def write_lines(name, records):
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    (HERE / name).write_text("".join(lines))


def seeded_record(seed):
    cases, settings, test = seeded_table(seed)
    weka = Weka(cases, settings)
    return {
        "seed": seed,
        "classes": "".join(map(str, weka.held_out(test))),
        "leaves": int(weka.j48.measureNumLeaves()),
        "first_class_probability": [round(weka.probabilities(row)[0], 5) for row in test[:10]],
    }


if __name__ == "__main__":
    write_lines("seeded.jsonl", map(seeded_record, SEEDS))
