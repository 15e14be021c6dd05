"""Record what Weka's J48 says, so that the tests need no Java.

With Debian's `weka` package and `pip install jpype1`, from the repository's root (FOLDER holds the
full Mutagenesis files, as data/raw does after a run):

    TALLYFOLD_MIRROR=FOLDER PYTHONPATH=tests python -m relational.weka.remake
"""

import json
import os
import tempfile
from pathlib import Path

from relational.weka.seeded import SEEDS, seeded_table
from study.dara.support import DEFAULTS, RECORDED, built_in

from benchmarks.weka import Weka, study_tables
from tallyfold.relational.j48.tree import Cases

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


def study_records(name, folder):
    """Leave-one-out on each of the study's tables. Clusters are kept, as a search may change."""
    data = built_in(name, folder, os.environ["TALLYFOLD_MIRROR"])
    methods = ("k", "ga", "ssga", "aggregates", "terms")
    for method, summary in study_tables(data, RECORDED, methods):
        weka = Weka(Cases(summary.values, data.classes, summary.arity))
        classes = [weka.held_out([row])[0] for row in range(len(data.classes))]
        record = {"data": name, "method": method, "classes": "".join(map(str, classes))}
        if summary.clusters:
            record["clusters"] = "".join(f"{int(c):02}" for c in summary.values[:, -1])
        yield record


if __name__ == "__main__":
    write_lines("seeded.jsonl", map(seeded_record, SEEDS))
    with tempfile.TemporaryDirectory() as scratch:
        found = [list(study_records(name, Path(scratch))) for name in DEFAULTS["data"]]
    write_lines("study.jsonl", (record for records in found for record in records))
